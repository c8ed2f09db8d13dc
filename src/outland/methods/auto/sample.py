"""Bounded samples, chosen and ordered by content, so that the order of the rows cannot matter."""

from dataclasses import dataclass

import numpy as np

from outland.arrays import Array, blocks
from outland.geometry import evenly, ordered_sample
from outland.methods.base import NOT_CORRECTED, Task


@dataclass(frozen=True)
class Sample:
    """The part of a task that the fit looks at. The background is one more class of its source."""

    source: Array  # sorted by label
    source_rows: Array  # of the task's source, without the background
    labels: Array  # positions in `classes`
    classes: Array  # those that have source items; a correction can name others
    target: Array  # no two alike, since copies of a row are no further evidence
    rows: Array  # of the whole target
    originals: Array  # for each row of the whole target, the first one like it
    corrected: Array  # target items
    answers: Array  # their corrections

    @classmethod
    def draw(cls, task: Task, at_most: int) -> "Sample":
        kept = _sample_per_class(task.source, task.labels, at_most)
        background = task.background[ordered_sample(task.background, at_most // 4)]
        classes, labels = np.unique(
            np.append(task.labels[kept], [task.n_classes] * len(background)).astype(np.int64),
            return_inverse=True,
        )
        distinct, originals = _distinct_rows(task.target)
        rows = distinct[evenly(len(distinct), at_most)]
        corrected = np.flatnonzero(task.corrections != NOT_CORRECTED)
        if len(corrected):
            answers = task.corrections[corrected]
            corrected = corrected[_sample_per_class(task.target[corrected], answers, at_most // 4)]
        return cls(
            source=np.vstack([task.source[kept], background]),
            source_rows=kept,
            labels=labels,
            classes=classes,
            target=task.target[rows],
            rows=rows,
            originals=originals,
            corrected=task.target[corrected],
            answers=task.corrections[corrected],
        )


def _distinct_rows(vectors: Array) -> tuple[Array, Array]:
    """Rows are known by their length, and by their place along a fixed direction."""
    direction = np.sin(1.0 + np.arange(vectors.shape[1]) ** 2)
    keys = [np.zeros(0)]
    for rows in blocks(len(vectors)):
        block = vectors[rows].astype(np.float64)
        keys.append(np.einsum("ij,ij->i", block, block) + 1j * (block @ direction))
    _, first, kinds = np.unique(np.concatenate(keys).round(9), True, True)
    return first, first[kinds]


def _sample_per_class(vectors: Array, labels: Array, at_most: int) -> Array:
    """Sorted by label, with an equal allowance for each class if some rows must go."""
    order = ordered_sample(vectors, len(vectors))
    members = [order[labels[order] == label] for label in np.unique(labels)]
    allowance = len(order) if len(order) <= at_most else max(at_most // len(members), 2)
    return np.concatenate([rows[evenly(len(rows), allowance)] for rows in members])
