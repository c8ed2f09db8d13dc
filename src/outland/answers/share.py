"""What the answers say of the target as a whole: where to cut, and how much of it is unknown."""

import numpy as np
from scipy.special import ndtr

from outland.answers.belief import Belief
from outland.answers.likeness import Likeness
from outland.answers.probit import TEMPER, bell
from outland.arrays import Array

_LEAST_LEAN, _MOST_LEAN = -1.0, 4.0
_HALF_WAY = 3  # answers; so that a stray correction hardly moves the cut
_PROBES = 400
_DEVIATIONS = 1.645 * TEMPER  # for an interval of 90%


def leaning(before: float, share: float, n_items: int, n_answers: int, any_new: float) -> float:
    """HOS weighs the new items as much as the known ones, however few they are. But there may be
    none, so the cut looks for them only with the chance `any_new` that an answer showed one."""
    balanced = np.log((n_items * (1 - share) + 1) / (n_items * share + 1))
    keen, wary = np.clip(balanced, _LEAST_LEAN, [_MOST_LEAN, before])
    wanted = any_new * keen + (1 - any_new) * wary
    return before + float(wanted - before) * n_answers / (n_answers + _HALF_WAY)


def margins(belief: Belief, likeness: Likeness, weights: Array) -> tuple[float, float]:
    """How much fewer and how much more of the `weights` may be unknown than is expected.

    All items are moved at once, each as far as its error goes with the error of the total.
    """
    weights = weights * belief.names[:, -1]
    slopes = weights * bell(belief.levels) + 1e-30
    turns = (np.arange(_PROBES) + 0.5) / _PROBES * slopes.sum()
    probes = np.searchsorted(np.cumsum(slopes, dtype=np.float64), turns)
    items, counts = np.unique(probes, return_counts=True)
    links = belief.novelty.remaining(likeness.in_novelty(items, likeness.nearness(items)), items)
    links = links @ (counts / _PROBES).astype(np.float32)
    loadings = np.clip(links / np.sqrt(max(links[probes].mean(), 1e-6)), -0.99, 0.99)
    low, high = (
        weights @ ndtr((belief.levels + deviations * loadings) / np.sqrt(1 - loadings**2))
        for deviations in (-_DEVIATIONS, _DEVIATIONS)
    )
    expected = weights @ ndtr(belief.levels)
    return max(float(expected - low), 0), max(float(high - expected), 0)
