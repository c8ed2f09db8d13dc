"""What each format's reader gives: some rows, under the header that it found below any titles."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from outland.data.columns import name_key
from outland.data.limits import check_limit
from outland.errors import InputError

HEAD_ROWS = 60  # the header must be among these
UNNAMED = "Unnamed: "

_VALUE = re.compile(r"[-+]?(\d*[.,])?\d+([eE][-+]?\d+)?|(\S+ ){5,}\S+")  # a number or a sentence


@dataclass(frozen=True)
class Block:
    cells: pl.DataFrame
    file: Path
    lines: pl.Series  # where each row stands in the file
    delimiter: str | None = None
    sheet: str | None = None
    header_line: int = 0  # in a sheet
    is_typed: bool = False  # the format has types, and no blank rows: a row of nulls is an item
    blank_rows: int = 0  # that were left out of the file before this block's last row

    def take(self, rows: slice | pl.Series) -> Block:
        return replace(self, cells=self.cells[rows], lines=self.lines[rows])


def find_header(rows: Sequence[Sequence[str]], expected: Collection[str]) -> tuple[int, int]:
    """The header's position, and how many of the `expected` names it has.

    It is the first row with the most of those names, and with a cell above every column in use.
    """
    keys = {name_key(name) for name in expected}
    rows = [[*row[:100], *row[100:][-100:]] for row in rows]  # the ends of a wide row will do
    filled = [{k for k, cell in enumerate(row) if cell.strip()} for row in rows]
    uses = Counter(column for row in filled for column in row)
    used = {column for column, count in uses.items() if 2 * count > sum(map(bool, filled))}
    if len(used) > 1:
        used.remove(min(used))  # pandas and R leave the column of row names without a name
    scores = [
        (len(keys.intersection(map(name_key, row))), bool(cells), len(used & cells))
        for row, cells in zip(rows, filled, strict=True)
    ]
    best = max(scores, default=(0, False, 0))
    return (scores.index(best) if rows else 0), best[0]


def column_names(header: Sequence[str], where: object, *, recognised: bool) -> list[str]:
    """`recognised` says that the row has an expected name, and so is surely a header."""
    check_limit("columns", len(header), where)
    names = [cell.strip() or f"{UNNAMED}{k}" for k, cell in enumerate(header)]
    if all(name.startswith(UNNAMED) for name in names):
        raise InputError(f"{where} is empty; give a table with a header row and one row per item.")
    is_data = 2 * sum(bool(_VALUE.fullmatch(name)) for name in names) >= len(names)
    named = [name for name in names if not name.startswith(UNNAMED)]
    if is_data and not recognised and not _is_numbering(named):
        raise InputError(f"{where} starts with an item; add a first row that names the columns.")
    # Polars would take these for patterns.
    if odd := next((name for name in names if re.fullmatch(r"\*|\^.*\$", name)), None):
        raise InputError(f"{where} has a column named {odd!r}; give it a plainer name.")
    return distinct_names(names, where)


def distinct_names(names: list[str], where: object) -> list[str]:
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{where} has {count} columns named {name!r}; give each its own name.")
    return names


def _is_numbering(names: Sequence[str]) -> bool:
    """As pandas names columns by default, or in even steps, as wavelengths and hours are."""
    if list(names[:3]) == ["0", "1", "2"][: len(names)]:
        return True
    steps = np.diff(sorted(float(name) for name in names if re.fullmatch(r"-?\d+(\.\d+)?", name)))
    return len(steps) >= 4 and bool(np.ptp(steps) < abs(steps.mean()) / 2)
