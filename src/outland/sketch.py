"""What a model keeps of its classes, so that it can be adapted without any of their items.

It is a mixture of bell curves. Each has the mean and the radius of a small cluster of one class,
and all have the same shape. docs/another-site.md says what that reveals.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from outland.anonymity import FEWEST, means_of_several
from outland.arrays import Array, balanced_rows, dense, is_sparse
from outland.model import transform
from outland.model.columns import CodesToGaps
from outland.model.step import Step

_DIRECTIONS = 64
_MOST_NUMBERS = 1_500_000  # in the means, and again in the directions
_SPARSE_COLUMNS = 4096


@dataclass(frozen=True)
class Sketch:
    means: Array  # (M, D), like all that follows in warped and standardised units
    labels: Array  # (M,)
    sizes: Array  # (M,) items in each cluster
    radii: Array  # (M,)
    directions: Array  # (R, D) along which items leave their cluster's mean, times the spread
    remainder: Array  # (D,) the spread that the directions leave in each column
    centre: Array  # (D,)
    scale: Array  # (D,); 0 for a constant column
    warp: Array  # (D,) the size beyond which a column is logarithmic, or 0
    is_signed: Array  # (D,)
    columns: Array | None  # those that are kept of sparse vectors
    width: int

    @classmethod
    def of(cls, vectors: Array, labels: Array, scaling: Sequence[Step], fewest: int) -> Sketch:
        # Not at the top: `predict` reads a sketch, and should not wait for SciPy.
        from outland.geometry import TINY, distinct_rows
        from outland.scaling.gaps import filled
        from outland.scaling.parts import are_measurements, typical_sizes

        columns = _usual_columns(vectors, fewest) if is_sparse(vectors) else None
        if columns is None:
            values = transform([each for each in scaling if isinstance(each, CodesToGaps)], vectors)
        else:
            values = dense(vectors[:, columns])
        most = max(_MOST_NUMBERS // values.shape[1], 1)
        rows = balanced_rows(labels, FEWEST * max(most, len(np.unique(labels))))
        values, labels = filled(values[rows]), labels[rows]

        varies, is_signed = np.ptp(values, axis=0) > 0, values.min(axis=0) < 0
        in_units = are_measurements(values)
        # A median is some item's value, so only its order of magnitude is kept.
        warp = in_units * varies * 2 ** np.round(np.log2(typical_sizes(values), dtype=np.float32))
        values = np.where(warp > 0, np.arcsinh(values / np.maximum(warp, TINY)), values)
        centre = np.where(varies, values.mean(axis=0), values[0])
        scale = (varies * (values.std(axis=0) if in_units else 1)).astype(np.float32)
        values = (values - centre) / np.where(scale > 0, scale, 1)

        means, names, clusters = means_of_several(values, labels, FEWEST, fewest)
        sizes = np.bincount(clusters)
        residuals = values - means[clusters]
        lengths = np.linalg.norm(residuals, axis=1)
        radii = np.sqrt(np.bincount(clusters, lengths**2) / sizes).astype(np.float32)
        # At equal lengths, no outlier gets a direction of its own.
        residuals /= np.maximum(lengths, TINY)[:, None]
        count = min(_DIRECTIONS, most, len(distinct_rows(values)[0]) // fewest)
        return cls(
            *(means, names, sizes, radii, *_shape(residuals, count)),
            *(centre, scale, warp, is_signed, columns, vectors.shape[1]),
        )

    def draw(self) -> tuple[Array, Array]:
        """Made-up vectors, as many as there were items, and their labels. Always the same ones."""
        random, parts = np.random.default_rng(0), []
        for mean, size, radius in zip(self.means, self.sizes.tolist(), self.radii, strict=True):
            along = _balanced_noise(random, size, len(self.directions)) @ self.directions
            rest = _balanced_noise(random, size, len(mean)) * self.remainder
            parts.append(mean + radius * (along + rest))
        values = np.concatenate(parts) * self.scale + self.centre
        values = np.where(self.warp > 0, np.sinh(np.clip(values, -40, 40)) * self.warp, values)
        values = np.where(self.is_signed, values, np.maximum(values, 0)).astype(np.float32)
        return self._widened(values), np.repeat(self.labels, self.sizes)

    def _widened(self, values: Array) -> Array:
        if self.columns is None:
            return values
        from scipy.sparse import csr_array

        kept = csr_array(values)
        parts = kept.data, self.columns[kept.indices], kept.indptr
        wide: Array = csr_array(parts, shape=(len(values), self.width))
        return wide


def _usual_columns(vectors: Array, fewest: int) -> Array:
    """A rare word would point to its item."""
    counts = np.asarray((vectors != 0).sum(axis=0)).ravel()
    enough = max(int(np.sum(counts >= fewest)), 1)
    return np.sort(np.argsort(-counts, kind="stable")[: min(enough, _SPARSE_COLUMNS)])


def _shape(residuals: Array, count: int) -> tuple[Array, Array]:
    """The main directions times their spreads, and each column's spread apart from them."""
    from outland.geometry import principal_axes

    directions = residuals[:0]
    if count and residuals.any():
        axes = principal_axes(residuals, count, 0 * residuals[0])[1]
        directions = (axes * np.sqrt(np.mean((residuals @ axes) ** 2, axis=0))).T
    left = np.mean(residuals**2, axis=0) - np.sum(directions**2, axis=0)
    return directions, np.sqrt(np.maximum(left, 0))


def _balanced_noise(random: np.random.Generator, rows: int, width: int) -> Array:
    """Of variance 1 and a mean of exactly 0, so that each cluster stays where it was."""
    noise = random.standard_normal((rows, width), dtype=np.float32)
    balanced: Array = (noise - noise.mean(axis=0)) * math.sqrt(rows / max(rows - 1, 1))
    return balanced
