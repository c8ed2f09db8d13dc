"""CSV and its kin, a block of rows at a time."""

import csv
from collections.abc import Collection, Iterator
from itertools import chain, islice, repeat
from pathlib import Path
from typing import TextIO

import polars as pl

from outland.data.tables.block import Block
from outland.data.tables.header import HEAD_ROWS, column_names, find_header
from outland.data.tables.text import open_text
from outland.errors import InputError

_DELIMITERS = "\t;,|"  # the first wins a tie
_BLOCK = 8_000_000  # characters
_JOINT = "\x1f"  # stands between the cells of a row once its quotes are resolved

csv.field_size_limit(max(csv.field_size_limit(), _BLOCK))


def read_delimited(path: Path, expected: Collection[str]) -> Iterator[Block]:
    numbers: set[str] = set()
    try:
        with open_text(path) as file:
            head = list(islice(file, HEAD_ROWS))
            delimiter = max(_DELIMITERS, key=lambda each: _suitability(head, each, expected))
            position, matches = find_header(_parse(head, delimiter), expected)
            file.seek(0)
            reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
            header = next(islice(reader, position, None), [])
            names = column_names(header, path, recognised=matches > 0)
            done = reader.line_num
            for text in _texts(file):
                cells = _regular(text, delimiter, names, numbers)
                if cells is None:
                    rows, starts, used = _split(text, file, delimiter, done)
                    cells, lines = _columns(rows, starts, names, path), pl.Series(starts)
                else:
                    used = len(cells)
                    lines = pl.int_range(done + 1, done + used + 1, eager=True)
                yield Block(cells, path, lines, delimiter, numbers)
                done += used
    except csv.Error as error:
        raise InputError(f"{path} is not a table of text ({error}); save it again.") from None


def _parse(lines: list[str], delimiter: str) -> list[list[str]]:
    return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))


def _suitability(head: list[str], delimiter: str, expected: Collection[str]) -> tuple[int, ...]:
    """The right delimiter shows the expected names, and gives rows as wide as the header."""
    rows = _parse(head, delimiter)
    position, matches = find_header(rows, expected)
    widths = [len(row) for row in rows[position:] if row]
    splits = bool(widths) and widths[0] > 1 and 2 * sum(width > 1 for width in widths) > len(widths)
    return matches, splits, sum(width == widths[0] for width in widths)


def _texts(file: TextIO) -> Iterator[str]:
    """Whole lines. The first blocks are small, as they teach which columns hold plain numbers."""
    for size in chain([_BLOCK // 16] * 2, repeat(_BLOCK)):
        if not (text := file.read(size) + file.readline()):
            return
        yield text


def _regular(
    text: str, delimiter: str, names: list[str], numbers: Collection[str]
) -> pl.DataFrame | None:
    """Several times faster, for a block with one full row per line and no stray quotes."""
    if not numbers or ('"' in text and not _has_plain_quotes(text, delimiter)):
        return None
    schema = {name: pl.Float64 if name in numbers else pl.String for name in names}
    n_lines = text.count("\n") + (not text.endswith("\n"))
    try:
        cells = pl.read_csv(text.encode(), has_header=False, separator=delimiter, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    is_full = text.count(delimiter) >= n_lines * (len(names) - 1)
    return cells if len(cells) == n_lines and is_full else None


def _has_plain_quotes(text: str, delimiter: str) -> bool:
    cell = rf'("([^"\n]|"")*"|[^"\n{delimiter}]*)'
    return bool(pl.Series([text]).str.contains(rf"^({cell}[{delimiter}\n])*{cell}$").item())


def _split(text: str, file: TextIO, delimiter: str, done: int) -> tuple[pl.Series, list[int], int]:
    """Rows as lists of cells, the line on which each starts, and the number of lines used."""
    lines = text.removesuffix("\n").split("\n")
    # A quoted cell may run on past the block's last line.
    source = chain((line + "\n" for line in lines), file)
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, starts = [], []
    try:
        while reader.line_num < len(lines):
            starts.append(done + reader.line_num + 1)
            rows.append(_JOINT.join(next(reader)))
    except csv.Error:
        raise InputError(
            f"{file.name}, line {starts[-1]}, has a cell that opens with a quote but does not end "
            'with one; put the whole cell in quotes, and write "" for each quote inside it.'
        ) from None
    return pl.Series(rows).str.split(_JOINT), starts, reader.line_num


def _columns(rows: pl.Series, lines: list[int], names: list[str], path: Path) -> pl.DataFrame:
    """A row may leave out its last cells, but a lone cell is a note and not an item."""
    widths = rows.list.len()
    odd = ((widths > len(names)) | ((widths == 1) & (len(names) > 2))).arg_true()
    for row, cells in zip(odd, rows.gather(odd).to_list(), strict=True):
        if "".join(cells[len(names) :] if len(cells) > 1 else cells).strip():
            fix = "put quotes around cells that hold the delimiter" if cells[1:] else "remove it"
            raise InputError(
                f"{path}, line {lines[row]}, has {len(cells)} cell{'s' * (len(cells) > 1)} "
                f"but the header has {len(names)}; {fix}."
            )
    return rows.list.to_struct(fields=names).struct.unnest()
