"""Tells embeddings from measurements, and scales each as what it is."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from outland.arrays import Array, sample_rows
from outland.blocks import Block
from outland.model.layers import Arcsinh, Rescale
from outland.model.step import Step, run_steps

EMBEDDING_WIDTH = 32  # fewer numbers are judged one by one, whatever they are
_OUTSIZE = 3  # a column this many times wider than nearly all others is not one of them
_MIXED_UNITS = 10  # a column this many times wider than the narrow ones is in another unit
_HEAVY_TAIL = 20  # standard deviations; a bell curve never gets near it


def column_names(blocks: Sequence[Block]) -> list[str]:
    names: list[str] = []
    for block in blocks:
        unnamed = [f"x[{k}]" for k in range(len(names), len(names) + block.width)]
        own = block.names if len(block.names) == block.width else block.names * block.width
        names += own or unnamed
    return names


def find_embeddings(values: Array, columns: Array, names: Sequence[str]) -> list[Array]:
    """Among some columns of numbers, the large sets in one unit: vectors, pixels or spectra."""
    families = defaultdict(list)  # e0, e1 and so on
    for column, name in zip(columns.tolist(), names or [""] * len(columns), strict=True):
        families[re.sub(r"\d+", "0", name)].append(column)
    sets = [family for family in families.values() if len(family) >= EMBEDDING_WIDTH]
    sets.append(
        [c for family in families.values() if len(family) < EMBEDDING_WIDTH for c in family]
    )
    ranges = np.ptp(values, axis=0).astype(np.float64)
    found = []
    for members in (np.array(sorted(each), dtype=np.int64) for each in sets):
        spans = ranges[members]
        if np.count_nonzero(spans) >= EMBEDDING_WIDTH:
            bulk = members[spans <= _OUTSIZE * np.quantile(spans[spans > 0], 0.9)]
            if not are_measurements(values[:, bulk[sample_rows(len(bulk), 512)]]):
                found.append(bulk)
    return found


def scale_together(values: Array) -> list[Step]:
    """Keeps the geometry."""
    variances = values.var(axis=0, dtype=np.float64)
    spread = np.sqrt(variances[variances > 0].mean()) if variances.any() else 1.0
    return [Rescale(values.mean(axis=0, dtype=np.float64), np.full(values.shape[1], spread))]


def scale_measurements(values: Array) -> list[Step]:
    """In mixed units: linear up to a column's typical size, logarithmic beyond, then standard."""
    if not are_measurements(values):
        return scale_together(values)
    steps: list[Step] = [Rescale(np.zeros(values.shape[1]), typical_sizes(values)), Arcsinh()]
    values = run_steps(steps, values)
    low, high = values.min(axis=0), values.max(axis=0)
    # Standardising a rare tick would turn each of its items into an outlier.
    two_valued = ((values == low) | (values == high)).all(axis=0)
    spread = np.where(two_valued, (high - low) / 2, values.std(axis=0, dtype=np.float64))
    centre = values.mean(axis=0, dtype=np.float64)
    return [*steps, Rescale(centre, np.where(high > low, spread, 1.0))]


def typical_sizes(values: Array) -> Array:
    return np.array(
        [np.median(np.abs(each[each != 0])) if each.any() else 1.0 for each in values.T]
    )


def are_measurements(values: Array) -> bool:
    # Ranges, not deviations: pixels at an image's edge seldom vary, but share the others' range.
    ranges = np.ptp(values.astype(np.float64), axis=0)
    values, ranges = values[:, ranges > 0], ranges[ranges > 0]
    if not len(ranges):
        return False
    narrow = np.quantile(ranges, 0.25, method="lower")
    wide = np.quantile(ranges, 0.98, method="higher")
    low, high = np.quantile(values[sample_rows(len(values), 2000)], [0.16, 0.84], axis=0)
    bulk = (high - low) / 2  # the standard deviation of a bell curve, and 0 for a sparse column
    has_tail = (bulk > 0) & (ranges > 2 * _HEAVY_TAIL * bulk)
    return bool(wide > _MIXED_UNITS * narrow or has_tail.mean() > 0.5)
