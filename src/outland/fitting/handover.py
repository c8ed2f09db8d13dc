"""What an earlier run, or a model alone, gives to a new fit. See docs/carrying-on.md."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from outland import findings, timeline
from outland.arrays import Array, balanced_rows, stacked
from outland.fitting.anchors import examples_from_anchors
from outland.predictor import Predictor
from outland.record import Record
from outland.sketch import Sketch
from outland.sources.examples import Examples
from outland.sources.groups import EarlierGroups

_MOST_ANSWERS = 100_000
_MOST_GROUPS, _MEMBERS = 200, 12


@dataclass(frozen=True)
class Handover:
    predictor: Predictor  # for its encoder and its classes
    examples: Examples
    groups: EarlierGroups | None = None
    answers: tuple[Array, Array] | None = None  # keys, and class numbers
    runs: tuple[timeline.Period, ...] = ()
    facts: dict[str, Any] | None = None

    @classmethod
    def from_model(cls, predictor: Predictor) -> "Handover":
        drawn = predictor.sketch.draw() if predictor.sketch else examples_from_anchors(predictor)
        return cls(predictor, Examples.given(*drawn))

    @classmethod
    def from_run(cls, run: Record) -> "Handover":
        if not run.has_state:
            return cls.from_model(run.predictor)
        keys, numbers = run.state.earlier_answers
        rows = list(run.said.answers)
        keys = np.append(keys, run.roster.keys[rows])[-_MOST_ANSWERS:]
        numbers = np.append(run.class_numbers[numbers], run.labelled.numbers[rows])
        return cls(
            *(run.predictor, carried_examples(run), _carried_groups(run)),
            answers=(keys, numbers[-_MOST_ANSWERS:]),
            runs=tuple(run.summary["chain"][1 - timeline.MOST_PERIODS :]),
            facts=run.facts,
        )

    def named(self, numbers: Array) -> Array:
        """Class numbers as the user's labels."""
        return np.array([*self.predictor.classes.tolist(), self.predictor.unknown_label], object)[
            numbers
        ]


def with_sketch(run: Record) -> Predictor:
    """The run's model as it is saved, fit to be adapted elsewhere."""
    if run.predictor.sketch:
        return run.predictor
    examples, scaling = carried_examples(run), run.predictor.model.scaling
    sketch = Sketch.of(examples.vectors, examples.labels, scaling, run.state.survey.fewest)
    return replace(run.predictor, sketch=sketch)


def carried_examples(run: Record) -> Examples:
    state = run.whole_state
    source = replace(state.source, labels=run.class_numbers[state.source.labels])
    rows = run.readable[state.target_rows]
    labels, is_given = run.labelled.numbers[rows], np.isin(rows, list(run.said.answers))
    target = Examples.given(state.target_vectors, labels, source.domains.max() + 1)
    kept = np.flatnonzero(~run.labelled.rejected[rows])
    return (source + replace(target, is_given=is_given).take(kept)).bounded()


def _carried_groups(run: Record) -> EarlierGroups:
    """This run's groups, and the latest of those that it has neither met again nor named."""
    state, earlier = run.whole_state, run.state.earlier_groups
    groups = run.groups[run.readable[state.target_rows]]
    done = [*np.unique(groups), *findings.named_groups(state, run.said, run.labelled)]
    members, waiting = np.flatnonzero(groups), np.flatnonzero(~np.isin(earlier.numbers, done))
    members = members[balanced_rows(groups[members], _MEMBERS * len(np.unique(groups[members])))]
    vectors = stacked([state.target_vectors[members], earlier.vectors[waiting]])
    numbers = np.append(groups[members], earlier.numbers[waiting])
    kept = np.arange(min(len(numbers), _MOST_GROUPS * _MEMBERS))
    assert state.groups is not None
    return EarlierGroups(
        vectors[kept], numbers[kept], max(earlier.last, int(state.groups.max(initial=0)))
    )
