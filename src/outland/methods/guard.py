"""Rejects items that lie far from everything labelled.

A classifier grows surer with distance from its boundaries, so on its own it would give a distant
new cluster a known class with full confidence.
"""

import numpy as np

from outland.anonymity import means_of_several
from outland.arrays import Array, sample_rows
from outland.methods.base import Task
from outland.model.layers import squared_distances
from outland.model.scores import Remoteness
from outland.model.step import Step


def fit_guard(task: Task) -> list[Step]:
    """The reach covers nearly all source items with room to spare, and twice the distance of the
    nearest quarter of the target, so that a shift of the whole domain is not taken for novelty."""
    means, _, _ = means_of_several(task.source, task.labels, len(task.labels), task.fewest)

    def distances(vectors: Array) -> Array:
        sample = vectors[sample_rows(len(vectors), 10_000)]
        nearest: Array = np.sqrt(squared_distances(np, sample, means).min(axis=1))
        return nearest

    # With one item a class, or identical ones, the gaps between classes give the only scale.
    gaps = np.sqrt(np.sort(squared_distances(np, means, means), axis=1)[:, 1])
    reach = max(1.5 * np.quantile(distances(task.source), 0.99), 0.5 * np.median(gaps), 1e-6)
    if len(task.target):
        reach = max(reach, 2 * np.quantile(distances(task.target), 0.25))
    return [Remoteness(means, float(reach))]
