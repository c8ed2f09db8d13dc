"""A table as the content of items: its rows, and the roles of its columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl

from outland.data.columns import some
from outland.data.items import TABLE_ROWS, Data, Images, Texts, Vectors
from outland.data.tables.roles import IMAGE, TEXT, Roles, find_roles, settle_roles
from outland.data.tables.rows import Rows
from outland.errors import InputError, warn

_SAMPLE = 4_000_000  # cells


@dataclass(frozen=True)
class Table(Rows):
    kind: ClassVar[str] = TABLE_ROWS

    settled: Roles | None = None

    @cached_property
    def roles(self) -> Roles:
        """Of the columns, were this table the source of a fit."""
        return self.settled or find_roles(self)

    def beside(self, target: Rows) -> Table:
        """This source, once the target has had its say on the roles."""
        return replace(self, settled=settle_roles(self, self.roles, target))


def joined(parts: Sequence[Table]) -> Table:
    labels = [part.labels for part in parts if part.labels is not None]
    return replace(
        parts[0],
        cells=pl.concat([part.cells for part in parts], how="diagonal_relaxed"),
        origins=pl.concat([part.origins for part in parts]),
        labels=np.concatenate(labels) if labels else None,
        vectors=None,
    )


def even_sample(parts: Iterable[Table]) -> tuple[Table, int]:
    """Every row, or every second, fourth and so on, as memory allows; and the number of all."""
    sample, step, total = None, 1, 0
    for part in parts:
        chosen = part.take(np.arange(-total % step, len(part), step))
        sample = chosen if sample is None else joined([sample, chosen])
        total += len(part)
        while len(sample) > max(1000, _SAMPLE // max(sample.cells.width, 40)):
            sample, step = sample.take(np.arange(0, len(sample), 2)), 2 * step
    assert sample is not None
    return sample, total


def bare(table: Table, kind: str) -> Data:
    """As plain images, texts or vectors, for when the other side of a job is not a table."""
    if kind == Vectors.kind:
        return _vectors(table)
    if kind == Texts.kind and table.cells.width == 1:  # however short its texts are
        return Texts(table.texts(table.cells.columns[0]).fill_null("").to_list())
    roles = find_roles(table, keep_doubtful=True)
    role = IMAGE if kind == Images.kind else TEXT
    names = roles.named(role)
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
