"""Steps that judge an item by the stored items nearest to it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from outland.arrays import Array
from outland.model.step import Namespace, Step, Values, run_both, run_steps


@dataclass(frozen=True, eq=False)
class Sphere(Step):
    """Stereographic projection, (N, D) to (N, D + 1).

    Rows of length 1 keep their direction, as under normalisation. The last column keeps what
    normalisation would lose: it runs from −1 at the origin to 1 far away.
    """

    def apply(self, xp: Namespace, x: Values) -> Values:
        shrink = 2.0 / (1.0 + xp.sum(x * x, axis=1, keepdims=True))
        return xp.concat([x * shrink, 1.0 - shrink], axis=1)


@dataclass(frozen=True, eq=False)
class NearestAnchors(Step):
    """The anchors' values, averaged with weights of distance^−`sharpness`. Rows have length 1.

    The last value is an unknown score. Distance from every anchor raises it: to 0.5 at `reach`.
    """

    anchors: Array  # (M, D)
    values: Array  # (M, E)
    sharpness: float  # even
    reach: float

    def apply(self, xp: Namespace, x: Values) -> Values:
        # Half the squared distance. The floor lies well above the rounding error of float32.
        gaps = xp.clip(1.0 - x @ xp.asarray(self.anchors.T), min=1e-4)
        nearest = xp.min(gaps, axis=1, keepdims=True)
        # Denormal numbers would make the product below many times slower.
        ratios = xp.clip(nearest / gaps, min=math.exp(-80 / self.sharpness))
        weights = _power(ratios, round(self.sharpness / 2))
        mean = weights @ xp.asarray(self.values) / xp.sum(weights, axis=1, keepdims=True)
        closeness = xp.log(self.reach**2 / 2 / nearest) * (self.sharpness / 2)
        far = 1.0 / (1.0 + xp.exp(xp.clip(closeness, max=80.0)))
        return xp.concat([mean[:, :-1], xp.maximum(mean[:, -1:], far)], axis=1)


def _power(x: Values, exponent: int) -> Values:
    """By squaring, which is several times as fast as `pow`."""
    power = x
    for bit in f"{exponent:b}"[1:]:
        power = power * power
        if bit == "1":
            power *= x
    return power


@dataclass(frozen=True, eq=False)
class Amended(Step):
    """A model's own chains, overruled near the items that a person's answers have changed.

    Gives (N, E + 1): E classes, of which the model knew the first few, and the unknown score.
    An anchor's values are its E + 1 scores times its say, then 0. Its scores sum to 1.
    """

    classes: Sequence[Step]
    unknown: Sequence[Step]
    space: Sequence[Step]  # to the rows that `anchors` takes
    anchors: NearestAnchors
    placing: Array  # (K, E), which pads the model's K classes with zeros

    def apply(self, xp: Namespace, x: Values) -> Values:
        classes, unknown = run_both(self.classes, self.unknown, x)
        unknown = xp.clip(unknown, min=0.0, max=1.0 - 1e-6)
        own = xp.concat([classes @ xp.asarray(self.placing) * (1.0 - unknown), unknown], axis=1)
        found = self.anchors(run_steps(self.space, x))
        said = found[:, :-1] * (1.0 - found[:, -1:])
        return said + own * xp.clip(1.0 - xp.sum(said, axis=1, keepdims=True), min=0.0)
