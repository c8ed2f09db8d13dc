"""Very wide vectors are brought down to their main directions, so that no method's work grows
with the square of the columns."""

import numpy as np

from outland import relevance
from outland.arrays import Array, blocks
from outland.geometry import principal_axes
from outland.model.layers import Affine

WIDEST = 4096  # columns that a method gets as they are
_FEWEST_AXES, _MOST_AXES = 16, 256
_OUTSIZE = 10


def projection(values: Array) -> Affine:
    """Only axes that stand out from noise: later items would not vary along the others."""
    n_rows, width = values.shape
    centre = np.asarray(values.mean(axis=0), dtype=np.float32)
    variances, axes = principal_axes(values, _MOST_AXES, centre)
    parts = (values[rows] for rows in blocks(n_rows, 64))
    squares = sum(float((part * part).sum()) for part in parts)
    total = squares / n_rows - centre @ centre
    kept = len(variances)
    for _ in range(3):  # the upper edge of the Marchenko–Pastur law, for what the axes leave over
        rest = total - (variances[:kept].sum() if kept < len(variances) else 0)
        noise = rest / width * (1 + np.sqrt(width / n_rows)) ** 2
        kept = min(max(int(np.sum(variances > noise)), _FEWEST_AXES), len(variances))
    weight = axes[:, :kept] / (np.sqrt(variances[:kept].mean()) or 1.0)
    return Affine(weight, -centre @ weight)


def sparse_projection(source: Array, labels: Array, target: Array) -> Affine:
    """Counts and the like are in one unit. A column far beyond it is cut down to size if it tells
    classes apart, and left out if not. One linear step keeps the matrix sparse."""
    from scipy import sparse

    both = sparse.vstack([source, target], format="csr", dtype=np.float32)
    sizes = abs(both).max(axis=0).toarray().ravel()
    largest = _OUTSIZE * (np.median(sizes[sizes > 0]) if sizes.any() else 1.0)
    says = relevance.discoveries(relevance.judge_means(source, labels)[0])
    weights = np.where(sizes > largest, says * largest / np.maximum(sizes, largest), 1)
    step = projection(both @ sparse.diags_array(weights.astype(np.float32)))
    return Affine(step.weight * weights[:, None].astype(np.float32), step.bias)
