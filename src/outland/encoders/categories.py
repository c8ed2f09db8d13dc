"""A category's values as vectors."""

import numpy as np
import polars as pl

from outland.arrays import Array

_MOST_ONE_HOT = 100  # values of a column without labels to go by; rarer ones count as unseen
_MOST_ENTRIES = 20_000_000  # of a table of profiles
_FEW = 12


def one_hot(cells: pl.Series) -> tuple[str, ...]:
    return _commonest(cells, _MOST_ONE_HOT)


def has_many_values(cells: pl.Series, n_classes: int) -> bool:
    """One-hot, such a column would scatter each class over many unrelated corners."""
    return cells.n_unique() > min(max(_FEW, 2 * n_classes), _MOST_ONE_HOT)


def profiles(cells: pl.Series, labels: Array) -> tuple[tuple[str, ...], Array, Array]:
    """The values; for each, the shares of the classes among its rows, with a last row for unseen
    values; and for each source row, how many of the other rows with its value share its class."""
    n_classes = labels.max() + 1
    levels = _commonest(cells, _MOST_ENTRIES // n_classes)
    codes = level_numbers(cells, levels)
    counts = np.zeros((len(levels) + 1, n_classes), dtype=np.float32)
    np.add.at(counts, (codes, labels), 1)
    counts[-1] = 0
    prior = np.bincount(labels) / len(labels)
    alike, others = (counts[codes, labels] - 1).clip(0), (counts.sum(axis=1)[codes] - 1).clip(0)
    # A rare value is drawn towards the prior, as far as predicts left-out rows best.
    doubt = max(
        np.geomspace(0.01, 1000, 16),
        key=lambda doubt: np.log((alike + doubt * prior[labels]) / (others + doubt)).sum(),
    )
    table = (counts + doubt * prior) / (counts.sum(axis=1, keepdims=True) + doubt)
    # Where the source's own rows often bring a new value, one says nothing. Else it is news.
    table[-1] = np.nan if np.mean(others == 0) > 0.02 else 0
    agreement = np.where(others > 0, alike / np.maximum(others, 1), prior[labels])
    return levels, table.astype(np.float32), agreement


def level_numbers(cells: pl.Series, levels: tuple[str, ...]) -> Array:
    """`len(levels)` for a value that is not among them."""
    numbers = cells.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Int64)
    return numbers.fill_null(len(levels)).to_numpy()


def _commonest(cells: pl.Series, at_most: int) -> tuple[str, ...]:
    counts = cells.alias("level").value_counts().sort("count", "level", descending=[True, False])
    return tuple(sorted(counts["level"].head(at_most)))
