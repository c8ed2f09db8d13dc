"""Which of a run's items the report shows. Their number is bounded, however large the run."""

from dataclasses import dataclass, replace

import numpy as np

from outland.arrays import Array, sample_rows
from outland.data.items import take_rows
from outland.data.labels import label_text
from outland.record import Record

_GROUPS = 40
_CLASSES, _CLASS_ITEMS = 120, 720  # the items are shared among the classes
_CLOSE_CALLS = 6  # on each side of the cut
_SAMPLE = 300  # items that stand for a group or class in statistics
_ABSENT_BELOW = 0.1  # of the items that the class's share of the source would give it


@dataclass(frozen=True)
class Group:
    number: int
    count: int
    closest: int  # a class
    sample: Array  # rows of the target, the most central first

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

    def shown(self, each: int) -> tuple[Array, Array, Array]:
        """Rows of the source, typical rows of the target, and its least sure rows."""
        rows = self.target_rows
        n_unsure = min(each, len(rows) // 2)
        surer = rows[: len(rows) - max(n_unsure, len(rows) // 4)]
        return evenly(self.source_rows, each), evenly(surer, each), rows[::-1][:n_unsure]


class Selection:
    def __init__(self, run: Record) -> None:
        self.run = run
        self.numbers = run.labelled.numbers
        self.closest = run.labelled.closest
        self.confidence = run.labelled.confidence
        self.source = replace(run.state.source, labels=run.class_numbers[run.state.source.labels])
        self.classes = self._classes()
        members = _rows_by_number(run.groups - 1, int(run.groups.max()))
        largest = sorted(enumerate(members, 1), key=lambda group: -len(group[1]))[:_GROUPS]
        self.groups = [self._group(number, rows) for number, rows in largest if len(rows)]
        by_size = sorted(self.classes, key=lambda known: -len(known.target_rows))
        self.shown_classes = by_size[:_CLASSES]
        self.per_strip = min(4, _CLASS_ITEMS // (3 * len(self.shown_classes)))

    def target_vectors(self, rows: Array) -> Array:
        return take_rows(self.run.target_vectors.values, self.run.positions(rows))

    def close_calls(self) -> tuple[Array, Array]:
        """The known and the unknown items that lie nearest to the cut."""
        predictions = self.run.labelled
        is_open = self.numbers >= 0
        is_open[list(self.run.said.answers)] = False
        by_score = np.argsort(predictions.unknown_score, kind="stable")
        by_score = by_score[is_open[by_score]]
        rejected = predictions.rejected[by_score]
        return by_score[~rejected][-_CLOSE_CALLS:], by_score[rejected][:_CLOSE_CALLS]

    def _classes(self) -> list[KnownClass]:
        names = [label_text(name) for name in self.run.labelled.classes.tolist()]
        counts = np.bincount(self.run.class_numbers, self.run.state.source_counts)[: len(names)]
        source = _rows_by_number(self.source.labels, len(names))
        target = _rows_by_number(self.numbers, len(names))
        ratio = sum(map(len, target)) / counts.sum()
        return [
            KnownClass(
                name,
                int(count),
                source_rows,
                rows[np.argsort(-self.confidence[rows], kind="stable")],
                seems_absent=len(rows) <= _ABSENT_BELOW * ratio * count,
            )
            for name, count, source_rows, rows in zip(names, counts, source, target, strict=True)
        ]

    def _group(self, number: int, rows: Array) -> Group:
        sample = some(rows)
        features = self.run.predictor.model.features(self.target_vectors(sample))
        ranked = sample[np.argsort(np.linalg.norm(features - features.mean(axis=0), axis=1))]
        closest = int(np.bincount(self.closest[rows]).argmax())
        return Group(number, len(rows), closest, ranked)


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
