"""Rows of a table, whose columns can be had as numbers, categories, texts or images."""

import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from outland.arrays import Array
from outland.data.arrays import LARGEST_VALUE
from outland.data.columns import ColumnChoices, Header
from outland.data.folders import DELIMITED, JSON_LINES, table_suffix
from outland.data.items import NO_PATH, Images
from outland.data.tables.cells import as_text
from outland.data.tables.numbers import AMBIGUOUS
from outland.errors import InputError


@dataclass(frozen=True)
class Rows:
    cells: pl.DataFrame  # floats where a column has nothing but numbers, else mostly text
    where: str  # for messages
    origins: pl.DataFrame  # `file`, null for a data frame, and `line` of each row
    choices: ColumnChoices = field(default_factory=ColumnChoices)
    labels: Array | None = None  # only to recognise a column that repeats them
    vectors: Array | None = None  # the same rows as `embed` wrote them

    def __len__(self) -> int:
        return len(self.origins)

    def take(self, rows: slice | Array) -> Self:
        if not isinstance(rows, slice):
            rows = np.flatnonzero(rows) if np.asarray(rows).dtype == bool else np.asarray(rows)
        labels, vectors = (v if v is None else v[rows] for v in (self.labels, self.vectors))
        cells, origins = self.cells[rows], self.origins[rows]
        return replace(self, cells=cells, origins=origins, labels=labels, vectors=vectors)

    @cached_property
    def header(self) -> Header:
        return Header(self.cells.columns, self.where)

    def column(self, name: str) -> pl.Series:
        return self.cells.get_column(self.header.require(name))

    def place(self, row: int) -> str:
        file, line = self.origins.row(row)
        if line is None:
            return self.where.capitalize()
        is_text = file and table_suffix(file) in (*DELIMITED, *JSON_LINES)
        return f"{file or self.where}, {'line' if is_text else 'row'} {line},"

    def numbers(self, name: str) -> pl.Series:
        """Floats, and null for an empty cell."""
        cells = self.column(name)
        is_typed = isinstance(cells.dtype, pl.Float64)
        numbers = cells if is_typed else self.texts(name).cast(pl.Float64, strict=False)
        sizes = np.abs(numbers.to_numpy())  # NaN where empty
        if numbers.null_count() == cells.null_count() and not (sizes >= LARGEST_VALUE).any():
            return numbers
        faults = (numbers.abs() < LARGEST_VALUE).fill_null(cells.is_null()).not_()
        row = faults.arg_true()[0]
        value = str(cells[row])
        if pl.Series([value]).str.contains(AMBIGUOUS).item():
            fix = f"write {value.replace(',', '')} or {value.replace(',', '.')}, whichever it means"
        else:
            fix = "write a plain number below 1e18 or nothing, or --ignore the column"
        raise InputError(f"{self.place(row)} has {value[:60]!r} in the column {name!r}; {fix}.")

    def matrix(self, names: Sequence[str]) -> Array:
        """float32 (rows, columns), and NaN for an empty cell."""
        values = np.empty((len(names), len(self)), dtype=np.float32)
        for row, name in zip(values, names, strict=True):
            row[:] = self.numbers(name).to_numpy()
        return values.T

    def empty_cells(self, names: Sequence[str]) -> dict[str, Array]:
        """Of those columns that have any."""
        columns = zip(names, map(self.column, names), strict=True)
        return {name: cells.is_null().to_numpy() for name, cells in columns if cells.null_count()}

    def texts(self, name: str) -> pl.Series:
        cells = self.column(name)
        if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
            raise InputError(
                f"The column {name!r} of {self.where} holds {cells.dtype.base_type()} values; "
                "give numbers or text."
            )
        return as_text(cells)

    def categories(self, name: str) -> pl.Series:
        """In one spelling, and "" for an empty cell."""
        texts = self.texts(name).fill_null("").str.normalize("NFKC").str.to_lowercase()
        texts = texts.str.replace_all(r"\s+", " ").str.strip_chars_end(".")
        return texts.str.replace(r"^(-?\d+)\.0$", "${1}").replace("-0", "0")

    def images(self, name: str) -> Images:
        """A relative path starts at the folder of the table's file. An empty one is unreadable."""
        folders = {file: Path(file or ".").parent for file in self.origins["file"].unique()}
        cells = zip(self.texts(name), self.origins["file"], strict=True)
        return Images([_existing(folders[file], cell) if cell else NO_PATH for cell, file in cells])

    def check(self, features: Sequence[str], numbers: Sequence[str]) -> None:
        """Refuse now what encoding these columns would refuse."""
        for name in features:
            self.header.require(name)
        for name in numbers:
            self.numbers(name)


def origins(lines: pl.Series | range, file: Path | None = None) -> pl.DataFrame:
    name = str(file).encode(errors="replace").decode() if file else None
    return pl.DataFrame({"line": lines}).select(pl.lit(name, pl.String).alias("file"), "line")


def _existing(folder: Path, cell: str) -> Path:
    """The path as written, or as it would be written on another system."""
    path = folder / cell
    if cell.isascii() and "\\" not in cell:
        return path
    slashed = cell.replace("\\", "/")
    spellings = (path, folder / slashed, folder / unicodedata.normalize("NFD", slashed))
    return next(filter(os.path.exists, spellings), path)
