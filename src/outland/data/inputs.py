"""From whatever a caller gives, a path or an object in memory, to items."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from outland.arrays import Array
from outland.data.columns import ColumnChoices
from outland.data.convert import as_data, column_names
from outland.data.h5ad import is_anndata, read_anndata
from outland.data.items import Items, Labels, Texts, Vectors
from outland.data.joining import joined_sources
from outland.data.labels import checked_labels
from outland.data.matching import as_table, matched
from outland.data.read import is_table, read_items
from outland.errors import InputError


def path_of(given: object) -> Path | None:
    return Path(given).expanduser() if isinstance(given, str | PathLike) else None


def read_input(
    given: Any,
    where: str,
    labels: Labels,
    columns: ColumnChoices,
    needed: Sequence[Any] = (),
    *,
    prefer_texts: bool = False,
) -> Items:
    """`where` names an object in messages. `needed` are the columns of the table it goes with."""
    if isinstance(given, Items):
        return given
    if path := path_of(given):
        return read_items(path, labels, columns, needed)
    if is_anndata(given):
        return read_anndata(given, where, labels, columns)
    data = as_data(given, where, columns, prefer_texts=prefer_texts, beside=needed)
    if (table := as_table(data)) is not None:
        from outland.data.tables.read import frame_items

        return frame_items(table, labels)
    if labels == "required":
        raise InputError(f"{where} holds no labels; give them as y=.")
    return Items(data, range(len(data)))


def column_names_of(given: Any) -> list[object]:
    """Of a data frame or a table file; else none."""
    if (path := path_of(given)) is None:
        return column_names(given)
    if not is_table(path):
        return []
    from outland.data.tables.cells import read_blocks

    return list(next(read_blocks(path, ())).cells.columns)


def read_sources(
    given: Sequence[Any],
    y: Sequence[Any] | None,
    columns: ColumnChoices,
    beside: Sequence[Any],
    where: str,
) -> tuple[Items, Array]:
    """The labelled items of all sources, and the source of each. `beside` holds the column names
    of a target that is a data frame. `y` holds labels or None for each source."""
    # Only the target's items are named, so a source may lack the id column or repeat ids.
    own = replace(columns, id=None, ignore=(*columns.ignore, *filter(None, [columns.id])))
    parts = []
    for source, labels in zip(given, y or [None] * len(given), strict=True):
        wanted: Labels = "required" if labels is None else "never"
        items = read_input(source, where, wanted, own, () if path_of(source) else beside)
        if labels is not None:
            # As objects, or NumPy would turn a NaN among texts into the class "nan".
            labels = np.asarray(labels, dtype=object if isinstance(labels, list | tuple) else None)
            items = replace(items, labels=checked_labels(labels, len(items)))
        parts.append(items)
    items = parts[0] if len(parts) == 1 else joined_sources(parts)
    if (table := as_table(items.data)) is not None:
        choices = replace(columns, label=table.choices.label)
        items = replace(items, data=replace(table, choices=choices, labels=items.labels))
    return items, np.repeat(np.arange(len(parts)), list(map(len, parts)))


def read_target(
    source: Items, given: Any, columns: ColumnChoices, where: str, *, pixels: bool
) -> tuple[Items, Items]:
    """The source and a target of one kind. Where none is given, the target has no items."""
    features: Sequence[str] = ()
    if (table := as_table(source.data)) is not None:
        features = table.roles.features
        columns = replace(columns, text=table.roles.texts, image=table.roles.images)
    target = None
    if given is not None:
        is_text = isinstance(source.data, Texts) or bool(columns.text)
        target = read_input(given, where, "never", columns, features, prefer_texts=is_text)
    if columns.obsm and not any(hasattr(each.data, "obsm") for each in (source, target) if each):
        raise InputError("Only AnnData has an obsm; leave out --obsm.")
    if table is not None:
        theirs = as_table(target.data if target else None)
        for name in columns.ignore:  # a misspelt name would leave its column among the features
            if theirs is None or not theirs.header.find(name):
                table.header.require(name)
        for each in filter(None, (theirs, table)):
            each.check(features, table.roles.numbers)
    ours, others = matched(source.data, target.data if target else None, pixels=pixels)
    if target is None or others is None:
        return replace(source, data=ours), Items(Vectors(np.zeros((0, 0))), range(0))
    if others.kind != ours.kind:
        raise InputError(
            f"The source holds {ours.kind} but the target holds {others.kind}; "
            "give both in the same form."
        )
    return replace(source, data=ours), replace(target, data=others)
