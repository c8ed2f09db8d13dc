"""Steps that treat some columns otherwise than the rest, and that mend gaps. A gap is NaN."""

from collections.abc import Sequence
from dataclasses import dataclass

from outland.arrays import Array
from outland.model.step import Namespace, Step, Values, run_steps


@dataclass(frozen=True, eq=False)
class Take(Step):
    columns: Array

    def apply(self, xp: Namespace, x: Values) -> Values:
        return xp.take(x, xp.asarray(self.columns), axis=1)


@dataclass(frozen=True, eq=False)
class Join(Step):
    """The results of several chains, side by side."""

    chains: Sequence[Sequence[Step]]

    def apply(self, xp: Namespace, x: Values) -> Values:
        return xp.concat([run_steps(chain, x) for chain in self.chains], axis=1)


@dataclass(frozen=True, eq=False)
class Outside(Step):
    """1 where a value lies outside its column's bounds, else 0."""

    low: Array
    high: Array

    def apply(self, xp: Namespace, x: Values) -> Values:
        return xp.astype((x < xp.asarray(self.low)) | (x > xp.asarray(self.high)), xp.float32)


@dataclass(frozen=True, eq=False)
class CodesToGaps(Step):
    """A code such as −999 stands for a gap where it lies outside its column's bounds."""

    codes: Array  # sorted
    low: Array
    high: Array

    def apply(self, xp: Namespace, x: Values) -> Values:
        is_outside = (x < xp.asarray(self.low)) | (x > xp.asarray(self.high))
        is_code = x == float(self.codes[0])
        for code in self.codes[1:].tolist():
            is_code = is_code | (x == code)
        return xp.where(is_outside & is_code, x * float("nan"), x)


@dataclass(frozen=True, eq=False)
class IsGap(Step):
    def apply(self, xp: Namespace, x: Values) -> Values:
        return xp.astype(xp.isnan(x), xp.float32)


@dataclass(frozen=True, eq=False)
class Fill(Step):
    values: Array  # (D,)

    def apply(self, xp: Namespace, x: Values) -> Values:
        return xp.where(xp.isnan(x), xp.asarray(self.values), x)


@dataclass(frozen=True, eq=False)
class Impute(Step):
    """Fill a row's gaps from the points that agree with the rest of it."""

    points: Array  # (M, D)
    variance: float  # of an item's entries around its point's

    def apply(self, xp: Namespace, x: Values) -> Values:
        is_gap, points = xp.isnan(x), xp.asarray(self.points)
        seen = xp.where(is_gap, xp.zeros_like(x), x)
        lengths = xp.astype(~is_gap, xp.float32) @ xp.asarray(self.points.T**2)
        fits = (seen @ xp.asarray(self.points.T) - 0.5 * lengths) / self.variance
        weights = xp.exp(xp.clip(fits - xp.max(fits, axis=1, keepdims=True), min=-40.0))
        return xp.where(is_gap, weights @ points / xp.sum(weights, axis=1, keepdims=True), x)
