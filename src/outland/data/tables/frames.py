"""From a data frame to a table."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from outland.data.columns import ColumnChoices, Header
from outland.data.limits import check_limit
from outland.data.tables.cells import tidy, trimmed
from outland.data.tables.numbers import decimal_marks, with_numbers
from outland.data.tables.table import Table, as_text, row_origins
from outland.errors import InputError


def frame_cells(frame: Any, where: str) -> pl.DataFrame:
    """`frame` is a pandas or Polars data frame."""
    if not len(frame) or not len(frame.columns):
        raise InputError(f"{where} holds no items.")
    check_limit("items", len(frame), where)
    check_limit("columns", len(frame.columns), where)
    return trimmed(frame if isinstance(frame, pl.DataFrame) else _from_pandas(frame, where))


def frame_table(frame: Any, where: str, choices: ColumnChoices) -> Table:
    cells = frame_cells(frame, where)
    origins = row_origins(range(len(cells)))
    return Table(typed(cells, where, choices, decimal_marks(cells)), where, origins, choices)


def typed(
    cells: pl.DataFrame, where: object, choices: ColumnChoices, marks: Mapping[str, str | None]
) -> pl.DataFrame:
    """Read numbers as numbers, except in the columns that the user gave another role."""
    verbatim = set(map(Header(cells.columns, where).find, choices.named)) if choices.named else ()
    columns = []
    for column in cells:
        if isinstance(column.dtype, pl.Float64):
            columns.append(column)
            continue
        is_declared = isinstance(column.dtype, pl.Categorical | pl.Enum)
        if is_declared:
            column = trimmed(column.cast(pl.String).to_frame()).to_series()
        if column.name in verbatim:
            columns.append(tidy(column) if column.dtype == pl.String else column)
        elif is_declared:  # numbers that the caller calls categories stay so
            columns.append(as_text(with_numbers(column, ".")).cast(pl.Categorical))
        else:
            columns += [with_numbers(part, marks.get(part.name)) for part in _spread(column, where)]
    check_limit("columns", len(columns), where)
    return pl.DataFrame(columns).fill_nan(None)


def _spread(column: pl.Series, where: object) -> Iterator[pl.Series]:
    """A column of vectors becomes one column per entry."""
    if not (isinstance(column.dtype, pl.List | pl.Array) and column.dtype.inner.is_numeric()):
        yield column
        return
    vectors = column.cast(pl.List(pl.Float64))
    lengths = vectors.list.len().drop_nulls().unique()
    if len(lengths) > 1:
        raise InputError(
            f"The column {column.name!r} of {where} holds lists of different lengths; "
            "leave it out with --ignore."
        )
    for k in range(lengths[0] if len(lengths) else 0):
        yield vectors.list.get(k).alias(f"{column.name}[{k}]")


def _from_pandas(frame: Any, where: str) -> pl.DataFrame:
    """Column by column, as `polars.from_pandas` needs pyarrow for text."""
    name, count = Counter(map(str, frame.columns)).most_common(1)[0]
    if count > 1:
        raise InputError(f"{where} has {count} columns named {name!r}; give each its own name.")
    return pl.DataFrame({str(name): _pandas_column(column) for name, column in frame.items()})


def _pandas_column(column: Any) -> pl.Series:
    if column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(dtype=float, na_value=np.nan))
    if column.dtype.kind == "m":
        return pl.Series(column.to_numpy(dtype="timedelta64[us]"))
    cells = [None if gap else cell for cell, gap in zip(column, column.isna(), strict=True)]
    first = next((cell for cell in cells if cell is not None), None)
    if isinstance(first, list | np.ndarray) and np.asarray(first).dtype.kind in "iuf":
        vectors = [cell if cell is None else np.ravel(cell).tolist() for cell in cells]
        return pl.Series(vectors, dtype=pl.List(pl.Float64), strict=False)
    texts = pl.Series([cell if cell is None else str(cell) for cell in cells], dtype=pl.String)
    return texts.cast(pl.Categorical) if column.dtype.name == "category" else texts
