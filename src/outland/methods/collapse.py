"""Notices when a published method has lost what the plain vectors show clearly."""

import numpy as np

from outland.arrays import Array, class_means, sample_rows
from outland.methods.auto.failures import NO_MATCH
from outland.methods.base import Task
from outland.model import Model
from outland.model.layers import squared_distances

_CHECKED_ITEMS = 5000
_FEWEST = 10  # items, for a share to mean something
_MOST_REJECTED = 0.9
_LEAST_PLAIN, _MOST_LOST = 0.2, 0.2  # of the target, and of those plain items


def find_collapse(model: Model, task: Task) -> list[str]:
    """For a model of frozen vectors."""
    if len(task.target) < _FEWEST:
        return []
    target, nearest, is_plain = plain_items(task)
    probabilities, unknown = model.judge(target)
    lost = ((unknown > 0.5) | (probabilities.argmax(axis=1) != nearest))[is_plain]
    if len(lost) and lost.mean() > _MOST_LOST:
        return [
            f"This method has failed here: it rejects or relabels {lost.mean():.0%} of the target "
            "items that lie well inside one source class. It may expect new classes, or all the "
            "known ones, in the target; use --method auto."
        ]
    return find_no_match(unknown)


def find_no_match(unknown: Array) -> list[str]:
    is_lost = len(unknown) >= _FEWEST and np.mean(unknown > 0.5) > _MOST_REJECTED
    return [NO_MATCH] if is_lost else []


def plain_items(task: Task) -> tuple[Array, Array, Array]:
    """A sample of the target, each item's nearest class, and whether it plainly belongs there: it
    lies about as near as the class's own items, and twice as far from any other class."""
    target = task.target[sample_rows(len(task.target), _CHECKED_ITEMS, task.seed)]
    means = class_means(task.source, task.labels, task.n_classes)
    rows = sample_rows(len(task.source), _CHECKED_ITEMS, task.seed)
    own = np.linalg.norm(task.source[rows] - means[task.labels[rows]], axis=1)
    distances = np.sqrt(squared_distances(np, target, means))
    first, second = np.partition(distances, 1, axis=1)[:, :2].T
    is_plain = (first <= 1.2 * np.quantile(own, 0.9)) & (2 * first < second)
    are_enough = is_plain.sum() >= max(_FEWEST, _LEAST_PLAIN * len(target))
    return target, distances.argmin(axis=1), is_plain & are_enough
