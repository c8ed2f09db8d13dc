"""What a person has said about a run, step by step, and what that adds up to.

An edit is {"answers": [[row, label], ...]}, {"rename": [old, new]} or {"undo": true}. An undo
takes back the last step in force, or with "step" the one of that number.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from outland.answers import REJECTED, Survey
from outland.arrays import Array
from outland.data.labels import UNKNOWN, label_text, respelling, typed_classes
from outland.methods.base import Fit
from outland.model import transform
from outland.model.layers import Affine

CANNOT_TELL = "can't tell"
TAKEN_BACK = ""

Edit = dict[str, Any]


def in_force(edits: Iterable[Edit]) -> list[Edit]:
    standing: list[Edit] = []
    for edit in edits:
        if "undo" in edit:
            step = edit.get("step", len(standing) - 1)
            del standing[step : step + 1]
        else:
            standing.append(edit)
    return standing


@dataclass(frozen=True)
class Said:
    names: list[str]  # what each class of the fit is called now; merged ones share a name
    answers: dict[int, str]  # by target row: a class, a new name or UNKNOWN
    undecided: list[int]  # rows that the person could not tell

    @classmethod
    def of(cls, edits: Iterable[Edit], classes: Array, unreadable: Collection[int] = ()) -> Said:
        names = [label_text(name) for name in classes.tolist()]
        answers: dict[int, str] = {}
        for edit in in_force(edits):
            answers |= dict(edit.get("answers", ()))
            if "rename" in edit:
                old, new = edit["rename"]
                names = [new if name == old else name for name in names]
                answers = {row: new if name == old else name for row, name in answers.items()}
        answers = {row: name for row, name in answers.items() if row not in unreadable}
        given = {
            row: name for row, name in answers.items() if name not in (CANNOT_TELL, TAKEN_BACK)
        }
        return cls(names, given, [row for row, name in answers.items() if name == CANNOT_TELL])

    @property
    def new_names(self) -> list[str]:
        return sorted(set(self.answers.values()) - {*self.names, UNKNOWN})

    def spelled(self, labels: Iterable[object], unknown: Sequence[str]) -> list[str]:
        """Each label as the run spells it. A new name keeps the spelling of its first use."""
        words = [UNKNOWN, CANNOT_TELL]
        in_use = [*dict.fromkeys([*self.names, *self.new_names, *unknown])]

        @cache
        def spell(label: str) -> str:
            name = respelling(in_use)(label)
            if name not in in_use:
                name = respelling(words)(label.replace("’", "'"))
                name = name if name in words else label
                in_use.append(name)
            return UNKNOWN if name in unknown and name not in self.names else name

        return [spell(label_text(label).strip()) for label in labels]

    def numbered(self, positions: Array) -> dict[int, int]:
        """The answers as a survey takes them, given where each stands among the readable rows."""
        names = [*self.names, *self.new_names]
        number = {name: k for k, name in reversed(list(enumerate(names)))} | {UNKNOWN: REJECTED}
        return dict(
            zip(positions.tolist(), map(number.__getitem__, self.answers.values()), strict=True)
        )

    def apply(self, survey: Survey, classes: Array, positions: Array) -> tuple[Fit, Array]:
        """The fit as answered and renamed, and its classes in order."""
        fit, names = survey.answered(self.numbered(positions)), [*self.names, *self.new_names]
        classes = typed_classes(names, like=classes)
        texts = [label_text(name) for name in classes.tolist()]
        if texts == names:
            return fit, classes
        joining = Affine(1.0 * (np.array(names)[:, None] == texts), np.zeros(len(texts)))
        assert fit.target_probabilities is not None
        model = replace(fit.model, classes=[*fit.model.classes, joining])
        probabilities = transform([joining], fit.target_probabilities)
        return replace(fit, model=model, target_probabilities=probabilities), classes
