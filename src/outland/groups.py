"""Clusters among the rejected items."""

import numpy as np

from outland.arrays import Array, blocks, class_means
from outland.clustering import natural_clusters
from outland.geometry import ordered_sample
from outland.model.layers import squared_distances

_SAMPLE = 2000


def find_groups(vectors: Array) -> Array:
    """A group for each row, numbered from 1, largest first.

    The groups are found in a sample, and the other rows join the nearest. The answer does not
    depend on the order of the rows.
    """
    if not len(vectors):
        return np.zeros(0, dtype=np.int64)
    rows = ordered_sample(vectors, _SAMPLE)
    found = natural_clusters(vectors[rows])
    means = class_means(vectors[rows], found, found.max() + 1)
    groups = np.concatenate(
        [
            squared_distances(np, vectors[part], means).argmin(axis=1)
            for part in blocks(len(vectors))
        ]
    )
    groups[rows] = found
    ranks: Array = np.argsort(np.argsort(-np.bincount(groups), kind="stable"))[groups]
    return ranks + 1
