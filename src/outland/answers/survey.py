"""All that questions and answers need of a fit, so that source and target can be put away."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from outland.anonymity import FEWEST
from outland.answers import later, sample
from outland.answers.belief import REJECTED, Belief
from outland.answers.likeness import Likeness
from outland.answers.questions import choose
from outland.arrays import Array
from outland.data.items import take_rows
from outland.geometry import distinct_rows, evenly
from outland.methods.base import Fit
from outland.model import Model, transform
from outland.model.scores import chance_of_new
from outland.model.step import Step

_MOST_REMOTE = 1000


@dataclass(frozen=True)
class Survey:
    """Fields hold only arrays, plain numbers and tuples of steps. It holds target items, so it
    belongs to a run and never to a model.

    Answers map target rows to class numbers or `REJECTED`. The numbers after the fit's classes,
    without gaps, are classes that the user has named.
    """

    # The fit.
    scaling: tuple[Step, ...]
    trunk: tuple[Step, ...]
    classes: tuple[Step, ...]
    unknown: tuple[Step, ...]
    guard: tuple[Step, ...]
    probabilities: Array  # (N, K)
    unknown_scores: Array  # (N,)
    shares: Array  # the unknown share and the two ends of its interval, as far as it gave them
    lean: float
    # A sample of distinct target items.
    rows: Array  # (n,)
    space: tuple[Step, ...]  # from the model's features to `points`
    points: Array  # (n, D) unit vectors
    nearest: Array  # (N,) the sampled item that stands for each row
    remote: Array  # sampled items that the guard rejects
    remote_vectors: Array  # as the guard sees them
    fewest: int

    @classmethod
    def of(
        cls,
        fit: Fit,
        source: Array,
        labels: Array,
        target: Array,
        include: Array,
        fewest: int = FEWEST,
    ) -> "Survey":
        """`fit.model` includes its scaling. `include` names target rows to keep in the sample."""
        model, probabilities, unknown = fit.model, fit.target_probabilities, fit.target_unknown
        assert probabilities is not None and unknown is not None
        drawn = sample.draw_rows(len(unknown), include)
        scaled = transform(model.scaling, take_rows(target, drawn))
        distinct, originals = distinct_rows(scaled)
        rows, scaled = drawn[distinct], scaled[distinct]
        features = transform(model.trunk, scaled)
        space = sample.space_of(features) if len(rows) else ()
        points = transform(space, features)

        nearest = np.full(len(unknown), -1, dtype=np.int32)
        nearest[rows] = np.arange(len(rows))
        nearest[drawn] = nearest[drawn[originals]]
        others = np.flatnonzero(nearest < 0)
        given = np.where(unknown > 0.5, REJECTED, probabilities.argmax(axis=1))
        nearest[others] = sample.nearest_items(model, space, target, given, others, rows, points)

        remote = np.flatnonzero(transform(model.guard, scaled) if model.guard else [])
        remote = remote[evenly(len(remote), _MOST_REMOTE)]
        shares = [] if fit.unknown_share is None else [fit.unknown_share]
        return cls(
            scaling=tuple(model.scaling),
            trunk=tuple(model.trunk),
            classes=tuple(model.classes),
            unknown=tuple(model.unknown),
            guard=tuple(model.guard),
            probabilities=probabilities,
            unknown_scores=unknown,
            shares=np.array([*shares, *(fit.unknown_share_interval or ())], dtype=np.float64),
            lean=float(fit.lean),
            rows=rows,
            space=space,
            points=points,
            nearest=nearest,
            remote=remote,
            remote_vectors=scaled[remote],
            fewest=fewest,
        )

    def questions(
        self, answers: Mapping[int, int], count: int, skipped: Collection[int] = ()
    ) -> Array:
        """Rows, best first. There are fewer than `count` only if no more can be asked."""
        return self._round(answers, count, skipped)[0]

    def doubt(self, answers: Mapping[int, int]) -> float:
        """The share of the target whose label another ten answers are expected to change."""
        return self._round(answers, 10, ())[1]

    def answered(self, answers: Mapping[int, int]) -> Fit:
        """The fit as all these answers leave it, whatever their order."""
        model = Model(self.trunk, self.classes, self.unknown, self.scaling, self.guard)
        if not answers:
            share, *interval = self.shares.tolist() or [None]
            return Fit(
                *(model, self.probabilities.copy(), self.unknown_scores.copy(), share),
                unknown_share_interval=tuple(interval) or None,
                lean=self.lean,
            )
        rows, given = _as_arrays(answers)
        belief = self._belief(answers)
        new = ndtr(belief.new.levels)
        chances = np.column_stack(
            [(1 - new)[:, None] * belief.classes, new[:, None] * belief.names]
        )
        probabilities = chances[:, :-1] + 1e-9
        probabilities = (probabilities / probabilities.sum(axis=1, keepdims=True))[self.nearest]
        new = chances[self.nearest, -1]
        is_class = given != REJECTED
        new[rows] = ~is_class
        probabilities[rows[is_class]] = np.eye(probabilities.shape[1])[given[is_class]]
        share = float(new.mean())
        lean = self.lean
        unknown = chance_of_new(new, -lean)

        before = _joint(self.probabilities[self.rows], self.unknown_scores[self.rows])
        after = _joint(probabilities[self.rows], unknown[self.rows])
        model = later.amended(model, self.space, self.points, before, after, self.fewest)
        kept = after[self.remote, -1] <= 0.5
        labels = after[self.remote[kept], :-1].argmax(axis=1)
        model = later.admitting(model, self.remote_vectors[kept], labels, self.fewest)
        interval = max(share - 0.05, 0), min(share + 0.05, 1)
        return Fit(model, probabilities, unknown, share, unknown_share_interval=interval, lean=lean)

    @cached_property
    def _likeness(self) -> Likeness:
        return Likeness.of(self.points, self.probabilities[self.rows].argmax(axis=1))

    def _belief(self, answers: Mapping[int, int]) -> Belief:
        rows, given = _as_arrays(answers)
        new = chance_of_new(self.unknown_scores[self.rows], self.lean)
        classes = self.probabilities[self.rows]
        return Belief.of(new, classes, self._likeness, self.nearest[rows], given)

    def _round(
        self, answers: Mapping[int, int], count: int, skipped: Collection[int]
    ) -> tuple[Array, float]:
        allowed = np.flatnonzero(~np.isin(self.rows, [*answers, *skipped]))
        if not len(allowed):
            return allowed, 0.0
        weights = np.bincount(self.nearest)
        chosen, doubt = choose(self._belief(answers), self._likeness, weights, allowed, count)
        return self.rows[chosen], doubt


def _as_arrays(answers: Mapping[int, int]) -> tuple[Array, Array]:
    rows, given = np.array(sorted(answers.items()), dtype=np.int64).reshape(-1, 2).T
    return rows, given


def _joint(probabilities: Array, unknown: Array) -> Array:
    return np.column_stack([probabilities * (1 - unknown[:, None]), unknown])
