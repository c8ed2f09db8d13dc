"""Ten questions, the likely answers to each, and what the answers changed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outland.arrays import Array, sample_rows
from outland.data.labels import UNKNOWN
from outland.edits import in_force
from outland.report.strips import Strip, Strips, target_features
from outland.runs.run import Run

SIZE = 10
_LIKELY, _RECENT = 3, 3  # classes, and names from the latest answers
_EXAMPLES, _CANDIDATES, _COLUMNS = 4, 200, 5
_MOVES = 8
_LITTLE = 0.005  # of the target's labels


@dataclass(frozen=True)
class Choice:
    key: str
    name: str
    examples: Strip


@dataclass(frozen=True)
class Changes:
    rows: Array  # whose label is another now
    moves: list[tuple[str, str, int]]  # the commonest: from a label, to a label, so many items
    doubt: float  # the share of the labels that another round is expected to change

    @property
    def is_settled(self) -> bool:
        return self.doubt < _LITTLE


class Round:
    """Its questions are chosen together, so the next one shows at once, however large the run."""

    def __init__(self, run: Run) -> None:
        self.start, self._strips = run, Strips(run)

    @cached_property
    def rows(self) -> list[int]:
        return self.start.question_rows(SIZE)

    def open_rows(self, run: Run) -> list[int]:
        undecided = set(run.said.undecided)
        return [row for row in self.rows if row not in run.said.answers and row not in undecided]

    def is_overtaken(self, run: Run) -> bool:
        """Whether other pages have changed the run, before the round began or after it ended."""
        before, now = in_force(self.start.edits), in_force(run.edits)
        if before == now:
            return False
        if still_open := self.open_rows(run):
            return still_open == self.rows
        return not any(row in self.rows for step in now[-1:] for row, _ in step.get("answers", ()))

    def choices(self, strips: Strips, row: int) -> list[Choice]:
        said, labels = strips.run.said, self._strips.outcome.labels
        new_names = set(said.new_names)
        in_use = {*said.names, *new_names}
        ranked = np.argsort(-self.start.labelled.probabilities[row], kind="stable")
        likely = [labels[k] for k in ranked if labels[k] in in_use][:_LIKELY]
        latest = dict.fromkeys(reversed(said.answers.values()))
        recent = [name for name in latest if name in new_names and name not in likely][:_RECENT]
        # The key 1 for a class called 6 would invite mistakes.
        keys = "abcdef" if any(name.isdecimal() for name in in_use) else "123456"
        return [
            Choice(key, name, self._examples(strips, name, row))
            for key, name in zip(keys, [*likely, *recent], strict=False)
        ]

    def changes(self, run: Run, strips: Strips) -> Changes:
        before, after = self._strips.outcome, strips.outcome
        number = {label: k for k, label in enumerate(after.labels)}
        renumbered = np.array([*(number.get(label, -2) for label in before.labels), -1])
        rows = np.flatnonzero(renumbered[before.numbers] != after.numbers)
        width = len(after.labels)
        pairs, counts = np.unique(
            before.numbers[rows] * width + after.numbers[rows], return_counts=True
        )
        moves = [
            (before.labels[pairs[k] // width], after.labels[pairs[k] % width], int(counts[k]))
            for k in np.argsort(-counts, kind="stable")[:_MOVES]
        ]
        answers = run.said.numbered(run.positions(run.said.answers))
        return Changes(rows, moves, run.state.survey.doubt(answers))

    def _examples(self, strips: Strips, name: str, row: int) -> Strip:
        """Those most like the item: from the source, else answered ones, else the surest."""
        run, columns, source = strips.run, strips.telling[:_COLUMNS], strips.run.state.source
        point = target_features(run, np.array([row]))

        def nearest(features: Array) -> Array:
            return np.argsort(np.linalg.norm(features - point, axis=1))[:_EXAMPLES]

        is_named = np.array([*run.said.names, UNKNOWN]) == name
        if len(kept := _some(np.flatnonzero(is_named[source.labels] & (source.rows >= 0)))):
            features = run.fitted.model.features(source.vectors[kept])
            if (strip := strips.source(kept[nearest(features)], columns)).cards:
                return strip
        rows = np.array([r for r, given in run.said.answers.items() if given == name], dtype=int)
        outcome = self._strips.outcome
        if len(rows) < _EXAMPLES and name in outcome.labels:
            members = np.flatnonzero(outcome.numbers == outcome.labels.index(name))
            members = np.setdiff1d(_some(members), [row, *run.said.answers])
            rows = np.append(rows, members[np.argsort(-outcome.confidence[members])])[:_EXAMPLES]
        rows = _some(rows)
        return strips.blind(
            rows[nearest(target_features(run, rows))] if len(rows) else rows, columns
        )


def _some(rows: Array) -> Array:
    return rows[sample_rows(len(rows), _CANDIDATES)]
