"""Several sources as one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from outland.arrays import stacked
from outland.data.columns import some
from outland.data.genes import Cells, joined_cells
from outland.data.items import TABLE_ROWS, Data, Images, Items, Texts, Vectors
from outland.data.labels import joined_labels
from outland.data.matching import as_kind, as_table
from outland.errors import InputError, warn

if TYPE_CHECKING:
    from outland.data.tables.table import Table


def joined_sources(parts: Sequence[Items]) -> Items:
    kind = next((part.data.kind for part in parts if part.data.kind != TABLE_ROWS), TABLE_ROWS)
    contents = [as_kind(part.data, kind) for part in parts]
    if other := next((data for data in contents if data.kind != kind), None):
        raise InputError(
            f"One source holds {kind} and another {other.kind}; give all in the same form."
        )
    names = [f"source {k}: {name}" for k, part in enumerate(parts, 1) for name in part.names]
    return Items(_joined(contents), names, joined_labels([part.labels for part in parts]))


def _joined(contents: Sequence[Any]) -> Data:
    first = contents[0]
    if isinstance(first, Images | Texts):
        return type(first)([value for data in contents for value in data.values])
    if isinstance(first, Cells):
        return joined_cells(contents)
    if not isinstance(first, Vectors):
        return _joined_tables(list(filter(None, map(as_table, contents))))
    widths = sorted({data.values.shape[1] for data in contents})
    if len(widths) > 1:
        raise InputError(
            f"One source's vectors have {widths[0]} features and another's {widths[-1]}; "
            "make all in the same way."
        )
    return replace(first, values=stacked([data.values for data in contents]))


def _joined_tables(tables: Sequence[Table]) -> Table:
    """By the columns that all have. One that only some have would tell the sources apart."""
    from outland.data.tables.table import joined

    first = tables[0]
    shared = [n for n in first.cells.columns if all(table.header.find(n) for table in tables)]
    parts = []
    for table in tables:
        own = {table.header.require(name): name for name in shared}
        aside = set(map(table.header.find, table.choices.named))
        if lone := [name for name in table.cells.columns if name not in {*own, *aside}]:
            warn(
                f"These columns of {table.where} are left out, as another source lacks them: "
                f"{some(lone)}."
            )
        parts.append(replace(table, cells=table.cells[list(own)].rename(own), labels=None))
    return joined(parts)
