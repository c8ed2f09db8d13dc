"""What is believed about each sampled item, once some have been answered.

Three things are asked of an item: whether it is new to the source; if not, which class it has; and
if so, which of the user's names it has, if any.
"""

from dataclasses import dataclass

import numpy as np

from outland.answers.choices import corrected, first_names
from outland.answers.likeness import Likeness
from outland.answers.probit import Evidence
from outland.arrays import Array, balanced_rows

REJECTED = -1  # the answer "unknown"

_MOST_ANSWERS = 1000  # that move other items, since the work grows with their cube


@dataclass(frozen=True)
class Belief:
    novelty: Evidence
    levels: Array  # (n,) of being new
    classes: Array  # (n, K) chances, given that the item is not new
    names: Array  # (n, named + 1) chances of each name and of none, given that it is new

    @classmethod
    def of(
        cls, levels: Array, classes: Array, likeness: Likeness, items: Array, answers: Array
    ) -> Belief:
        """From the fit's `levels` and `classes`, and the `answers` about `items`."""
        used = balanced_rows(answers, _MOST_ANSWERS)
        items, answers, n_known = items[used], answers[used], classes.shape[1]
        is_new, nearness = (answers == REJECTED) | (answers >= n_known), likeness.nearness(items)
        novelty = Evidence.of(levels, likeness.in_novelty(items, nearness), items, is_new)
        classes = corrected(classes, nearness[:, ~is_new], items[~is_new], answers[~is_new])

        n_names = max(answers.max(initial=0) + 1 - n_known, 0)
        given = np.where(answers == REJECTED, n_names, answers - n_known)
        of_new = nearness[:, is_new], items[is_new], given[is_new]
        names = corrected(first_names(*of_new, n_names), *of_new)
        return cls(novelty, novelty.applied(levels), classes, names)
