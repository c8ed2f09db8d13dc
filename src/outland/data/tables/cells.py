"""A table file's cells, without titles, blank rows, units, totals or stray spaces."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import polars as pl

from outland.data.columns import Header, name_key, some
from outland.data.folders import (
    JSON_LINES,
    PARQUET,
    WORKBOOKS,
    table_files,
    table_suffix,
    visible_files,
)
from outland.data.tables.block import UNNAMED, Block
from outland.data.tables.delimited import read_delimited
from outland.data.tables.json_lines import read_json_lines
from outland.data.tables.parquet import read_parquet
from outland.errors import InputError, warn
from outland.files import split_sheet

# With those that web pages and fixed-width exports leave.
_SPACES = " \t\r\n\0\xa0\u2009\u200b\u202f\u3000\ufeff"
_UNIT = re.compile(r"-|[(\[][^\d\s].{0,12}[)\]]")
_PACKED = re.compile(r"\.(gz|bz2|xz|zst|zip|7z)$", re.IGNORECASE)
_OTHER_DATA = re.compile(r"\.(gz|bz2|xz|zst|zip|7z|json|xlsb|feather|np[yz])$", re.IGNORECASE)
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)


def read_cells(
    path: Path, expected: Collection[str] = (), *, may_be_empty: bool = False
) -> pl.DataFrame:
    """A table file, or a folder of them, with row k holding item k.

    Cells are text, and null where empty; Parquet and JSON keep their types. `expected` names
    columns that the table may have, which helps to find the header.
    """
    frames = [block.cells for block in read_blocks(path, expected, may_be_empty=may_be_empty)]
    if not frames:
        return pl.DataFrame(schema=dict.fromkeys(expected, pl.String))
    cells = pl.concat(frames, how="diagonal_relaxed")
    return pl.DataFrame(
        [
            tidy(column) if column.dtype == pl.String else column
            for column in cells
            if not (column.name.startswith(UNNAMED) and column.null_count() == len(column))
        ]
    )


def read_blocks(
    path: Path, expected: Collection[str], *, may_be_empty: bool = False
) -> Iterator[Block]:
    """All files of a folder spell their columns as the first one does."""
    first: Header | None = None
    for file in _tables_in(path, expected) if path.is_dir() else [path]:
        for block in _without_total(_without_units(_file_blocks(file, expected))):
            names = block.cells.columns
            if first is None:
                first, expected = Header(names, file), [*expected, *names]
            elif len(set(spelled := [first.find(name) or name for name in names])) == len(names):
                block.cells.columns = spelled
            yield block
    if first is None and not may_be_empty:
        raise InputError(f"{path} holds no items; give a header row and one row per item.")


def _tables_in(folder: Path, expected: Collection[str]) -> list[Path]:
    """A `.txt` file is as often a note as a table. It counts if it has the others' columns."""
    files = table_files(folder)
    _check_whole(folder, files)
    texts = [file for file in files if table_suffix(file) == ".txt"]
    if not texts:
        return files

    def columns(file: Path) -> set[str]:
        with suppress(InputError, StopIteration):
            return set(map(name_key, next(_file_blocks(file, expected)).cells.columns))
        return set()

    others = [file for file in files if file not in texts]
    usual = columns(others[0] if others else max(texts, key=lambda file: file.stat().st_size))
    notes = [file for file in texts if 2 * len(columns(file) & usual) <= len(usual)]
    return [file for file in files if file not in notes] or files


def _check_whole(folder: Path, files: list[Path]) -> None:
    """No table may be left out or read twice without a word."""
    taken = set(files)
    for file in files:
        if file.suffix.lower() == ".gz" and file.with_suffix("") in taken:
            raise InputError(f"{file} lies beside its unpacked copy; move one of them away.")
    others = [name for name in visible_files(folder) if folder / name not in taken]
    for name in others:
        if _PACKED.search(name) and table_suffix(name.rpartition(".")[0]):
            raise InputError(f"{folder / name} is packed in a way that is not read; unpack it.")
    if unread := [name for name in others if _OTHER_DATA.search(name)]:
        warn(f"These files in {folder} are not read as tables: {some(unread)}.")


def tidy(texts: pl.Series) -> pl.Series:
    """One form of each accent, and no apostrophe before a formula; see `outland.data.cells`."""
    return texts.str.normalize("NFC").str.replace(r"^'('*[=+\-@\t\r])", "${1}")


def as_text(cells: pl.Series) -> pl.Series:
    """A whole number is written the same in any numeric type."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String)


def trimmed(cells: pl.DataFrame) -> pl.DataFrame:
    text = pl.col(pl.String).str.strip_chars(_SPACES)
    return cells.with_columns(pl.when(text != "").then(text))


def _file_blocks(file: Path, expected: Collection[str]) -> Iterator[Block]:
    if not split_sheet(file)[0].is_file():
        raise InputError(f"{file} does not exist; check the path.")
    blank_rows = 0
    for raw in _raw_blocks(file, expected):
        block = replace(raw, cells=trimmed(raw.cells), blank_rows=blank_rows)
        if not raw.is_typed and min(block.cells.null_count().row(0)):
            filled = block.cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
            block = block.take(rows := filled.arg_true())
            if len(rows):
                block = replace(block, blank_rows=blank_rows + rows[-1] + 1 - len(rows))
            blank_rows += len(filled) - len(rows)
        if len(block.cells):
            yield block


def _raw_blocks(file: Path, expected: Collection[str]) -> Iterator[Block]:
    suffix = table_suffix(file)
    if suffix in WORKBOOKS:
        from outland.data.tables.workbook import read_workbook

        return read_workbook(*split_sheet(file), expected)
    if suffix in PARQUET:
        return read_parquet(file)
    return read_json_lines(file) if suffix in JSON_LINES else read_delimited(file, expected)


def _without_units(blocks: Iterator[Block]) -> Iterator[Block]:
    """Leave out a first row that has nothing but the likes of (kg), [m/s] and a dash."""
    for first in islice(blocks, 1):
        row = [str(cell) for cell in first.cells.row(0) if cell is not None]
        if len(first.cells) > 1 and len(row) > 1 and all(map(_UNIT.fullmatch, row)):
            warn(f"{first.file}, line {first.lines[0]}, is a row of units and is left out.")
            first = first.take(slice(1, None))
        yield first
    yield from blocks


def _without_total(blocks: Iterator[Block]) -> Iterator[Block]:
    """Leave out a last row that says "Total" once, followed by nothing but numbers."""
    last = next(blocks, None)
    if last is None:
        return
    for block in blocks:
        yield last
        last = block
    row = {name: cell for name, cell in last.cells.row(-1, named=True).items() if cell is not None}
    word, *rest = [str(cell) for cell in row.values()] or [""]
    if (
        len(last.cells) > 1
        and rest
        and _TOTAL.fullmatch(word)
        and not any(re.search(r"[^\W\deE]", cell) for cell in rest)
        and (last.cells[next(iter(row))].cast(pl.String) == word).sum() == 1
    ):
        warn(f"{last.file}, line {last.lines[-1]}, is a row of totals and is left out.")
        last = last.take(slice(-1))
    yield last
