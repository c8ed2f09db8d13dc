"""Some rows of a table file, as each format's reader gives them."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl


@dataclass(frozen=True)
class Block:
    cells: pl.DataFrame
    file: Path
    lines: pl.Series  # where each row stands in the file
    delimiter: str | None = None
    # Add columns to this, and the file's later blocks may hold them as floats, which is faster.
    numbers: set[str] = field(default_factory=set)
    sheet: str | None = None
    header_line: int = 0  # in a sheet
    is_typed: bool = False  # the format has types, and no blank rows: a row of nulls is an item
    blank_rows: int = 0  # that were left out of the file before this block's last row

    def take(self, rows: slice | pl.Series) -> "Block":
        return replace(self, cells=self.cells[rows], lines=self.lines[rows])
