"""What an earlier run, or a model alone, gives to a new fit. See docs/next-month.md."""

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
_RECENT = 100  # items of a class that runs have labelled, or as many as people have
_WELL_KNOWN = 20  # labelled items, which outline a class on their own
_MEMBERS, _WAITING_MEMBERS = 100, 12  # of a group of the last run, and of an older one
_ALL_MEMBERS = 1500  # of either kind


@dataclass(frozen=True)
class Handover:
    predictor: Predictor  # for its encoder and its classes
    examples: Examples
    groups: EarlierGroups | None = None
    answers: tuple[Array, Array] | None = None  # keys, and class numbers
    runs: tuple[timeline.Period, ...] = ()
    facts: dict[str, Any] | None = None

    @classmethod
    def from_model(cls, predictor: Predictor) -> Handover:
        drawn = predictor.sketch.draw() if predictor.sketch else examples_from_anchors(predictor)
        return cls(predictor, Examples.given(*drawn))

    @classmethod
    def from_run(cls, run: Record) -> Handover:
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
    """What people have labelled, and the newest items that runs have accepted. The first keep a
    class what it was meant to be, and the others show where it has got to."""
    state = run.whole_state
    source = replace(state.source, labels=run.class_numbers[state.source.labels])
    rows = run.readable[state.target_rows]
    labels, is_given = run.labelled.numbers[rows], np.isin(rows, list(run.said.answers))
    target = Examples.given(state.target_vectors, labels, source.domains.max() + 1)
    accepted = ~run.labelled.rejected[rows] & (is_given | (not run.facts["failures"]))
    every = source + replace(target, is_given=is_given).take(np.flatnonzero(accepted))

    kept, points = [np.flatnonzero(every.is_given)], run.predictor.model.features(every.vectors)
    order = np.lexsort((np.random.default_rng(0).random(len(every)), -every.domains))
    for label in np.unique(every.labels):
        members = order[every.labels[order] == label]
        given = members[every.is_given[members]]
        recent = members[~every.is_given[members]][: max(_RECENT, len(given))]
        # Otherwise they would add little but their mistakes, which then attract more of the kind.
        if len(given) < _WELL_KNOWN or _has_moved(points[given], points[recent]):
            kept.append(recent)
    return every.take(np.sort(np.concatenate(kept))).bounded()


def _has_moved(before: Array, now: Array) -> bool:
    """Whether the means lie further apart than chance explains, twice over."""
    if not len(now):
        return False
    by_chance = before.var(axis=0).sum() * (1 / len(before) + 1 / len(now))
    return bool(np.sum((now.mean(axis=0) - before.mean(axis=0)) ** 2) > 2 * by_chance)


def _carried_groups(run: Record) -> EarlierGroups:
    """This run's groups, and the latest of those that it has neither met again nor named."""
    state, earlier = run.whole_state, run.state.earlier_groups
    rows = run.readable[state.target_rows]
    groups = run.groups[rows]
    done = [*np.unique(groups), *findings.named_groups(state, run.said, run.labelled)]
    members = _some_members(groups, groups > 0, _MEMBERS)
    waiting = _some_members(earlier.numbers, ~np.isin(earlier.numbers, done), _WAITING_MEMBERS)
    chances = run.labelled.confidence[rows[members]] * (not run.facts["failures"])
    assert state.groups is not None
    return EarlierGroups(
        stacked([state.target_vectors[members], earlier.vectors[waiting]]),
        np.append(groups[members], earlier.numbers[waiting]),
        np.append(chances, np.zeros(len(waiting))),
        max(earlier.last, int(state.groups.max(initial=0))),
    )


def _some_members(numbers: Array, is_wanted: Array, each: int) -> Array:
    """Rows: at most `each` of a group, and of too many groups the first."""
    rows = np.flatnonzero(is_wanted)
    _, firsts, sizes = np.unique(numbers[rows], return_index=True, return_counts=True)
    groups = numbers[rows[np.sort(firsts)[: _ALL_MEMBERS // _WAITING_MEMBERS]]]
    rows = rows[np.isin(numbers[rows], groups)]
    count = min(np.minimum(sizes, each).sum(), _ALL_MEMBERS)
    some: Array = rows[balanced_rows(numbers[rows], count)]
    return some
