"""What is believed about each sampled item, once some have been answered.

Three things are asked of an item: whether it is new to the source; if not, which class it has; and
if so, which of the user's names it has, if any.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from outland.answers.likeness import Likeness
from outland.answers.probit import SURE, Evidence, level_of
from outland.arrays import Array, balanced_rows
from outland.geometry import evenly

REJECTED = -1  # the answer "unknown"

# Of the answers that move other items, since the work grows with their cube.
_MOST_ANSWERS, _MOST_OF_A_CLASS = 600, 100
_NAMED = 0.05  # the chance that a new item has a given name, before the answers are weighed
_RELEVANT = 0.03


@dataclass(frozen=True)
class Belief:
    novelty: Evidence
    levels: Array  # (n,) of being new
    classes: Array  # (n, K) chances, given that the item is not new
    names: Array  # (n, named + 1) chances of each name and of none, given that it is new

    @classmethod
    def of(
        cls, levels: Array, classes: Array, likeness: Likeness, items: Array, answers: Array
    ) -> "Belief":
        """From the fit's `levels` and `classes`, and the `answers` about `items`."""
        n_known = classes.shape[1]
        is_new = (answers == REJECTED) | (answers >= n_known)
        used = balanced_rows(answers, _MOST_ANSWERS)
        novelty = Evidence.of(levels, likeness.in_novelty(items[used]), items[used], is_new[used])

        classes = _each_against_rest(classes, likeness, items[~is_new], answers[~is_new])
        n_named = max(answers.max(initial=0) + 1 - n_known, 0)
        names = np.full((len(levels), n_named), _NAMED, dtype=np.float32)
        names = _each_against_rest(names, likeness, items[is_new], answers[is_new] - n_known)
        names = np.column_stack([names, np.prod(1 - names, axis=1)])
        return cls(novelty, novelty.applied(levels), in_proportion(classes), in_proportion(names))


def _each_against_rest(chances: Array, likeness: Likeness, items: Array, answers: Array) -> Array:
    chances = chances.copy()
    for label in range(chances.shape[1]):
        yes, no = items[answers == label], items[answers != label]
        yes = yes[evenly(len(yes), _MOST_OF_A_CLASS)]
        links = likeness.in_class(yes)
        # A no says little where neither the fit nor a yes nearby suggests the class.
        relevance = chances[no, label] + links[no].max(axis=1, initial=0)
        no = no[np.argsort(-relevance)[: min(np.sum(relevance > _RELEVANT), _MOST_OF_A_CLASS)]]
        if len(used := np.append(yes, no)):
            levels, links = level_of(chances[:, label]), np.hstack([links, likeness.in_class(no)])
            evidence = Evidence.of(levels, links, used, np.arange(len(used)) < len(yes))
            chances[:, label] = np.maximum(ndtr(evidence.applied(levels)) - SURE, 0)
    return chances


def in_proportion(chances: Array) -> Array:
    shares: Array = (chances + 1e-9) / np.sum(chances + 1e-9, axis=1, keepdims=True)
    return shares
