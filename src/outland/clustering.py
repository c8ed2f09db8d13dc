"""Clusters whose number is estimated from the data, for up to a few thousand items."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from outland.arrays import Array
from outland.geometry import TINY, NeighbourGraph, cluster_sums, on_sphere, unit

_FEWEST_ITEMS = 4  # of a cluster, on average
_MOST_CLUSTERS = 200


def natural_clusters(vectors: Array) -> Array:
    """A cluster for each row, numbered from 0 without gaps."""
    centred = vectors - vectors.mean(axis=0)
    if len(vectors) < 2 * _FEWEST_ITEMS or not np.ptp(vectors, axis=0).any():
        return np.zeros(len(vectors), dtype=np.int64)
    clusters, clarity = _split(centred)
    # One bell-shaped cloud can be cut up too. Real clusters must be clearer than its pieces.
    _, chance = _split(_cloud_like(centred))
    is_real = clarity > 1.1 * chance + 0.005 + 1 / len(vectors)
    return clusters if is_real else np.zeros_like(clusters)


def _cloud_like(centred: Array) -> Array:
    """Random points with the same spread along each principal axis."""
    spreads = np.linalg.svd(centred, compute_uv=False)
    noise = np.random.default_rng(0).standard_normal((len(centred), len(spreads)))
    cloud: Array = np.linalg.qr(noise)[0] * spreads
    return cloud.astype(np.float32)


def _split(centred: Array) -> tuple[Array, float]:
    """The coarsest cut of a tree that is nearly as clear as the clearest, and how clear it is."""
    points = on_sphere(centred)
    smoothed = unit(NeighbourGraph.link(points, smoothing=0.9).smooth(points))
    gaps = np.maximum(1 - squareform(smoothed @ smoothed.T, checks=False), 0)
    tree = linkage(gaps, "average")
    most = min(_MOST_CLUSTERS, len(points) // _FEWEST_ITEMS)
    counts = np.unique(np.geomspace(2, most, 150).round())
    cuts = [fcluster(tree, count, "maxclust").astype(np.int64) - 1 for count in counts]
    clarities = _silhouettes(smoothed, cuts)
    best = clarities.max()
    # The finest cuts tend to find single objects rather than classes. But where clusters are
    # crisp, or have nothing in common, joining two of them is a plain mistake.
    is_clear = clarities >= min(best, max(0.8 * best, 1 - 4 * (1 - best)))
    unrelated = min(1 + np.sum(tree[:, 2] > 0.85), counts[clarities.argmax()])
    chosen = cuts[np.argmax(is_clear & (counts >= unrelated))]
    return chosen, float(_silhouettes(points, [chosen])[0])


def _silhouettes(points: Array, cuts: list[Array]) -> Array:
    """Each cut joins clusters of the last one, so the points are compared with those alone."""
    _, firsts, finest = np.unique(cuts[-1], return_index=True, return_inverse=True)
    cosines = cluster_sums(points, finest, len(firsts)) @ points.T
    return np.array(
        [_silhouette(cluster_sums(cosines, cut[firsts], cut.max() + 1), cut) for cut in cuts]
    )


def _silhouette(cosines: Array, clusters: Array) -> float:
    """From −1 to 1: how much nearer points are to their cluster than to the next.

    `cosines` (clusters, points) holds the sums over each cluster's members.
    """
    sizes, own = np.bincount(clusters), (clusters, np.arange(len(clusters)))
    if len(sizes) == 1:
        return 0.0
    within = (sizes[clusters] - cosines[own]) / np.maximum(sizes[clusters] - 1, 1)
    means = cosines / sizes[:, None].astype(np.float32)
    means[own] = -np.inf
    between = 1 - means.max(axis=0)
    scores = (between - within) / np.maximum(np.maximum(between, within), TINY)
    return float(np.mean(scores * (sizes[clusters] > 1)))
