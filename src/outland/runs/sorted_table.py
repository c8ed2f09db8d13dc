"""The user's table with the result columns added."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from outland.arrays import Array
from outland.data.cells import escape_formula
from outland.data.columns import name_key
from outland.data.tables.cells import read_cells
from outland.errors import InputError
from outland.files import whole_file
from outland.runs import sorted_workbook
from outland.store.predictions_file import PredictionRows

_SUFFIXES = ".csv", ".tsv", ".parquet", ".xlsx"
# However it is written, a signed number is no formula.
_SIGNED_NUMBER = r"^[-+][\d.,' ]*\d([eE][-+]?\d+)? ?%?$"


def write_table(
    out: Path,
    target: Path | pl.DataFrame,
    expected: Sequence[str],
    predictions: PredictionRows,
    order: Array,
) -> None:
    """`order` holds the row of `predictions` for each row of the target."""
    suffix = out.suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError(f"{out} must end in one of {', '.join(_SUFFIXES)}.")
    cells = read_cells(target, expected) if isinstance(target, Path) else target
    results = result_columns(predictions, cells.columns)[order]
    with whole_file(out) as draft:
        if suffix == ".xlsx":
            own = isinstance(target, Path) and sorted_workbook.workbook_columns(target, expected)
            columns = own or sorted_workbook.frame_columns(cells)
            sorted_workbook.write(draft, columns | sorted_workbook.frame_columns(results))
        elif suffix == ".parquet":
            _with_numbers(cells).hstack(results).write_parquet(draft)
        else:
            separator = "\t" if suffix == ".tsv" else ","
            _escaped(cells.hstack(results)).write_csv(draft, separator=separator)


def result_columns(predictions: PredictionRows, columns: Iterable[str]) -> pl.DataFrame:
    results, taken = predictions.frame().drop("item"), set(map(name_key, columns))

    def free(name: str) -> str:
        return free(f"outland_{name}") if name_key(name) in taken else name

    return results.rename(free)


def _flat(table: pl.DataFrame) -> pl.DataFrame:
    """Parquet's lists and other rich types as text, for formats that lack them."""

    def flat(column: pl.Series) -> pl.Series:
        if column.dtype.is_numeric() or column.dtype in (pl.String, pl.Boolean, pl.Date):
            return column
        texts = [cell if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(column.name, texts, pl.String)

    return pl.DataFrame([flat(column) for column in table])


def _escaped(table: pl.DataFrame) -> pl.DataFrame:
    def escaped(column: pl.Series) -> pl.Series:
        if column.dtype != pl.String:
            return column
        risky = column.str.contains(r"^['=+\-@\t\r]") & ~column.str.contains(_SIGNED_NUMBER)
        rows = risky.arg_true()
        return (
            column.clone().scatter(rows, list(map(escape_formula, column[rows])))
            if len(rows)
            else column
        )

    return pl.DataFrame(
        [escaped(column).alias(escape_formula(column.name)) for column in _flat(table)]
    )


def _with_numbers(cells: pl.DataFrame) -> pl.DataFrame:
    """A table that was read as text gets its numbers back. One with types keeps them."""

    def typed(texts: pl.Series) -> pl.Series:
        if not texts.str.contains(sorted_workbook.PLAIN_NUMBER).all():
            return texts
        return texts.cast(pl.Float64 if texts.str.contains("[.eE]").any() else pl.Int64)

    is_text = all(dtype == pl.String for dtype in cells.dtypes)
    return pl.DataFrame([typed(column) for column in cells]) if is_text else cells
