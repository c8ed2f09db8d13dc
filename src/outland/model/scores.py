"""Steps that reduce each row to one score, (N, D) to (N, 1), and that calibrate scores."""

import math
from dataclasses import dataclass

from outland.arrays import Array
from outland.model.layers import squared_distances
from outland.model.step import Namespace, Step, Values


def chance_of_new(unknown_score: Values, lean: float) -> Values:
    """An unknown score's log odds lie `lean` above those of the item being new, so that a cut at
    0.5 finds rare new items too."""
    return unknown_score / (unknown_score + (1.0 - unknown_score) * math.exp(lean))


@dataclass(frozen=True, eq=False)
class Maximum(Step):
    def apply(self, xp: Namespace, x: Values) -> Values:
        return xp.max(x, axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class LastMargin(Step):
    """How far the last column lies above the best of the others."""

    def apply(self, xp: Namespace, x: Values) -> Values:
        return x[:, -1:] - xp.max(x[:, :-1], axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class LogEntropy(Step):
    """ln H of the softmax of logits."""

    def apply(self, xp: Namespace, x: Values) -> Values:
        # A confident item's entropy is below the resolution of float32 near 1.
        z = xp.astype(x - xp.max(x, axis=1, keepdims=True), xp.float64)
        odds = xp.exp(z)
        total = xp.sum(odds, axis=1, keepdims=True)
        entropy = xp.log(total) - xp.sum(z * odds, axis=1, keepdims=True) / total
        return xp.astype(xp.log(entropy + 1e-30), xp.float32)


@dataclass(frozen=True, eq=False)
class LengthShare(Step):
    """‖a‖ / (‖a‖ + ‖b‖), where a is the first `split` columns and b the rest."""

    split: int

    def apply(self, xp: Namespace, x: Values) -> Values:
        squares = x * x
        first = xp.sqrt(xp.sum(squares[:, : self.split], axis=1, keepdims=True))
        rest = xp.sqrt(xp.sum(squares[:, self.split :], axis=1, keepdims=True))
        return first / (first + rest + 1e-12)


@dataclass(frozen=True, eq=False)
class Remoteness(Step):
    """0 within `reach` of any of the points; beyond it, from 0.5 towards 1."""

    points: Array  # (M, D)
    reach: float

    def apply(self, xp: Namespace, x: Values) -> Values:
        nearest = xp.min(squared_distances(xp, x, self.points), axis=1, keepdims=True)
        ratio = xp.sqrt(nearest) / self.reach
        return xp.where(ratio > 1.0, 1.0 - 0.5 / xp.clip(ratio, min=1.0), 0.0 * ratio)


@dataclass(frozen=True, eq=False)
class Sigmoid(Step):
    def apply(self, xp: Namespace, x: Values) -> Values:
        return 1.0 / (1.0 + xp.exp(xp.clip(-x, max=80.0)))


@dataclass(frozen=True, eq=False)
class UnknownBelow(Step):
    """Turn a known-ness in [0, 1] into an unknown score: 0 to 1, `cut` to 0.5 and 1 to 0."""

    cut: float

    def apply(self, xp: Namespace, x: Values) -> Values:
        below = 1.0 - 0.5 * x / self.cut
        above = 0.5 * (1.0 - x) / (1.0 - self.cut)
        return xp.where(x < self.cut, below, above)


@dataclass(frozen=True, eq=False)
class GevCdf(Step):
    """exp(−t), with t = (1 + ξ(x − μ)/σ)^(−1/ξ), or exp(−(x − μ)/σ) when ξ = 0."""

    location: float  # μ
    scale: float  # σ
    shape: float  # ξ

    def apply(self, xp: Namespace, x: Values) -> Values:
        z = (xp.astype(x, xp.float64) - self.location) / self.scale
        if abs(self.shape) > 1e-9:
            # The floor sends values outside the support to 0 for ξ > 0 and to 1 for ξ < 0.
            z = xp.log(xp.clip(1.0 + self.shape * z, min=1e-300)) / self.shape
        return xp.astype(xp.exp(-xp.exp(xp.clip(-z, max=80.0))), xp.float32)


@dataclass(frozen=True, eq=False)
class WeibullCdf(Step):
    """1 − exp(−((x − start)/scale)^shape), with one law per column."""

    start: Array
    scale: Array
    shape: Array

    def apply(self, xp: Namespace, x: Values) -> Values:
        ratio = xp.clip((x - xp.asarray(self.start)) / xp.asarray(self.scale), min=1e-30)
        return 1.0 - xp.exp(-xp.exp(xp.clip(xp.asarray(self.shape) * xp.log(ratio), max=80.0)))
