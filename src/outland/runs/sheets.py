"""A table of labels for some items: corrections, an audit, or true labels."""

import csv
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from outland.arrays import Array
from outland.data.cells import escape_formula
from outland.data.columns import Header
from outland.data.identity import Roster, key_text, parse_key

COLUMNS = ITEM, LABEL, KEY = "item", "label", "key"


class Sheet:
    def __init__(self, given: Any, expected: Collection[str] = ()) -> None:
        """From a path or a data frame."""
        from outland.data.tables.cells import read_cells
        from outland.data.tables.read import frame_cells

        self.where = given if isinstance(given, Path) else "the data frame"
        if isinstance(given, Path):
            self.cells = read_cells(given, [*expected, *COLUMNS], may_be_empty=True)
        else:
            self.cells = frame_cells(given, str(self.where))
        self.header = Header(self.cells.columns, self.where)

    def column(self, name: str) -> list[str]:
        """With "" for an empty cell."""
        from outland.data.tables.cells import as_text

        return as_text(self.cells[self.header.require(name)]).fill_null("").to_list()

    @property
    def keys(self) -> Array:
        texts = self.column(KEY) if self.header.find(KEY) else [""] * len(self.cells)
        return np.array(list(map(parse_key, texts)), dtype=np.uint64)


def write_sheet(path: Path, roster: Roster, labels: Mapping[int, str]) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
        cells = (
            (*map(escape_formula, (str(roster.names[row]), label)), key_text(roster.keys[row]))
            for row, label in labels.items()
        )
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *cells])
