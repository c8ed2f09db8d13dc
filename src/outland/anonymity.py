"""Points that a model may store: each stands for several items, and equals none of them."""

import hashlib
import math

import numpy as np

from outland.arrays import Array

FEWEST = 5  # items behind a stored point, unless the user asks to keep items
_LEAST_BLUR = 1 / 8  # of the spread of all items, where no class shows a spread of its own


def means_of_several(
    vectors: Array, labels: Array, size: int, fewest: int = FEWEST
) -> tuple[Array, Array, Array]:
    """The means of clusters of one label each, their labels, and the cluster of each vector.

    A cluster holds about `size` distinct items, and at least `fewest`. Copies count once. A label
    with fewer items gets a stand-in: their mean, moved as far as an item lies from its class's.
    The order of the rows does not matter.
    """
    from outland.geometry import cluster_sums, distinct_rows  # `predict` imports this module

    clusters = np.zeros(len(labels), dtype=np.int64)
    means: list[Array] = [np.zeros((0, vectors.shape[1]), np.float32)]
    names: list[object] = []
    scarce: dict[int, Array] = {}
    squares, freedom = 0.0, 0
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        distinct, originals = distinct_rows(vectors[rows])
        items, found = vectors[rows[distinct]], np.zeros(len(rows), dtype=np.int64)
        found[distinct] = clusters_of_several(items, size, fewest)
        sizes = np.bincount(found[distinct]).astype(np.float32)
        clusters[rows] = len(names) + found[originals]
        if len(items) < fewest:
            scarce[len(names)] = items
        means.append(cluster_sums(items, found[distinct], len(sizes)) / sizes[:, None])
        names += [label] * len(sizes)
        squares, freedom = squares + len(items) * items.var(axis=0).sum(), freedom + len(items) - 1
    stored = np.concatenate(means)
    for cluster, items in scarce.items():
        spread = math.sqrt(squares / freedom) if freedom else _LEAST_BLUR * _spread(stored)
        stored[cluster] += spread * _direction(items)
    return stored, np.array(names, dtype=labels.dtype), clusters


def clusters_of_several(items: Array, size: int, fewest: int) -> Array:
    """k-means of distinct items, after which the clusters that are too small join their nearest."""
    from outland.geometry import cluster_sums, k_means, on_sphere

    count = min(math.ceil(len(items) / size), len(items) // fewest)
    if count < 2:
        return np.zeros(len(items), dtype=np.int64)
    points = on_sphere(items - items.mean(axis=0))
    clusters = k_means(points, count, np.random.default_rng(0))
    sizes = np.bincount(clusters)
    centres = cluster_sums(points, clusters, len(sizes)) / sizes[:, None].astype(np.float32)
    handicaps = np.sum(centres**2, axis=1) / 2
    for cluster in np.argsort(sizes, kind="stable")[: np.sum(sizes < fewest)]:
        if len(members := np.flatnonzero(clusters == cluster)) < fewest:
            handicaps[cluster] = np.inf
            clusters[members] = (points[members] @ centres.T - handicaps).argmax(axis=1)
    return np.unique(clusters, return_inverse=True)[1]


def _spread(vectors: Array) -> float:
    return math.sqrt(vectors.var(axis=0).sum() or np.sum(vectors[0] ** 2) or 1.0)


def _direction(items: Array) -> Array:
    """Random, but the same for the same items, so that many models cannot average it away."""
    seed = int.from_bytes(hashlib.sha256(items.tobytes()).digest())
    noise = np.random.default_rng(seed).standard_normal(items.shape[1])
    direction: Array = noise / np.linalg.norm(noise)
    return direction
