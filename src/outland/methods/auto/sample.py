"""Bounded samples, chosen and ordered by content, so that the order of the rows cannot matter."""

from dataclasses import dataclass

import numpy as np

from outland.arrays import Array
from outland.geometry import evenly, ordered_sample
from outland.methods.base import NOT_CORRECTED, Task


@dataclass(frozen=True)
class Sample:
    """The part of a task that the fit looks at."""

    source: Array
    labels: Array  # positions in `classes`
    classes: Array  # those that have source items; a correction can name others
    background: Array
    target: Array
    rows: Array  # of the whole target
    corrected: Array  # target items
    answers: Array  # their corrections

    @classmethod
    def draw(cls, task: Task, at_most: int) -> "Sample":
        kept = _sample_per_class(task.source, task.labels, at_most)
        classes, labels = np.unique(task.labels[kept], return_inverse=True)
        rows = ordered_sample(task.target, at_most)
        corrected = np.flatnonzero(task.corrections != NOT_CORRECTED)
        if len(corrected):
            answers = task.corrections[corrected]
            corrected = corrected[_sample_per_class(task.target[corrected], answers, at_most // 4)]
        return cls(
            source=task.source[kept],
            labels=labels,
            classes=classes,
            background=task.background[ordered_sample(task.background, at_most // 4)],
            target=task.target[rows],
            rows=rows,
            corrected=task.target[corrected],
            answers=task.corrections[corrected],
        )


def _sample_per_class(vectors: Array, labels: Array, at_most: int) -> Array:
    """The same, with an equal allowance for each class if some rows must go."""
    order = ordered_sample(vectors, len(vectors))
    members = [order[labels[order] == label] for label in np.unique(labels)]
    allowance = len(order) if len(order) <= at_most else max(at_most // len(members), 5)
    return np.concatenate([rows[evenly(len(rows), allowance)] for rows in members])
