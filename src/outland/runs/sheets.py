"""A table of labels for some items: corrections, an audit, or true labels."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from outland.arrays import Array
from outland.data.columns import Header
from outland.data.identity import parse_key

COLUMNS = ITEM, LABEL, KEY = "item", "label", "key"


class Sheet:
    def __init__(self, path: Path, expected: Collection[str] = ()) -> None:
        from outland.data.tables.cells import read_cells

        self.cells = read_cells(path, [*expected, *COLUMNS], may_be_empty=True)
        self.header = Header(self.cells.columns, path)

    def column(self, name: str) -> list[str]:
        """With "" for an empty cell."""
        from outland.data.tables.cells import as_text

        return as_text(self.cells[self.header.require(name)]).fill_null("").to_list()

    @property
    def keys(self) -> Array:
        texts = self.column(KEY) if self.header.find(KEY) else [""] * len(self.cells)
        return np.array(list(map(parse_key, texts)), dtype=np.uint64)
