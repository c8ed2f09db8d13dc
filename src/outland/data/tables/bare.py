"""A table as plain images, texts or vectors, for when the other side of a job is not a table."""

from outland.data.columns import some
from outland.data.items import Data, Images, Texts, Vectors
from outland.data.tables.roles import IMAGE, TEXT, find_roles
from outland.data.tables.table import Table
from outland.errors import InputError, warn


def bare(table: Table, kind: str) -> Data:
    if kind == Vectors.kind:
        return _vectors(table)
    roles = find_roles(table, keep_doubtful=True)
    role = IMAGE if kind == Images.kind else TEXT
    names = roles.named(role)
    if role == TEXT and table.cells.width == 1:
        names = tuple(table.cells.columns)
    if len(names) != 1:
        raise InputError(
            f"{table.where} must have one column of {kind} to go with other {kind}, "
            f"but has {len(names)}; name it with --{role}."
        )
    if unused := [name for name in roles.features if name not in names]:
        warn(f"Only the {kind} of {table.where} are used, and not {some(unused)}.")
    if role == IMAGE:
        return table.images(names[0])
    return Texts(table.texts(names[0]).fill_null("").to_list())


def _vectors(table: Table) -> Vectors:
    """Vectors have no names to match, so only a source has columns left out on a guess."""
    if table.vectors is not None:
        return Vectors(table.vectors)
    choices = table.choices
    aside = set(map(table.header.find, (choices.label, choices.id, *choices.ignore)))
    names = [name for name in table.cells.columns if name not in aside]
    if table.labels is not None:
        roles = find_roles(table, keep_doubtful=True)
        roles.announce()
        names = list(roles.features)
    if set(names) == set(map(str, range(len(names)))):  # these name the vectors' own columns
        names.sort(key=int)
    values = table.matrix(names)
    for name, is_empty in table.empty_cells(names).items():
        raise InputError(
            f"{table.place(int(is_empty.argmax()))} has no number in the column {name!r}; "
            "fill it in, or give both source and target as tables."
        )
    return Vectors(values)
