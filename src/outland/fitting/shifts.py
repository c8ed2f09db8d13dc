"""Brings several sources, or several months, to one place."""

import numpy as np

from outland.arrays import Array
from outland.geometry import TINY, cluster_sums

_OWN_MOVE = 0.1  # classes also move on their own, so beyond ten or twenty items size counts little


def without_shifts(vectors: Array, labels: Array, domains: Array) -> Array:
    """Each domain moves as a whole towards the later ones, as far as the classes that they share
    show. What differs from class to class stays, as it shows how a class can vary."""
    numbers = np.unique(domains)[::-1]
    if len(numbers) == 1:
        return vectors
    moved, n_classes = vectors.copy(), labels.max() + 1
    for number in numbers[1:]:
        own, later = domains == number, domains > number
        (means, sizes, spread), (places, counts, _) = (
            _classes(moved[rows], labels[rows], n_classes) for rows in (own, later)
        )
        shared = (sizes > 0) & (counts > 0)
        if shared.any():
            errors = 1 / sizes[shared] + 1 / counts[shared]
            weights = 1 / (errors + _OWN_MOVE)
            weights /= weights.sum()
            shift = weights @ (places - means)[shared]
            # Means of few items differ by chance, and that part is no shift.
            by_chance = spread * float(weights**2 @ errors)
            square = max(float(shift @ shift), TINY)
            moved[own] += shift * max(0.0, 1 - by_chance / square)
    return moved


def _classes(vectors: Array, labels: Array, n_classes: int) -> tuple[Array, Array, float]:
    """Their means and sizes, and an item's mean squared distance from its class's mean."""
    sizes = np.bincount(labels, minlength=n_classes)
    means = cluster_sums(vectors, labels, n_classes) / np.maximum(sizes, 1)[:, None]
    freedom = max(len(labels) - int(np.count_nonzero(sizes)), 1)
    return means, sizes, float(np.sum((vectors - means[labels]) ** 2) / freedom)
