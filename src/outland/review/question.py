"""One question: its likely answers, each with the examples that are most like the item."""

from dataclasses import dataclass

import numpy as np

from outland.arrays import Array, dense, stacked
from outland.data.labels import UNKNOWN, respelling
from outland.encoders import suggest_names
from outland.report.content import Column
from outland.report.selection import some
from outland.report.strips import Strip, Strips, target_vectors
from outland.report.traits import telling_columns

_LIKELY, _MOST = 3, 6  # classes, and all choices
_EXAMPLES, _COLUMNS = 4, 5


@dataclass(frozen=True)
class Choice:
    key: str
    name: str
    examples: Strip
    is_suggested: bool  # a name for what the picture shows, which nothing has yet
    is_guessed: bool  # some examples have this label from the run, and from no person


@dataclass(frozen=True)
class _Examples:
    in_source: bool
    rows: Array  # of the source's kept examples, or of the target
    vectors: Array


class Question:
    def __init__(self, row: int, strips: Strips, earlier: Strips) -> None:
        """The chances are the `earlier` ones, from the start of the round."""
        self._row, self._strips, self._earlier, self._run = row, strips, earlier, strips.run
        self._vector = target_vectors(self._run, np.array([row]))
        in_use = [*self._run.said.names, *self._run.said.new_names]
        examples = {name: self._examples(name) for name in self._names(in_use)}
        columns = self._columns([each.vectors for each in examples.values()])
        # The key 1 for a class called 6 would invite mistakes.
        keys = "abcdef" if any(name.isdecimal() for name in in_use) else "123456"
        self.own = strips.blind(np.array([row]), columns)
        self.choices = [
            Choice(
                key,
                name,
                (strips.source if found.in_source else strips.blind)(found.rows, columns),
                name not in in_use,
                not found.in_source
                and any(row not in self._run.said.answers for row in found.rows.tolist()),
            )
            for key, (name, found) in zip(keys, examples.items(), strict=False)
        ]

    def _names(self, in_use: list[str]) -> list[str]:
        """The likeliest classes, the names given last, and a name for an unknown picture."""
        labelled, labels, said = (
            self._earlier.run.labelled,
            self._earlier.outcome.labels,
            self._run.said,
        )
        ranked = (labels[k] for k in np.argsort(-labelled.probabilities[self._row], kind="stable"))
        standing, new_names = set(in_use), set(said.new_names)
        likely = [name for name in ranked if name in standing][:_LIKELY]
        latest = [
            name for name in dict.fromkeys(reversed(said.answers.values())) if name in new_names
        ]
        suggested = []
        if labelled.rejected[self._row]:
            suggested = suggest_names(self._strips.encoder, dense(self._vector), said.names) or []
        names = dict.fromkeys([*likely, *map(respelling(set(in_use)), suggested), *latest])
        return list(names)[:_MOST]

    def _examples(self, name: str) -> _Examples:
        """From the source, else answered ones, else the surest."""
        run, source, outcome = self._run, self._run.state.source, self._earlier.outcome
        is_named = np.array([*run.said.names, UNKNOWN]) == name
        kept = some(np.flatnonzero(is_named[source.labels] & (source.rows >= 0)))
        if run.source and len(kept):
            return self._nearest(_Examples(True, kept, source.vectors[kept]))
        rows = np.array([r for r, given in run.said.answers.items() if given == name], dtype=int)
        if len(rows) < _EXAMPLES and name in outcome.labels:
            members = some(np.flatnonzero(outcome.numbers == outcome.labels.index(name)))
            members = np.setdiff1d(members, [self._row, *run.said.answers])
            rows = np.append(rows, members[np.argsort(-outcome.confidence[members])])[:_EXAMPLES]
        return self._nearest(_Examples(False, some(rows), target_vectors(run, some(rows))))

    def _nearest(self, found: _Examples) -> _Examples:
        features = self._run.fitted.model.features(stacked([self._vector, found.vectors]))
        nearest = np.argsort(np.linalg.norm(features[1:] - features[0], axis=1))[:_EXAMPLES]
        return _Examples(found.in_source, found.rows[nearest], found.vectors[nearest])

    def _columns(self, examples: list[Array]) -> list[Column]:
        """Those that best tell the item and the choices apart."""
        if not self._strips.columns:
            return []
        parts = [self._vector, *examples]
        labels = np.repeat(np.arange(len(parts)), [part.shape[0] for part in parts])
        values = self._strips.values(stacked(parts))
        return telling_columns(self._strips.columns, values, labels[: len(values)], _COLUMNS)
