"""Training on vectors when the target holds another mix of classes than the source."""

from typing import Literal

import numpy as np

from outland.arrays import Array, class_means, sample_rows
from outland.methods.base import Task
from outland.methods.collapse import plain_items
from outland.model.layers import squared_distances

_SAMPLED_ITEMS = 4096
_FOLLOWED = 0.75  # of the source batches at most; the rest keeps absent classes in training


def statistics_for_vectors(task: Task) -> Literal["domain", "joint"]:
    """Own statistics take the gap between the domains' means for a shift, though it may be another
    mix of classes. Closing a shift brings items nearer to the classes; closing a mix does not."""
    means = class_means(task.source, task.labels, task.n_classes)
    target = task.target[sample_rows(len(task.target), _SAMPLED_ITEMS, task.seed)]

    def distance(vectors: Array) -> float:
        # The nearest quarter is known even where most of the target is new.
        return float(np.quantile(squared_distances(np, vectors, means).min(axis=1), 0.25))

    centred = target - target.mean(axis=0) + task.source.mean(axis=0)
    return "domain" if distance(centred) < distance(target) else "joint"


def source_mix(task: Task) -> Array | None:
    """Each class's share of the source batches, or None if the target does not show its own mix.

    To an adversary, a class that is far more common in the target looks like something new.
    """
    _, nearest, is_plain = plain_items(task)
    if not is_plain.any():
        return None
    plain = np.bincount(nearest[is_plain], minlength=task.n_classes) / len(nearest)
    own = np.bincount(task.labels) / len(task.labels)
    return np.asarray(_FOLLOWED * plain + (1 - _FOLLOWED * plain.sum()) * own)
