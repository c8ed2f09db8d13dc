"""What is believed about each sampled item, once some have been answered."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from outland.answers.likeness import Likeness
from outland.answers.probit import Posterior, level_of
from outland.arrays import Array, balanced_rows

REJECTED = -1  # the answer "unknown"

_MOST_ANSWERS, _MOST_OF_A_CLASS = 600, 200  # that move other items; the work grows with the cube
_NAMED = 0.05  # the chance that a new item belongs to a given named class, before its answers


@dataclass(frozen=True)
class Belief:
    new: Posterior  # that an item is of none of the source's classes
    classes: Array  # (n, K) chances, given that it is of one of them
    names: Array  # (n, named + 1) chances of each named class and of none, given that it is new

    @classmethod
    def of(
        cls, new: Array, classes: Array, likeness: Likeness, items: Array, answers: Array
    ) -> "Belief":
        n_known = classes.shape[1]
        n_named = max(answers.max(initial=0) + 1 - n_known, 0)
        kept = balanced_rows(answers, _MOST_ANSWERS)
        items, answers = items[kept], answers[kept]
        of_novelty, of_class = likeness(items)
        is_new = (answers == REJECTED) | (answers >= n_known)
        novelty = Posterior.of(level_of(new), of_novelty, items, is_new)
        classes = _each(classes, of_class[:, ~is_new], items[~is_new], answers[~is_new])
        names = np.full((len(new), n_named), _NAMED, dtype=np.float32)
        names = _each(names, of_class[:, is_new], items[is_new], answers[is_new] - n_known)
        names = np.column_stack([names, np.prod(1 - names, axis=1)])
        return cls(novelty, _in_proportion(classes), _in_proportion(names))


def _each(chances: Array, links: Array, items: Array, answers: Array) -> Array:
    """Each class against the others."""
    chances = chances.copy()
    for label in range(chances.shape[1]):
        is_yes = answers == label
        matters = is_yes | (chances[items, label] > 0.03)
        used = np.flatnonzero(matters)
        if len(used):
            used = used[balanced_rows(is_yes[used], _MOST_OF_A_CLASS)]
            levels = level_of(chances[:, label])
            found = Posterior.of(levels, links[:, used], items[used], is_yes[used])
            chances[:, label] = ndtr(found.levels)
    return chances


def _in_proportion(chances: Array) -> Array:
    shares: Array = (chances + 1e-9) / np.sum(chances + 1e-9, axis=1, keepdims=True)
    return shares
