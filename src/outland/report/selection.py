"""Which of a run's items the report shows. Their number is bounded, however large the run."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
from scipy.spatial.distance import cdist

from outland.arrays import Array, sample_rows
from outland.record import Record
from outland.report.outcome import Outcome
from outland.report.strips import target_features

_GROUPS = 40
_CLASSES, _CLASS_ITEMS = 120, 720  # the items are shared among the classes
_CLOSE_CALLS = 5  # on each side of the cut
_SAMPLE = 300  # items that stand for a group or class in statistics
_ABSENT_BELOW = 0.1  # of the items that the class's share of the source would give it
_ALIKE_WITHIN = 0.75  # of the distance from either group to the nearest known class


@dataclass(frozen=True)
class Group:
    number: int
    count: int
    closest: int  # a class
    sample: Array  # rows of the target, the most central first
    centre: Array

    @classmethod
    def of(cls, run: Record, outcome: Outcome, number: int, rows: Array) -> Group:
        sample = some(rows)
        features = target_features(run, sample)
        centre = features.mean(axis=0)
        ranked = sample[np.argsort(np.linalg.norm(features - centre, axis=1))]
        closest = int(np.bincount(outcome.closest[rows]).argmax())
        return cls(number, len(rows), closest, ranked, centre)

    def shown(self, count: int) -> Array:
        """Naming the group labels these items, so they span it but leave out its fringe."""
        return evenly(self.sample[: max(count, 3 * len(self.sample) // 4)], count)


@dataclass(frozen=True)
class KnownClass:
    name: str
    source_count: int
    source_rows: Array  # of the examples that the run keeps
    target_rows: Array  # the surest first
    seems_absent: bool

    @property
    def count(self) -> int:
        return len(self.target_rows)

    def shown(self, each: int) -> tuple[Array, Array, Array]:
        """Rows of the source, typical rows of the target, and its least sure rows."""
        rows = self.target_rows
        n_unsure = min(each, len(rows) // 2)
        surer = rows[: len(rows) - max(n_unsure, len(rows) // 4)]
        return evenly(self.source_rows, each), evenly(surer, each), rows[::-1][:n_unsure]


class Selection:
    def __init__(self, run: Record, outcome: Outcome) -> None:
        self.run, self.outcome = run, outcome
        self.source = replace(run.state.source, labels=run.class_numbers[run.state.source.labels])
        self.classes = self._classes()
        members = _rows_by_number(run.groups - 1, int(run.groups.max()))
        largest = sorted(enumerate(members, 1), key=lambda group: -len(group[1]))[:_GROUPS]
        self.groups = [Group.of(run, outcome, *group) for group in largest if len(group[1])]
        by_size = sorted(range(len(self.classes)), key=lambda k: -self.classes[k].count)[:_CLASSES]
        self.shown_classes = [self.classes[k] for k in by_size]
        self.places = {k: place for place, k in enumerate(by_size, 1)}  # on the page
        self.per_strip = min(3, _CLASS_ITEMS // (3 * len(self.shown_classes)))

    @cached_property
    def alike(self) -> dict[int, list[int]]:
        """For each group's number, the groups that may well be of the same class."""
        known = [some(each.target_rows, 50) for each in self.shown_classes if each.count]
        if not known or not self.groups:
            return {}
        classes = [target_features(self.run, rows).mean(axis=0) for rows in known]
        centres, numbers = [each.centre for each in self.groups], [g.number for g in self.groups]
        reach = _ALIKE_WITHIN * cdist(centres, classes).min(axis=1)
        is_alike = cdist(centres, centres) < np.minimum.outer(reach, reach)
        np.fill_diagonal(is_alike, val=False)
        return {n: list(compress(numbers, row)) for n, row in zip(numbers, is_alike, strict=True)}

    def close_calls(self) -> tuple[Array, Array]:
        """The known and the unknown items that lie nearest to the cut."""
        predictions = self.run.labelled
        is_open = self.outcome.numbers >= 0
        is_open[list(self.run.said.answers)] = False
        by_score = np.argsort(predictions.unknown_score, kind="stable")
        by_score = by_score[is_open[by_score]]
        rejected = predictions.rejected[by_score]
        return by_score[~rejected][-_CLOSE_CALLS:], by_score[rejected][:_CLOSE_CALLS]

    def _classes(self) -> list[KnownClass]:
        names = self.outcome.labels[:-1]
        counts = np.bincount(self.run.class_numbers, self.run.state.source_counts)[: len(names)]
        source = _rows_by_number(self.source.labels, len(names))
        target = _rows_by_number(self.outcome.numbers, len(names))
        ratio = sum(map(len, target)) / counts.sum()
        return [
            KnownClass(
                name,
                int(count),
                source_rows,
                rows[np.argsort(-self.outcome.confidence[rows], kind="stable")],
                seems_absent=len(rows) <= _ABSENT_BELOW * ratio * count,
            )
            for name, count, source_rows, rows in zip(names, counts, source, target, strict=True)
        ]


def some(rows: Array, at_most: int = _SAMPLE) -> Array:
    chosen: Array = rows[sample_rows(len(rows), at_most)]
    return chosen


def evenly(rows: Array, at_most: int) -> Array:
    count = min(at_most, len(rows))
    return rows[np.arange(count) * len(rows) // max(count, 1)]


def _rows_by_number(numbers: Array, count: int) -> list[Array]:
    """The rows that hold 0, then those that hold 1, and so on below `count`."""
    order = np.argsort(numbers, kind="stable")
    return np.split(order, np.searchsorted(numbers[order], np.arange(count + 1)))[1:-1]
