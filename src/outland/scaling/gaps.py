"""Missing values: finding the codes that stand for them, and filling them in."""

from collections.abc import Sequence

import numpy as np

from outland.anonymity import clusters_of_several
from outland.arrays import Array
from outland.blocks import Block
from outland.data.columns import some
from outland.errors import warn
from outland.geometry import cluster_sums, distinct_rows, evenly
from outland.model.columns import CodesToGaps, Impute
from outland.model.step import Step
from outland.scaling.parts import EMBEDDING_WIDTH, column_names

_USUAL = [-999, -9999, -99999, -999999, -99, -9, -1, 99, 999, 9999, 99999, 999999]
_REPEATED = [sign * int(digit * n) for sign in (1, -1) for digit in "789" for n in range(3, 11)]
_OTHERS = [-99.9, -99.99, -999.9, -999.99, -999.25, -9999.9, 999.9, 9999.9, -32768, 32767, 65535]
_CODES = np.unique(np.array([*_USUAL, *_REPEATED, *_OTHERS], dtype=np.float32))
_POINTS, _ITEMS_PER_POINT = 64, 10


def mark_codes(values: Array, blocks: Sequence[Block]) -> list[Step]:
    """Turns codes into NaN in `values`, and returns the step that does so for other rows."""
    is_number = np.repeat([b.role == "numbers" for b in blocks], [b.width for b in blocks])
    low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    suspects = np.flatnonzero(is_number & (np.isin(low, _CODES) | np.isin(high, _CODES)))
    cells = values[:, suspects]
    is_code = np.isin(cells, _CODES)
    rest = np.where(is_code, np.nan, cells)
    low[suspects], high[suspects] = np.fmin.reduce(rest, axis=0), np.fmax.reduce(rest, axis=0)
    low, high = _bounds(low, high, (np.nan_to_num(values[:200] % 1) == 0).all(axis=0))
    low, high = np.where(is_number, low, -np.inf), np.where(is_number, high, np.inf)
    is_code &= (cells < low[suspects]) | (cells > high[suspects])
    found = np.unique(cells[is_code])
    if len(found):
        names = column_names(blocks)
        warn(
            f"{' and '.join(f'{code:g}' for code in found[:3])} is read as a missing value, in the "
            f"columns {some(names[k] for k in suspects[is_code.any(axis=0)])}."
        )
        values[:, suspects] = np.where(is_code, np.nan, cells)
    # Later items may bring the first code. Embeddings never do, and the search would slow them.
    codes = np.union1d(found, _USUAL if 0 < is_number.sum() < 8 * EMBEDDING_WIDTH else [])
    return [CodesToGaps(codes, low, high)] if len(codes) else []


def _bounds(low: Array, high: Array, is_whole: Array) -> tuple[Array, Array]:
    """A code lies further from a column's other values than these lie from each other, or is the
    only negative one. Among a few grades, −1 and 99 are as likely to be grades themselves."""
    spread = high - low
    is_graded = (spread == 0) | (is_whole & (spread <= 10))
    below = np.where(low >= 0, -0.5, low - spread)
    above = np.where(spread > 0, high + spread, np.inf)
    return (
        np.where(is_graded, np.minimum(below, -100), below),
        np.where(is_graded, np.maximum(above, 100), above),
    )


def filled(values: Array) -> Array:
    """With each column's median in its gaps; only to judge the columns by."""
    gappy = np.flatnonzero(np.isnan(values).any(axis=0))
    if not len(gappy):
        return values
    cells, values = values[:, gappy], values.copy()
    values[:, gappy] = np.where(np.isnan(cells), medians(cells), cells)
    return values


def medians(values: Array) -> Array:
    """Of each column without its gaps; 0 if it has nothing else."""
    found: Array = np.nanmedian(np.where(np.isnan(values).all(axis=0), 0, values), axis=0)
    return found


def fit_imputation(scaled: Array, fewest: int) -> Impute:
    """From the means of small clusters of both domains. `scaled` is centred, and may have gaps."""
    distinct, _ = distinct_rows(np.nan_to_num(scaled))
    scaled = scaled[distinct[evenly(len(distinct), 2000)]]
    size = max(_ITEMS_PER_POINT, len(scaled) // _POINTS)
    is_seen, values = ~np.isnan(scaled), np.nan_to_num(scaled)
    for _ in range(1 if is_seen.all() else 3):  # or the gaps would make clusters of their own
        clusters = clusters_of_several(values, size, fewest)
        seen = cluster_sums(is_seen.astype(np.float32), clusters, clusters.max() + 1)
        points = cluster_sums(np.nan_to_num(scaled), clusters, len(seen)) / np.maximum(seen, 1)
        points[seen < fewest] = 0
        variance = np.mean(np.square(values - points[clusters]))
        step = Impute(points, max(float(variance), 0.01))
        values = step(scaled)
    return step
