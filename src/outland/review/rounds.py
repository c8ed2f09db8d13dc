"""Ten questions, and what their answers changed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outland.arrays import Array
from outland.edits import in_force
from outland.report.strips import Strips
from outland.runs.run import Run

SIZE = 10
_MOVES = 8
_LITTLE = 0.005  # of the target's labels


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
        self.start, self.strips = run, Strips(run)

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

    def changes(self, run: Run, strips: Strips) -> Changes:
        before, after = self.strips.outcome, strips.outcome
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
