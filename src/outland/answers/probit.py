"""Answers of yes or no, given chances that err together.

Each item has a normal variable of variance 1, which is positive where the truth is yes. Its mean,
the item's *level*, comes from the chance that the fit states. The variables are correlated, so an
answer moves the items like it. Expectation propagation (Minka, 2001) stands a normal observation
in for each answer.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from outland.arrays import Array

SURE = 1e-3  # no fit is trusted to be wrong less often
_SLIPS = 0.03  # the share of answers that is taken to be wrong
# Fits are sure and wrong about whole clusters more often than normal tails allow. So levels are
# divided by this while answers are weighed, and multiplied by it afterwards.
TEMPER = 1.5
_TURNS, _STEP = 10, 0.6


def level_of(chances: Array) -> Array:
    levels: Array = ndtri(SURE + (1 - 2 * SURE) * chances)
    return levels


def bell(levels: Array) -> Array:
    density: Array = np.exp(-np.minimum(levels**2, 60) / 2) / (2 * np.pi) ** 0.5
    return density


def settled_share(levels: Array) -> Array:
    """Of an item's variance, what its own answer is expected to remove."""
    levels = levels / TEMPER
    share: Array = bell(levels) ** 2 / (ndtr(levels) * ndtr(-levels) + _SLIPS)
    return share


@dataclass(frozen=True)
class Evidence:
    """What answers do to each item."""

    moves: Array  # (n,)
    spreads: Array  # (n,) the standard deviations that are left
    explained: Array  # (n, answers); times its transpose, the covariance that was removed

    @classmethod
    def of(cls, levels: Array, links: Array, items: Array, is_yes: Array) -> Evidence:
        """`links` (n, answers) are the correlations of all items with the answered `items`."""
        among = links[items].astype(np.float64)
        np.fill_diagonal(among, 1)
        signs, start = np.where(is_yes, 1.0, -1.0), levels[items] / TEMPER
        # Each answer's observation, as a precision and as its value times that precision.
        precisions, pulls = np.full(len(items), 1e-3), np.zeros(len(items))
        for _ in range(_TURNS):
            inverse = np.linalg.inv(among + np.diag(1 / precisions))
            # The belief about each answered item from all answers but its own.
            means = (pulls / precisions) - inverse @ (pulls / precisions) / inverse.diagonal()
            variances = np.maximum(1 / inverse.diagonal() - 1 / precisions, 1e-3)
            precision, pull = _observation(start, means, variances, signs)
            precisions += _STEP * (precision - precisions)
            pulls += _STEP * (pull - pulls)
        root = np.linalg.inv(np.linalg.cholesky(among + np.diag(1 / precisions)))
        explained = links @ root.T.astype(np.float32)
        moves = TEMPER * explained @ (root @ (pulls / precisions)).astype(np.float32)
        variances = np.maximum(1 - np.einsum("ij,ij->i", explained, explained), 1e-3)
        return cls(moves, np.sqrt(variances), explained)

    def applied(self, levels: Array, items: Array | slice = slice(None)) -> Array:
        """The new levels of rows that lie where the `items` do."""
        moved: Array = (levels + self.moves[items]) / self.spreads[items]
        return moved

    def remaining(self, links: Array, items: Array) -> Array:
        """What is left of the correlations `links` between all items and the `items`."""
        left: Array = links - self.explained @ self.explained[items].T
        left /= self.spreads[:, None] * self.spreads[items]
        left[items, np.arange(len(items))] = 1
        return left


def _observation(start: Array, means: Array, variances: Array, signs: Array) -> tuple[Array, Array]:
    """The normal observation that moves an item's mean and variance as its answer does."""
    spreads = np.sqrt(variances)
    agreement = signs * (start + means) / spreads
    ratio = (1 - 2 * _SLIPS) * bell(agreement) / (_SLIPS + (1 - 2 * _SLIPS) * ndtr(agreement))
    # An answer that may be a slip would add variance, which no observation can.
    shrinkage = np.clip(ratio * (ratio + agreement), 1e-2, 0.99)
    precisions = shrinkage / (1 - shrinkage) / variances
    moved = means + signs * spreads * ratio
    return precisions, moved * (precisions + 1 / variances) - means / variances
