"""Neighbours, graphs and clusters of unit vectors."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from outland.arrays import Array, blocks
from outland.model.anchors import Sphere

TINY = 1e-12


def unit(vectors: Array) -> Array:
    lengths: Array = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.maximum(lengths, TINY)


def typical_length(vectors: Array) -> float:
    return float(np.median(np.linalg.norm(vectors, axis=1))) or 1.0


def on_sphere(vectors: Array) -> Array:
    """Unit vectors that, unlike directions alone, also tell near from far."""
    points: Array = Sphere()(vectors / typical_length(vectors))
    return points


def cluster_sums(vectors: Array, clusters: Array, n_clusters: int) -> Array:
    ones, starts = np.ones(len(clusters), dtype=np.float32), np.arange(len(clusters) + 1)
    sums: Array = sparse.csc_array((ones, clusters, starts), (n_clusters, len(clusters))) @ vectors
    return sums


def top_mean(scores: Array, count: int) -> Array:
    """The mean of each column's largest scores."""
    count = min(count, len(scores))
    mean: Array = np.partition(scores, -count, axis=0)[-count:].mean(axis=0)
    return mean


def peaks_of(similarities: Array) -> Array:
    """How well each class (column) is matched at best. The floor makes it safe to divide by."""
    return np.maximum(top_mean(similarities, 5), 0.1)


def nearest_neighbours(points: Array, count: int) -> Array:
    """(N, count) row numbers of each point's nearest others. A lone point is its own neighbour."""
    count = max(1, min(count, len(points) - 1))
    found = []
    for rows in blocks(len(points), 512):
        similarities = points[rows] @ points.T
        np.fill_diagonal(similarities[:, rows], -np.inf)
        found.append(np.argpartition(similarities, -count, axis=1)[:, -count:].copy())
    return np.concatenate(found)


@dataclass(frozen=True)
class NeighbourGraph:
    steps: sparse.csr_array  # of a random walk: each row sums to 1
    smoothing: float

    @classmethod
    def link(cls, points: Array, smoothing: float) -> NeighbourGraph:
        """Close and mutual links count most. An item with only weak links keeps its own score."""
        neighbours = nearest_neighbours(points, 10)
        closeness = np.stack([(points * points[ends]).sum(axis=1) for ends in neighbours.T], axis=1)
        closeness = np.maximum(closeness, 0.01)
        starts = np.arange(len(points) + 1) * neighbours.shape[1]
        weights = sparse.csr_array(
            ((closeness.ravel() / np.median(closeness)) ** 4, neighbours.ravel(), starts),
            shape=(len(points), len(points)),
        )
        weights = weights.multiply(weights.T > 0) + 0.3 * (weights + sparse.eye_array(len(points)))
        steps = sparse.diags_array(1 / weights.sum(axis=1)) @ weights
        return cls(sparse.csr_array(steps, dtype=np.float32), smoothing)

    @property
    def others(self) -> sparse.csr_array:
        """The steps of a walk that never stays where it is, unless it has nowhere to go."""
        steps = self.steps - sparse.diags_array(self.steps.diagonal() * (1 - 1e-4))
        return sparse.csr_array(sparse.diags_array(1 / steps.sum(axis=1)) @ steps, dtype=np.float32)

    def smooth(self, values: Array, turns: float = 12) -> Array:
        smoothed = values
        for _ in range(round(turns)):
            smoothed = (1 - self.smoothing) * values + self.smoothing * (self.steps @ smoothed)
        return smoothed


def k_means(points: Array, count: int, random: np.random.Generator) -> Array:
    """A cluster for each point, numbered from 0 without gaps. Seeded as in k-means++."""
    seeds = [int(random.integers(len(points)))]
    gaps = np.full(len(points), 2.0)
    for _ in range(count - 1):
        gaps = np.minimum(gaps, np.maximum(1 - points @ points[seeds[-1]], 0))
        odds = np.cumsum(gaps**2)
        seeds.append(int(np.searchsorted(odds, random.random() * odds[-1])))
    clusters = (points @ points[seeds].T).argmax(axis=1)
    for _ in range(7):
        before, centres = clusters, unit(cluster_sums(points, clusters, count))
        clusters = (points @ centres.T).argmax(axis=1)
        if np.array_equal(clusters, before):
            break
    return np.unique(clusters, return_inverse=True)[1]


def clusters_of(vectors: Array, count: int) -> Array:
    """k-means for vectors of any length."""
    return k_means(on_sphere(vectors - vectors.mean(axis=0)), count, np.random.default_rng(0))


def distinct_rows(vectors: Array) -> tuple[Array, Array]:
    """The first row of each kind, in an order set by content, and for each row the first like it.

    Rows are known by their length, and by their place along a fixed direction.
    """
    direction = np.sin(1.0 + np.arange(vectors.shape[1]) ** 2)
    keys = [np.zeros(0)]
    for rows in blocks(len(vectors)):
        block = vectors[rows].astype(np.float64)
        keys.append(np.einsum("ij,ij->i", block, block) + 1j * np.einsum("ij,j", block, direction))
    _, first, kinds = np.unique(np.concatenate(keys).round(9), True, True)
    return first, first[kinds]


def ordered_sample(vectors: Array, at_most: int) -> Array:
    """Row numbers, spread evenly over the rows in order of their length."""
    if not len(vectors):
        return np.arange(0)
    # The second column breaks ties between rows that hold the same numbers in other columns.
    weights = np.column_stack([np.ones(vectors.shape[1]), np.sin(np.arange(vectors.shape[1]))])
    keys = [np.square(vectors[rows], dtype=float) @ weights for rows in blocks(len(vectors))]
    lengths, ties = np.concatenate(keys).T
    order: Array = np.lexsort((ties, lengths.round(9)))
    return order[evenly(len(order), at_most)]


def evenly(n_rows: int, at_most: int) -> Array:
    count = min(n_rows, at_most)
    return (2 * np.arange(count) + 1) * n_rows // max(2 * count, 1)


def principal_axes(values: Array, count: int, centre: Array) -> tuple[Array, Array]:
    """The largest variances around `centre`, falling, and their axes (D, count), by subspace
    iteration. scikit-learn's takes a second to import, and cannot centre a sparse matrix."""

    def project(axes: Array) -> Array:
        scores: Array = values @ axes - centre @ axes
        return scores

    def lift(scores: Array) -> Array:
        axes: Array = values.T @ scores
        axes -= centre[:, None] * scores.sum(axis=0)
        return axes

    shape = values.shape[1], min(count + 16, *values.shape)
    axes = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    for _ in range(3):
        axes = lift(np.linalg.qr(project(axes))[0])
    squares, turn = np.linalg.eigh((axes.T @ axes).astype(np.float64))
    kept = np.flatnonzero(squares >= 1e-6 * squares[-1])[::-1][:count]
    turn = turn[:, kept] / np.sqrt(np.maximum(squares[kept], TINY))
    return squares[kept] / values.shape[0], axes @ turn.astype(np.float32)
