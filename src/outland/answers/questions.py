"""Chooses the items whose answers would settle the most."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtr, ndtri

from outland.answers.belief import Belief
from outland.answers.likeness import Likeness
from outland.answers.probit import TEMPER, bell, level_of, settled_share
from outland.arrays import Array

_CANDIDATES = 400


@dataclass
class _Doubt:
    """One of the things asked of an item. It is updated as questions are chosen."""

    stakes: Array  # (n,) what it is worth to settle each item
    links: Array  # (n, candidates) the correlations that are left
    settles: Array  # (candidates,) the share of its own variance that an answer removes
    removed: Array  # (n,) of each item's variance, by the questions so far

    def gains(self) -> Array:
        # The root favours the unexplored: a fit cannot know where it is sure and wrong.
        gains: Array = np.sqrt(self.settles) * (self.stakes @ self.links**2)
        return gains

    def ask(self, column: int, item: int) -> None:
        links = self.links[:, column].copy()
        self.removed += self.settles[column] * links**2
        self.links -= np.outer(self.settles[column] ** 0.5 * links, self.links[item])

    def flips(self, levels: Array, cut: float) -> Array:
        """The chance that the answers carry each level across the cut."""
        removed = np.clip(self.removed, 1e-6, 1)
        distances = abs(levels - cut * np.sqrt(1 - removed))
        chances: Array = ndtr(-distances / (TEMPER * np.sqrt(removed)))
        return chances


def choose(
    belief: Belief, likeness: Likeness, lean: float, weights: Array, allowed: Array, count: int
) -> tuple[Array, float]:
    """`allowed` items, best first, and the weight of the labels that they are expected to change.

    Each is the one that would remove the most variance from doubtful items, after those before it.
    """
    known, cut = ndtr(-belief.levels), float(ndtri(expit(-lean)))
    best, sureness = belief.classes.argmax(axis=1), level_of(belief.classes.max(axis=1))
    if_new = weights * np.sqrt(bell(belief.levels) * bell(belief.levels - cut))
    # HOS counts all classes alike, so an item of a small class weighs more.
    sizes = (weights * known) @ belief.classes + 1e-9
    rarity = sizes.mean() / (sizes[best] + sizes.mean() / 5)
    of_class = weights * rarity * known**2 * bell(sureness) * 2 * float(expit(-lean))

    items = _candidates(if_new + of_class, allowed, max(_CANDIDATES, count))
    links = likeness.in_class(items) * (best[:, None] == best[items])
    links[items, np.arange(len(items))] = 1

    def doubt(stakes: Array, links: Array, settles: Array) -> _Doubt:
        return _Doubt(
            stakes.astype(np.float32), links, settles[items].astype(np.float32), 0 * stakes
        )

    classes = doubt(of_class, links, settled_share(sureness) * known**2)
    links = belief.novelty.remaining(likeness.in_novelty(items), items)
    novelty = doubt(if_new, links, settled_share(belief.levels))

    chosen: list[int] = []
    for _ in range(min(count, len(items))):
        gains = novelty.gains() + classes.gains()
        gains[chosen] = -1
        chosen.append(column := int(gains.argmax()))
        novelty.ask(column, items[column])
        classes.ask(column, items[column])
    flips = novelty.flips(belief.levels, cut)
    flips += (1 - flips) * (belief.levels < cut) * classes.flips(sureness, 0)
    return items[chosen], float(weights @ flips)


def _candidates(stakes: Array, allowed: Array, count: int) -> Array:
    """A random draw that favours doubtful items."""
    odds = stakes[allowed] + 0.3 * stakes.mean() + 1e-12
    waits = np.random.default_rng(0).exponential(size=len(stakes))[allowed] / odds
    return allowed[np.argsort(waits)[:count]]
