"""Answers of yes or no, given chances that err together.

Each item has a normal variable of variance 1, which is positive where the truth is yes. Its mean,
the item's *level*, gives the chance that the fit states, so without answers nothing changes.
The variables are correlated, so an answer moves the items like it. Expectation propagation
(Minka, 2001) stands a normal observation in for each answer.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from outland.arrays import Array

_SLIPS = 0.02  # the share of answers taken to be wrong
_SURE = 1e-3  # no fit is trusted beyond this
_TURNS = 10


def level_of(chances: Array) -> Array:
    levels: Array = ndtri(np.clip(chances, _SURE, 1 - _SURE))
    return levels


def bell(levels: Array) -> Array:
    density: Array = np.exp(-(levels**2) / 2) / (2 * np.pi) ** 0.5
    return density


@dataclass(frozen=True)
class Posterior:
    means: Array  # (n,)
    explained: Array  # (n, answers); times its transpose, the covariance that answers removed

    @classmethod
    def of(cls, levels: Array, links: Array, items: Array, is_yes: Array) -> "Posterior":
        """`links` (n, answers) are the correlations of all items with the answered `items`."""
        if not len(items):
            return cls(levels, links)
        among = links[items].astype(np.float64)
        np.fill_diagonal(among, 1)
        signs, start = np.where(is_yes, 1.0, -1.0), levels[items]
        # Each answer's observation, as a precision and a value times that precision.
        precisions, pulls = np.full(len(items), 1e-3), np.zeros(len(items))
        for _ in range(_TURNS):
            inverse = np.linalg.inv(among + np.diag(1 / precisions))
            weights, diagonal = inverse @ (pulls / precisions), inverse.diagonal()
            variances = np.maximum(1 / diagonal - 1 / precisions, 1e-3)
            means = pulls / precisions - weights / diagonal
            wanted = _observation(start, means, variances, signs)
            precisions += 0.6 * (wanted[0] - precisions)
            pulls += 0.6 * (wanted[1] - pulls)
        root = np.linalg.inv(np.linalg.cholesky(among + np.diag(1 / precisions)))
        explained = links @ root.T.astype(np.float32)
        moves = explained @ (root @ (pulls / precisions)).astype(np.float32)
        return cls(levels + moves, explained)

    @property
    def variances(self) -> Array:
        variances: Array = np.maximum(1 - np.sum(self.explained**2, axis=1), 1e-3)
        return variances

    @property
    def levels(self) -> Array:
        levels: Array = self.means / np.sqrt(self.variances)
        return levels


def _observation(start: Array, means: Array, variances: Array, signs: Array) -> tuple[Array, Array]:
    """Given what all other answers say, the observation that moves an item as its own does."""
    spreads = np.sqrt(variances)
    agreement = signs * (start + means) / spreads
    ratio = (1 - 2 * _SLIPS) * bell(agreement) / (_SLIPS + (1 - 2 * _SLIPS) * ndtr(agreement))
    # A surprise would add variance, which no observation can.
    shrinkage = np.clip(ratio * (ratio + agreement), 1e-3, 0.99)
    precisions = shrinkage / (1 - shrinkage) / variances
    moved = means + signs * spreads * ratio
    return precisions, moved * (precisions + 1 / variances) - means / variances
