"""A table as an xlsx file in which each cell has the type and the look that it had."""

import datetime as dt
import math
import warnings
from collections.abc import Sequence
from contextlib import closing
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from outland.data.columns import name_key
from outland.data.folders import table_files, table_suffix
from outland.data.tables.block import UNNAMED, Block
from outland.data.tables.cells import read_blocks
from outland.data.tables.numbers import NO_VALUE
from outland.errors import InputError

# Numbers that a spreadsheet keeps as they are; it would lose the zeros of 007.
PLAIN_NUMBER = r"^-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]\d+)?$"
_ROWS, _COLUMNS, _CELL_LENGTH, _DIGITS = 1_048_575, 16_384, 32_767, 15
_FORMATS = {dt.datetime: "yyyy-mm-dd hh:mm:ss", dt.date: "yyyy-mm-dd", dt.time: "hh:mm:ss"}
_GENERAL = "General"

Cell = tuple[Any, str]  # a value and its number format
Columns = dict[Any, list[Cell]]  # by the header's cell, which may be a number


def workbook_columns(target: Path, expected: Sequence[str]) -> Columns | None:
    """The target's own cells, if it is made of xlsx files."""
    files = table_files(target) if target.is_dir() else [target]
    if any(table_suffix(file) not in (".xlsx", ".xlsm") for file in files):
        return None
    columns: Columns = {}
    names: dict[str, Any] = {}
    done = 0
    for block in read_blocks(target, expected):
        for name, cells in _sheet_columns(block).items():
            name = names.get(name_key(str(name)), name) if done else name
            names[name_key(str(name))] = name
            columns.setdefault(name, [(None, _GENERAL)] * done).extend(cells)
        done += len(block.cells)
        for cells in columns.values():
            cells += [(None, _GENERAL)] * (done - len(cells))
    return columns


def _sheet_columns(block: Block) -> Columns:
    """fastexcel gives a whole column one type, so this reads the sheet again."""
    from openpyxl import load_workbook

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of styles and extensions, which are not copied
        with closing(load_workbook(block.file, read_only=True, data_only=True)) as book:
            sheet = book[block.sheet]
            sheet.reset_dimensions()  # some programs state a wrong size
            rows = [[(c.value, c.number_format) for c in row] for row in sheet.iter_rows()]
    chosen = [rows[line - 1] for line in (block.header_line, *block.lines)]
    columns: Columns = {}
    for k in range(max(map(len, chosen))):
        (name, _), *cells = (row[k] if k < len(row) else (None, _GENERAL) for row in chosen)
        if name is not None or any(value is not None for value, _ in cells):
            columns[f"{UNNAMED}{k}" if name is None else name] = cells
    return columns


def frame_columns(table: pl.DataFrame) -> Columns:
    """A table that was read as text gets its numbers back. One with types keeps them."""
    is_text = all(dtype == pl.String for dtype in table.dtypes)

    def cells(column: pl.Series) -> list[Cell]:
        if is_text:
            plain = column.str.contains(PLAIN_NUMBER)
            if (plain | column.str.contains(NO_VALUE)).all():
                pairs = zip(column, plain, strict=True)
                return [_number(text) if is_number else _cell(text) for text, is_number in pairs]
        if column.dtype == pl.Float32:  # or 0.1 would become 0.10000000149
            column = column.cast(pl.String).cast(pl.Float64)
        return list(map(_cell, column.to_list()))

    return {column.name: cells(column) for column in table}


def _number(text: str) -> Cell:
    decimals = text.partition(".")[2]
    is_padded = decimals.isdecimal() and decimals.endswith("0")
    return float(text), "0." + "0" * len(decimals) if is_padded else _GENERAL


def _cell(value: Any) -> Cell:
    if isinstance(value, Decimal) and len(value.as_tuple().digits) <= _DIGITS:
        return _number(f"{value:f}")
    if isinstance(value, float):
        return (value if math.isfinite(value) else None if value != value else str(value)), _GENERAL
    if value is None or isinstance(value, str) or (isinstance(value, int) and abs(value) < 1e15):
        return value, _GENERAL
    fits = not getattr(value, "tzinfo", None) and getattr(value, "year", 1900) >= 1900
    if type(value) in _FORMATS and fits:
        return value, _FORMATS[type(value)]
    return str(value), _GENERAL


def write(path: Path, columns: Columns) -> None:
    from xlsxwriter import Workbook

    texts = (value for cells in columns.values() for value, _ in cells if isinstance(value, str))
    too_long = max(map(len, texts), default=0) > _CELL_LENGTH
    if max(map(len, columns.values())) > _ROWS or len(columns) > _COLUMNS or too_long:
        raise InputError(f"The table or a cell is too large for {path.name}; write CSV or Parquet.")
    with Workbook(path, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        style = cache(lambda look: book.add_format({"num_format": look or _GENERAL}))
        # Text stays text: `write` would turn some into formulas and links.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        header = [name if isinstance(name, int | float) else str(name) for name in columns]
        sheet.write_row(0, 0, header, book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(zip(*columns.values(), strict=True), 1):
            for k, (value, look) in enumerate(row):
                if value is not None:
                    sheet.write(number, k, value, style(look))
