"""Bounded samples, chosen and ordered by content, so that the order of the rows cannot matter."""

from dataclasses import dataclass

import numpy as np

from outland.arrays import Array
from outland.geometry import distinct_rows, evenly, ordered_sample
from outland.methods.base import Task


@dataclass(frozen=True)
class Sample:
    """The part of a task that the fit looks at. The background is one more class of its source,
    and so is each suspect: last month's new class then cannot pass for a known one that moved."""

    source: Array  # sorted by label
    source_rows: Array  # of the task's source, without the background
    labels: Array  # positions in `classes`
    classes: Array  # those that have source items; `n_classes` for each that is not known
    novelty: Array  # the chance that each of them is new
    target: Array  # no two alike, since copies of a row are no further evidence
    rows: Array  # of the whole target
    originals: Array  # for each row of the whole target, the first one like it

    @classmethod
    def draw(cls, task: Task, at_most: int) -> Sample:
        kept = _sample_per_class(task.source, task.labels, at_most)
        background = task.background[ordered_sample(task.background, at_most // 4)]
        classes, labels = np.unique(task.labels[kept], return_inverse=True)
        others = [each for each in [(background, 1.0), *task.suspects] if len(each[0])]
        sizes = np.array([len(members) for members, _ in others], dtype=np.int64)
        labels = np.append(labels, len(classes) + np.repeat(np.arange(len(others)), sizes))
        distinct, originals = distinct_rows(task.target)
        rows = distinct[evenly(len(distinct), at_most)]
        return cls(
            source=np.vstack([task.source[kept], *(members for members, _ in others)]),
            source_rows=kept,
            labels=labels,
            classes=np.append(classes, np.full(len(others), task.n_classes)),
            novelty=np.append(np.zeros(len(classes)), [chance for _, chance in others]),
            target=task.target[rows],
            rows=rows,
            originals=originals,
        )


def _sample_per_class(vectors: Array, labels: Array, at_most: int) -> Array:
    """Sorted by label, with an equal allowance for each class if some rows must go."""
    order = ordered_sample(vectors, len(vectors))
    members = [order[labels[order] == label] for label in np.unique(labels)]
    allowance = len(order) if len(order) <= at_most else max(at_most // len(members), 2)
    return np.concatenate([rows[evenly(len(rows), allowance)] for rows in members])
