"""From whatever a caller gives, a path or an object in memory, to items."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from outland.data.columns import ColumnChoices
from outland.data.convert import as_data, column_names
from outland.data.items import Items, Labels, Texts, Vectors
from outland.data.labels import checked_labels
from outland.data.matching import as_table, matched
from outland.data.read import read_items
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
    data = as_data(given, where, columns, prefer_texts=prefer_texts, beside=needed)
    if (table := as_table(data)) is not None:
        from outland.data.tables.read import frame_items

        return frame_items(table, labels)
    if labels == "required":
        raise InputError(f"{where} holds no labels; give them as y=.")
    return Items(data, range(len(data)))


def read_pair(
    given: tuple[Any, Any], y: Any, columns: ColumnChoices, names: tuple[str, str], *, pixels: bool
) -> tuple[Items, Items]:
    """A source and a target of one kind. Without a target, that has no items."""
    # Only the target's items are named, so the source may lack the id column or repeat ids.
    own = replace(columns, id=None, ignore=(*columns.ignore, *filter(None, [columns.id])))
    beside = () if path_of(given[0]) else column_names(given[1])
    source = read_input(given[0], names[0], "required" if y is None else "never", own, beside)
    if y is not None:
        # As objects, or NumPy would turn a NaN among texts into the class "nan".
        labels = np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(y)
        source = replace(source, labels=checked_labels(labels, len(source)))
    features: Sequence[str] = ()
    if (table := as_table(source.data)) is not None:
        choices = replace(columns, label=table.choices.label)
        table = replace(table, choices=choices, labels=source.labels)
        source, features = replace(source, data=table), table.roles.features
        columns = replace(columns, text=table.roles.texts, image=table.roles.images)
    target = None
    if given[1] is not None:
        is_text = isinstance(source.data, Texts) or bool(columns.text)
        target = read_input(given[1], names[1], "never", columns, features, prefer_texts=is_text)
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
