"""Makes two inputs of one kind, where a table allows that. Without a table it loads no Polars."""

from typing import TYPE_CHECKING, cast

from outland.data.genes import Cells, shared_genes
from outland.data.items import TABLE_ROWS, Data, Images, Vectors
from outland.errors import InputError

if TYPE_CHECKING:
    from outland.data.tables.table import Table


def as_table(data: Data | None) -> Table | None:
    return cast("Table", data) if data is not None and data.kind == TABLE_ROWS else None


def as_kind(data: Data, kind: str) -> Data:
    """Only a table can change its kind; other data comes back as it is."""
    table = as_table(data)
    if table is None or kind == TABLE_ROWS:
        return data
    from outland.data.tables.table import bare

    return bare(table, kind)


def matched(source: Data, target: Data | None, *, pixels: bool) -> tuple[Data, Data | None]:
    """`pixels` says that an encoder is to be trained, which needs bare images."""
    kind = Images.kind if pixels else source.kind
    if target is None:
        return as_kind(source, kind), None
    if kind == TABLE_ROWS:
        kind = target.kind
    source, target = as_kind(source, kind), as_kind(target, kind)
    if (ours := as_table(source)) is not None and (theirs := as_table(target)) is not None:
        source = ours.beside(theirs)
    if isinstance(source, Cells) and isinstance(target, Cells):
        shared_genes(source, target)  # refuses too few
    if isinstance(source, Vectors) and isinstance(target, Vectors):
        widths = source.values.shape[1], target.values.shape[1]
        if widths[0] != widths[1]:
            raise InputError(
                f"The source's vectors have {widths[0]} features but the target's have "
                f"{widths[1]}; make both in the same way."
            )
    return source, target
