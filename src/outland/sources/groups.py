"""A group of unknown items keeps its number, through answers and from one run to the next."""

from dataclasses import dataclass

import numpy as np

from outland.arrays import Array
from outland.geometry import cluster_sums
from outland.model.layers import squared_distances

_CLEARLY_NEARER = 0.6  # a match lies within this share of the distance to anything else
_FEWEST_MEMBERS = 5
_LIKELY = 0.5


@dataclass(frozen=True)
class EarlierGroups:
    """Some members of each group that earlier runs found and nobody has named."""

    vectors: Array  # as the encoder gives them
    numbers: Array
    chances: Array  # that each is new; 0 for members of groups that the last run did not have
    last: int = 0  # the highest number ever given

    def suspects(self) -> list[tuple[Array, float]]:
        """The last run's groups that are likelier new than not, each with that chance. Any other
        is judged afresh, or each false alarm would be kept for ever."""
        found = []
        for number in np.unique(self.numbers):
            rows = np.flatnonzero(self.numbers == number)
            if len(rows) >= _FEWEST_MEMBERS and (chance := self.chances[rows].mean()) > _LIKELY:
                found.append((self.vectors[rows], float(chance)))
        return found


def by_members(groups: Array, before: Array) -> dict[int, int]:
    """From a new group to the number that most of its members had. The largest gets it."""
    numbers: dict[int, int] = {}
    for group in range(1, groups.max(initial=0) + 1):
        votes = np.bincount(before[groups == group], minlength=1)
        best = int(votes.argmax())
        if best and 2 * votes[best] > votes.sum() and best not in numbers.values():
            numbers[group] = best
    return numbers


def by_place(now: tuple[Array, Array], then: tuple[Array, Array], classes: Array) -> dict[int, int]:
    """From a new group to the earlier one that lies where it does. Both are given as points and
    their numbers. `classes` are the means of the known classes."""
    groups, means, noise = _means(*now)
    numbers, earlier, earlier_noise = _means(*then)
    # A mean of few items lies further from any other than its class does.
    gaps = squared_distances(np, means, earlier) - noise[:, None] - earlier_noise
    nearest = gaps.argmin(axis=1)
    to_classes = squared_distances(np, means, classes).min(axis=1) - noise
    is_clear = gaps.min(axis=1) < _CLEARLY_NEARER**2 * to_classes
    is_mutual = gaps.argmin(axis=0)[nearest] == np.arange(len(groups))
    pairs = zip(groups[is_clear & is_mutual], numbers[nearest[is_clear & is_mutual]], strict=True)
    return {int(group): int(number) for group, number in pairs}


def _means(points: Array, numbers: Array) -> tuple[Array, Array, Array]:
    """The distinct numbers, the mean of each, and its expected squared error."""
    distinct, clusters, sizes = np.unique(numbers, return_inverse=True, return_counts=True)
    means = cluster_sums(points, clusters, len(sizes)) / sizes[:, None]
    squares = np.bincount(clusters, np.sum((points - means[clusters]) ** 2, axis=1))
    return distinct, means, squares / np.maximum(sizes * (sizes - 1), 1)
