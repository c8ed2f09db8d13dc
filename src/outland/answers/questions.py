"""Chooses the items whose answers would settle the most."""

import numpy as np
from scipy.special import expit, ndtr, ndtri

from outland.answers.belief import Belief
from outland.answers.likeness import Likeness
from outland.answers.probit import TEMPER, bell, level_of, settled_share
from outland.arrays import Array

_CANDIDATES = 400
_CAUTION = 1.15  # items count as less settled than they are believed to be
_CLASS_STAKE = 1.5  # of a doubt about the class, beside one about being new


class _Doubt:
    """One of the things asked of an item. It is updated as questions are chosen."""

    def __init__(self, stakes: Array, links: Array, settles: Array) -> None:
        self.stakes = stakes.astype(np.float32)  # (n,) what it is worth to settle each item
        self.links = links  # (n, candidates) correlations
        self.settles = settles.astype(np.float32)  # the share of its variance that an answer takes
        self.reach = self.stakes @ links**2
        # The questions so far have taken the product of these from the links.
        self.columns, self.rows = links[:, :0], links[:0]
        self.removed = np.zeros(len(stakes))  # of each item's variance

    def gains(self) -> Array:
        # The root favours the unexplored: a fit cannot know where it is sure and wrong.
        gains: Array = np.sqrt(self.settles) * self.reach
        return gains

    def ask(self, candidate: int, item: int) -> None:
        column = self.links[:, candidate] - self.columns @ self.rows[:, candidate]
        column *= np.sqrt(self.settles[candidate])
        row, weighted = self.links[item] - self.columns[item] @ self.rows, self.stakes * column
        overlap = weighted @ self.links - weighted @ self.columns @ self.rows
        self.reach += row**2 * (weighted @ column) - 2 * row * overlap
        self.columns, self.rows = np.c_[self.columns, column], np.vstack([self.rows, row])
        self.removed += column**2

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
    # HOS counts all classes alike, so an item of a small class weighs more.
    sizes, worth = (weights * known) @ belief.classes + 1e-9, 2 * float(expit(-lean))
    rarity = worth * sizes.mean() / (sizes[best] + sizes.mean() / 5)
    near_cut = np.sqrt(bell(belief.levels / _CAUTION) * bell((belief.levels - cut) / _CAUTION))
    if_new = weights * near_cut * (1 + rarity) / (1 + worth)
    of_class = weights * _CLASS_STAKE * rarity * known**2 * bell(sureness)

    items = _candidates(if_new + of_class, allowed, max(_CANDIDATES, count))
    nearness = likeness.nearness(items)
    links = belief.novelty.remaining(likeness.in_novelty(items, nearness), items)
    novelty = _Doubt(if_new, links, settled_share(belief.levels[items]))
    links = nearness * (best[:, None] == best[items])
    classes = _Doubt(of_class, links, (settled_share(sureness) * known**2)[items])

    chosen: list[int] = []
    for _ in range(min(count, len(items))):
        gains = novelty.gains() + classes.gains()
        gains[chosen] = -np.inf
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
