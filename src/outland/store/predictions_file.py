"""predictions.csv: one row per item."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from outland.arrays import Array
from outland.data.cells import escape_formula, unescape_formula
from outland.data.columns import Header
from outland.data.folders import IMAGE_SUFFIXES
from outland.data.labels import UNKNOWN, label_text
from outland.errors import InputError
from outland.interrupts import reclaim_interrupt
from outland.predictor import Predictions

if TYPE_CHECKING:
    import polars as pl

COLUMNS = ("item", "label", "confidence", "unknown_score", "closest", "group")


@dataclass(frozen=True)
class PredictionRows:
    """The content of the file. An unreadable item has an empty label and NaN scores. One that
    is left for a person has an empty label too, and keeps its scores."""

    items: list[str]
    labels: list[str]
    confidence: Array
    unknown_score: Array
    closest: list[str]
    groups: Array  # 0 outside every group

    @classmethod
    def of(
        cls, names: Sequence[str] | range, predictions: Predictions, groups: Array | None = None
    ) -> PredictionRows:
        texts = np.array([*map(label_text, predictions.classes.tolist()), UNKNOWN, ""], object)
        numbers = predictions.numbers
        return cls(
            list(map(str, names)),
            texts[numbers].tolist(),
            predictions.confidence.astype(float).round(4),
            # Rounded up, so that it is above the threshold exactly when the true score is.
            np.ceil(predictions.unknown_score.astype(float) * 1e6) / 1e6,
            texts[np.where(numbers < 0, -1, predictions.closest)].tolist(),
            np.zeros(len(names), dtype=int) if groups is None else groups,
        )

    def withheld_below(self, min_confidence: float | None) -> PredictionRows:
        if min_confidence is None:
            return self
        labels = np.where(self.confidence >= min_confidence, np.array(self.labels, object), "")
        return replace(self, labels=labels.tolist())

    @property
    def is_withheld(self) -> Array:
        withheld: Array = (np.array(self.labels, object) == "") & ~np.isnan(self.confidence)
        return withheld

    def frame(self, *, is_numbered: bool = False) -> pl.DataFrame:
        """With nulls for empty cells."""
        import polars as pl

        reclaim_interrupt()

        # File names need not be valid Unicode.
        items = pl.Series([item.encode(errors="replace").decode() for item in self.items])
        columns = (
            items.cast(pl.Int64) if is_numbered else items,
            pl.Series(self.labels).replace("", None),
            pl.Series(self.confidence).fill_nan(None),
            pl.Series(self.unknown_score).fill_nan(None),
            pl.Series(self.closest).replace("", None),
            pl.Series(self.groups).replace(0, None),
        )
        return pl.DataFrame(dict(zip(COLUMNS, columns, strict=True)))


@contextmanager
def predictions_writer(path: Path) -> Iterator[Callable[[PredictionRows], None]]:
    """Rows can be added in parts."""
    # File names need not be valid Unicode, and must come back as they were.
    with path.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        yield lambda rows: writer.writerows(_cells(rows))


def _cells(rows: PredictionRows) -> Iterator[Sequence[object]]:
    escaped = cache(escape_formula)
    numbers = rows.confidence.tolist(), rows.unknown_score.tolist(), rows.groups.tolist()
    for item, label, closest, confidence, score, group in zip(
        rows.items, rows.labels, rows.closest, *numbers, strict=True
    ):
        scores = (f"{confidence:.4f}", f"{score:.6f}") if closest else ("", "")
        yield escape_formula(item), escaped(label), *scores, escaped(closest), group or ""


def read_predictions(path: Path) -> PredictionRows:
    if not path.is_file():
        raise InputError(f"{path} is missing; give predictions that adapt or predict wrote.")
    try:
        item, label, confidence, score, closest, group = _as_written(path) or _as_saved_again(path)
        return PredictionRows(
            item,
            label,
            np.array([float(text.replace(",", ".") or "nan") for text in confidence]),
            np.array([float(text.replace(",", ".") or "nan") for text in score]),
            closest,
            np.array([int(float(text or 0)) for text in group]),
        )
    except InputError:
        raise
    except (ValueError, OverflowError, csv.Error) as error:
        raise InputError(
            f"{path} has a damaged row ({error}); give the file as adapt or predict wrote it."
        ) from error


def _as_written(path: Path) -> list[list[str]] | None:
    """The exact cells, as an item's name must be to find its file; None for any other layout."""
    with path.open(newline="", encoding="utf-8-sig", errors="surrogateescape") as file:
        reader = csv.reader(file)
        if tuple(next(reader, ())) != COLUMNS:
            return None
        columns: list[list[str]] = [[] for _ in COLUMNS]
        for row in reader:
            if "".join(row).strip():
                if len(row) != len(COLUMNS):
                    raise ValueError(f"line {reader.line_num} has {len(row)} cells")
                for column, cell in zip(columns, row, strict=True):
                    column.append(unescape_formula(cell))
    # Outland writes bytes that are not UTF-8 only for the name of a file.
    is_of_files = bool(columns[0]) and Path(columns[0][0]).suffix.lower() in IMAGE_SUFFIXES
    texts = (*columns[1], *columns[4], *(() if is_of_files else columns[0]))
    return None if re.search("[\udc80-\udcff]", "".join(texts)) else columns


def _as_saved_again(path: Path) -> list[list[str]]:
    """After a trip through a spreadsheet, it is a table like any other."""
    from outland.data.tables.cells import as_text, read_cells

    cells = read_cells(path, COLUMNS)
    header = Header(cells.columns, path)
    return [as_text(cells[header.require(name)]).fill_null("").to_list() for name in COLUMNS]
