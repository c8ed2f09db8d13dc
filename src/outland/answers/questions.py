"""Chooses the items whose answers would settle the most."""

import numpy as np
from scipy.special import ndtr

from outland.answers.belief import Belief
from outland.answers.likeness import Likeness
from outland.answers.probit import bell
from outland.arrays import Array
from outland.geometry import evenly

_CANDIDATES = 600


def choose(
    belief: Belief, likeness: Likeness, weights: Array, allowed: Array, count: int
) -> tuple[Array, float]:
    """Sampled items, best first, and the share of labels that they are expected to change."""
    candidates = allowed[evenly(len(allowed), max(_CANDIDATES, count))]
    explained, spreads = belief.new.explained, np.sqrt(belief.new.variances)
    links = likeness(candidates)[0] - explained @ explained[candidates].T
    links /= spreads[:, None] * spreads[candidates]
    levels = np.clip(belief.new.levels, -4, 4)
    stakes = (weights * bell(levels) ** 2).astype(np.float32)
    news = (bell(levels) ** 2 / (ndtr(levels) * ndtr(-levels) + 0.02))[candidates]
    chosen: list[int] = []
    for _ in range(min(count, len(candidates))):
        gains = news * (stakes @ links**2)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        links -= np.outer(news[best] * links[:, best], links[candidates[best]])
    errors = ndtr(-abs(levels))
    return candidates[chosen], float(np.average(errors, weights=weights)) / 3
