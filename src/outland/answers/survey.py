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
from outland.answers.probit import level_of
from outland.answers.questions import choose
from outland.answers.share import leaning, margins
from outland.arrays import Array, blocks
from outland.data.items import take_rows
from outland.geometry import distinct_rows, evenly
from outland.methods.base import Fit
from outland.model import Model, transform
from outland.model.scores import chance_of_new
from outland.model.step import Step

_MOST_REMOTE = 1000
_UNCALIBRATED = 0.6  # scores that are no chances tend to be too sure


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
    ) -> Survey:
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
        belief, new, lean = self._weigh(answers)
        probabilities, unknown = self._scores(belief, new, lean, answers)
        is_unknown = new * belief.names[self.nearest, -1]
        is_unknown[list(answers)] = unknown[list(answers)]
        # As before any answer, scores that are no chances are counted rather than added up.
        share = float(np.mean(is_unknown if self._gives_chances else is_unknown > 0.5, dtype=float))
        below, above = margins(belief, self._likeness, self._weights(answers))
        low, high = np.clip(
            [np.floor(100 * (share - below)), np.ceil(100 * (share + above))], 0, 100
        )

        before = _joint(self.probabilities[self.rows], self.unknown_scores[self.rows])
        after = _joint(probabilities[self.rows], unknown[self.rows])
        model = later.amended(model, self.space, self.points, before, after, self.fewest)
        kept = after[self.remote, -1] <= 0.5
        labels = after[self.remote[kept], :-1].argmax(axis=1)
        model = later.admitting(model, self.remote_vectors[kept], labels, self.fewest)
        interval = float(low / 100), float(high / 100)
        return Fit(model, probabilities, unknown, share, unknown_share_interval=interval, lean=lean)

    @property
    def _gives_chances(self) -> bool:
        """A method that states an interval vouches for its scores."""
        return len(self.shares) > 1

    @cached_property
    def _likeness(self) -> Likeness:
        return Likeness.of(self.points, self.probabilities[self.rows])

    @cached_property
    def _levels(self) -> Array:
        """Of each row being new, before any answer."""
        levels = level_of(chance_of_new(self.unknown_scores, self.lean))
        return levels if self._gives_chances else _UNCALIBRATED * levels

    def _weights(self, answers: Mapping[int, int]) -> Array:
        """The share of the target that each sampled item stands for, less what is answered."""
        counts = np.bincount(np.delete(self.nearest, list(answers)), minlength=len(self.rows))
        return counts / len(self.nearest)

    def _weigh(self, answers: Mapping[int, int]) -> tuple[Belief, Array, float]:
        """The belief, each row's chance of being new to the source, and the lean."""
        rows, given = _as_arrays(answers)
        # By content, so that the order of the rows cannot matter.
        order = np.lexsort((given, self.nearest[rows]))
        levels, classes = self._levels[self.rows], self.probabilities[self.rows]
        belief = Belief.of(levels, classes, self._likeness, self.nearest[rows[order]], given[order])
        new = ndtr(belief.novelty.applied(self._levels, self.nearest))
        is_new = (given == REJECTED) | (given >= classes.shape[1])
        any_new = 1 - np.prod(1 - new[rows[is_new]])  # a lone answer may be a slip
        new[rows] = is_new
        return belief, new, leaning(self.lean, new.mean(), len(new), len(rows), any_new)

    def _scores(
        self, belief: Belief, new: Array, lean: float, answers: Mapping[int, int]
    ) -> tuple[Array, Array]:
        """Every row keeps its own scores, and moves as the sampled item that stands for it."""
        moves = belief.classes - self.probabilities[self.rows]
        n_classes = moves.shape[1] + belief.names.shape[1] - 1
        probabilities = np.empty((len(new), n_classes), dtype=np.float32)
        unknown = np.empty(len(new), dtype=np.float32)
        for part in blocks(len(new)):
            items = self.nearest[part]
            classes = _in_proportion(np.maximum(self.probabilities[part] + moves[items], 0))
            names, chance = belief.names[items], np.minimum(new[part, None], 1 - 1e-6)
            table = np.hstack([(1 - chance) * classes, chance * names[:, :-1]])
            probabilities[part] = _in_proportion(table)
            # The lean favours new items over known ones, but not unknown ones over named ones.
            unknown[part] = chance_of_new(new[part], -lean) * names[:, -1]
        rows, given = _as_arrays(answers)
        unknown[rows] = given == REJECTED
        rows, given = rows[given != REJECTED], given[given != REJECTED]
        probabilities[rows] = given[:, None] == np.arange(n_classes)
        return probabilities, unknown

    def _round(
        self, answers: Mapping[int, int], count: int, skipped: Collection[int]
    ) -> tuple[Array, float]:
        allowed = np.flatnonzero(~np.isin(self.rows, [*answers, *skipped]))
        if not len(allowed):
            return allowed, 0.0
        belief, _, lean = self._weigh(answers)
        chosen, doubt = choose(belief, self._likeness, lean, self._weights(answers), allowed, count)
        return self.rows[chosen], doubt


def _as_arrays(answers: Mapping[int, int]) -> tuple[Array, Array]:
    rows, given = np.array(sorted(answers.items()), dtype=np.int64).reshape(-1, 2).T
    return rows, given


def _in_proportion(chances: Array) -> Array:
    shares: Array = (chances + 1e-12) / np.sum(chances + 1e-12, axis=1, keepdims=True)
    return shares


def _joint(probabilities: Array, unknown: Array) -> Array:
    return np.column_stack([probabilities * (1 - unknown[:, None]), unknown])
