"""CSV and its kin, a block of rows at a time.

Python's `csv` is the parser: that of Polars gives no line numbers, and trips on a stray quote.
"""

import csv
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path

import polars as pl

from outland.data.tables.block import HEAD_ROWS, Block, column_names, find_header
from outland.data.tables.text import open_text
from outland.errors import InputError

_DELIMITERS = "\t;,|"  # the first wins a tie
_BLOCK = 4_000_000  # characters
# Parsed rows go to Polars as one text, which is several times faster than a string for each cell.
_CELL_END, _ROW_END = "\x1f", "\x1e"

csv.field_size_limit(max(csv.field_size_limit(), 2 * _BLOCK))


def read_delimited(path: Path, expected: Collection[str]) -> Iterator[Block]:
    with open_text(path) as file:
        try:
            head = list(islice(file, HEAD_ROWS))
            delimiter = max(_DELIMITERS, key=lambda each: _suitability(head, each, expected))
            position, matches = find_header(_parse(head, delimiter), expected)
            file.seek(0)
            reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
            header = next(islice(reader, position, None), [])
        except csv.Error as error:
            raise InputError(f"{path} is not a table of text ({error}); save it again.") from None
        names = column_names(header, path, recognised=matches > 0)
        plain = (line.replace(_CELL_END, " ").replace(_ROW_END, " ") for line in file)
        lines = enumerate(plain, reader.line_num + 1)
        while text := "".join(_rows(lines, delimiter, len(names), path)):
            cells = pl.read_csv(
                text.encode(),
                has_header=False,
                separator=_CELL_END,
                eol_char=_ROW_END,
                quote_char=None,
                schema={"": pl.Int64} | dict.fromkeys(names, pl.String),
            )
            yield Block(cells, path, cells.drop_in_place(""), delimiter)


def _parse(lines: list[str], delimiter: str) -> list[list[str]]:
    return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))


def _suitability(head: list[str], delimiter: str, expected: Collection[str]) -> tuple[int, ...]:
    """The right delimiter shows the expected names, and gives rows as wide as the header."""
    rows = _parse(head, delimiter)
    position, matches = find_header(rows, expected)
    widths = [len(row) for row in rows[position:] if row]
    splits = bool(widths) and widths[0] > 1 and 2 * sum(width > 1 for width in widths) > len(widths)
    return matches, splits, sum(width == widths[0] for width in widths)


def _rows(lines: Iterator[tuple[int, str]], mark: str, width: int, path: Path) -> Iterator[str]:
    """A block's rows, each as its line number and `width` cells. `mark` is the delimiter."""
    size = 0
    for number, line in lines:
        try:
            if '"' in line:  # a quoted cell may run on over more lines
                rest = chain([line], (more for _, more in lines))
                reader = csv.reader(rest, delimiter=mark, skipinitialspace=True, strict=True)
                row = _CELL_END.join(next(reader))
            else:
                row = line.removesuffix("\n").replace(mark, _CELL_END)
        except csv.Error:
            raise InputError(
                f"{path}, line {number}, has a cell that opens with a quote but does not end "
                'with one; put the whole cell in quotes, and write "" for each quote inside it.'
            ) from None
        if row.count(_CELL_END) + 1 != width:
            row = _CELL_END.join(_fitted(row.split(_CELL_END), width, f"{path}, line {number},"))
        yield f"{number}{_CELL_END}{row}{_ROW_END}"
        if (size := size + len(row) + 1) > _BLOCK:
            return


def _fitted(cells: list[str], width: int, place: str) -> list[str]:
    """A row may leave out its last cells, but a lone cell is a note and not an item."""
    if "".join(cells if len(cells) == 1 and width > 2 else cells[width:]).strip():
        fix = "put quotes around cells that hold the delimiter" if cells[1:] else "remove it"
        count = f"{len(cells)} cell{'s' * (len(cells) > 1)}"
        raise InputError(f"{place} has {count} but the header has {width}; {fix}.")
    return (cells + [""] * width)[:width]
