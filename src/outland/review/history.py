"""The steps of a run's journal, as a person can undo or restore them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from outland.edits import Edit, in_force


@dataclass(frozen=True)
class Step:
    line: int  # of the journal
    number: int | None  # among the steps in force; None for one that was undone
    renamed: list[str] | None
    labels: Counter[str]


def history(edits: Sequence[Edit]) -> list[Step]:
    """The latest first. An undone step is left out once it has been restored."""
    standing = in_force({**edit, "line": line} for line, edit in enumerate(edits))
    numbers = {edit["line"]: number for number, edit in enumerate(standing)}
    return [
        Step(
            line,
            numbers.get(line),
            edit.get("rename"),
            Counter(label for _, label in edit.get("answers", ())),
        )
        for line, edit in reversed(list(enumerate(edits)))
        if line in numbers or ("undo" not in edit and edit not in edits[line + 1 :])
    ]
