"""predictions.csv: one row per item."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from outland.arrays import Array, blocks
from outland.data.cells import escape_formula, unescape_formula
from outland.data.columns import Header
from outland.data.folders import IMAGE_SUFFIXES
from outland.data.labels import UNKNOWN, label_text
from outland.errors import InputError
from outland.predictor import Predictions

COLUMNS = ("item", "label", "confidence", "unknown_score", "closest", "group")


class AppendRows(Protocol):
    def __call__(
        self, names: Sequence[str] | range, predictions: Predictions, groups: Array | None = None
    ) -> None: ...


@contextmanager
def predictions_writer(path: Path) -> Iterator[AppendRows]:
    """Rows can be added in parts. `groups` is 0 for an item outside every group."""
    # File names need not be valid Unicode, and must come back as they were.
    with path.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)

        def append(
            names: Sequence[str] | range, predictions: Predictions, groups: Array | None = None
        ) -> None:
            writer.writerows(_rows(names, predictions, groups))

        yield append


def _rows(
    names: Sequence[str] | range, predictions: Predictions, groups: Array | None
) -> Iterator[Sequence[object]]:
    texts = [escape_formula(label_text(name)) for name in predictions.classes.tolist()]
    groups = np.zeros(len(names), dtype=int) if groups is None else groups
    # Rounded up, so that the written score is above the threshold exactly when the true one is.
    scores = np.ceil(predictions.unknown_score.astype(float) * 1e6) / 1e6
    columns = predictions.rejected, predictions.confidence, scores, predictions.closest, groups
    for rows in blocks(len(names)):
        values = zip(names[rows], *(column[rows].tolist() for column in columns), strict=True)
        for row, (name, rejected, confidence, score, best, group) in enumerate(values, rows.start):
            item = escape_formula(name) if isinstance(name, str) else name
            if row in predictions.skipped:
                yield item, "", "", "", "", ""
            else:
                label = UNKNOWN if rejected else texts[best]
                yield item, label, f"{confidence:.4f}", f"{score:.6f}", texts[best], group or ""


@dataclass(frozen=True)
class PredictionRows:
    """The file read back. An unreadable item has an empty label and NaN scores."""

    items: list[str]
    labels: list[str]
    confidence: Array
    unknown_score: Array
    closest: list[str]
    groups: Array  # 0 outside every group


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
