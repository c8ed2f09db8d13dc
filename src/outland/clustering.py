"""Clusters whose number is estimated from the data, for up to a few thousand items."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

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
    gaps = np.maximum(1 - smoothed @ smoothed.T, 0)[np.triu_indices(len(points), 1)]
    tree = linkage(gaps, "average")
    most = min(_MOST_CLUSTERS, len(points) // _FEWEST_ITEMS)
    counts = np.unique(np.geomspace(2, most, 150).round())
    cuts = [fcluster(tree, count, "maxclust").astype(np.int64) - 1 for count in counts]
    clarities = np.array([_silhouette(smoothed, cut) for cut in cuts])
    best = clarities.max()
    # The finest cuts tend to find single objects rather than classes. But where clusters are
    # crisp, or have nothing in common, joining two of them is a plain mistake.
    is_clear = clarities >= min(best, max(0.8 * best, 1 - 4 * (1 - best)))
    unrelated = min(1 + np.sum(tree[:, 2] > 0.85), counts[clarities.argmax()])
    chosen = cuts[np.argmax(is_clear & (counts >= unrelated))]
    return chosen, _silhouette(points, chosen)


def _silhouette(points: Array, clusters: Array) -> float:
    """From −1 to 1: how much nearer, by cosine, points are to their cluster than to the next."""
    sizes = np.bincount(clusters)
    if len(sizes) == 1:
        return 0.0
    own = np.eye(len(sizes), dtype=bool)[clusters]
    gaps = sizes - points @ cluster_sums(points, clusters, len(sizes)).T
    within = gaps[own] / np.maximum(sizes[clusters] - 1, 1)
    between = np.where(own, np.inf, gaps / sizes).min(axis=1)
    scores = (between - within) / np.maximum(np.maximum(between, within), TINY)
    return float(np.mean(scores * (sizes[clusters] > 1)))
