"""What a reader gives: items of one kind, with their names and perhaps labels."""

from __future__ import annotations

import mmap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, Protocol, Self

import numpy as np

from outland.arrays import Array, blocks

if TYPE_CHECKING:
    from PIL.Image import Image

Labels = Literal["required", "optional", "never"]

# The kind of `tables.table.Table`, which can so be recognised without importing Polars.
TABLE_ROWS = "table rows"
NO_PATH = Path()  # stands for the image of a table row that names none


class Data(Protocol):
    """The content of some items."""

    kind: ClassVar[str]  # plural, for messages

    def __len__(self) -> int: ...

    def take(self, rows: slice | Array) -> Self: ...


@dataclass(frozen=True)
class Vectors:
    kind: ClassVar[str] = "vectors"
    values: Array  # (N, D) of any real type, perhaps a memory map or a sparse array of rows

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def take(self, rows: slice | Array) -> Self:
        return replace(self, values=take_rows(self.values, rows))


@dataclass(frozen=True)
class Images:
    kind: ClassVar[str] = "images"
    values: Sequence[Path | Image | Array] | Array  # or uint8 (N, H, W) or (N, H, W, C)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: slice | Array) -> Images:
        if isinstance(self.values, np.ndarray):
            return Images(take_rows(self.values, rows))
        if isinstance(rows, slice):
            return Images(self.values[rows])
        return Images([self.values[row] for row in rows])


@dataclass(frozen=True)
class Texts:
    kind: ClassVar[str] = "texts"
    values: Sequence[str]

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: slice | Array) -> Texts:
        if isinstance(rows, slice):
            return Texts(self.values[rows])
        return Texts([self.values[row] for row in rows])


@dataclass(frozen=True)
class Items:
    data: Data
    names: Sequence[str] | range  # the `item` column; a range of row numbers if they have none
    labels: Array | None = None

    def __len__(self) -> int:
        return len(self.data)

    def chunks(self, size: int) -> Iterator[Items]:
        for rows in blocks(len(self), size):
            labels = None if self.labels is None else take_rows(self.labels, rows)
            yield Items(self.data.take(rows), self.names[rows], labels)


def take_rows(values: Array, rows: slice | Array) -> Array:
    """`values[rows]`. From a read-only memory map, a copy that leaves no pages in memory."""
    if isinstance(values, np.memmap) and values.mode == "r" and isinstance(values.base, mmap.mmap):
        taken = np.array(values[rows])
        if hasattr(mmap, "MADV_DONTNEED"):
            values.base.madvise(mmap.MADV_DONTNEED)
        return taken
    return values[rows]
