"""A fitted model with its encoder and class names: all that later items need."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from outland.arrays import Array
from outland.data.items import Data
from outland.encoders.base import Compute, Encoded, Encoder
from outland.errors import InputError
from outland.methods.base import Fit
from outland.model import Model
from outland.model.scores import chance_of_new
from outland.sketch import Sketch

DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True)
class Predictions:
    """One row per item. An unreadable item is in `skipped`, and its numbers are NaN."""

    classes: Array
    unknown_label: Any
    probabilities: Array  # (N, K) over the known classes
    unknown_score: Array
    rejected: Array
    skipped: dict[int, str]
    lean: float = 0.0

    def __len__(self) -> int:
        return len(self.rejected)

    @property
    def closest(self) -> Array:
        """The number of the best known class, also for rejected items."""
        best: Array = self.probabilities.argmax(axis=1)
        return best

    @property
    def numbers(self) -> Array:
        """The label as a number: a class's, K for unknown, or -1 for an unreadable item."""
        numbers = np.where(self.rejected, len(self.classes), self.closest)
        numbers[list(self.skipped)] = -1
        return numbers

    @property
    def labels(self) -> Array:
        """A class or the unknown label; None for an unreadable item."""
        names = [*self.classes.tolist(), self.unknown_label]
        one_type = all(isinstance(names[0], t) == isinstance(names[-1], t) for t in (str, bool))
        table = np.array(names, dtype=None if one_type and not self.skipped else object)
        labels: Array = table[self.numbers]
        if self.skipped:
            labels[list(self.skipped)] = None
        return labels

    @property
    def confidence(self) -> Array:
        """The estimated chance that the label is right."""
        new = chance_of_new(self.unknown_score, self.lean)
        chance: Array = np.where(self.rejected, new, (1 - new) * self.probabilities.max(axis=1))
        return chance


@dataclass(frozen=True)
class Predictor:
    encoder: Encoder
    model: Model
    classes: Array
    unknown_label: Any
    threshold: float
    method: str
    unknown_share: float | None  # in the target of the fit
    parameters: Mapping[str, Any]  # what was asked for, so that the fit can be repeated
    unknown_share_interval: tuple[float, float] | None = None
    rejected_share: float | None = None  # of the target of the fit, at `threshold`
    lean: float = 0.0  # see `chance_of_new`
    sketch: Sketch | None = None  # of a model that is or was saved

    def with_fit(self, fit: Fit, classes: Array, unknown_label: Any) -> Predictor:
        assert fit.target_unknown is not None
        is_rejected = fit.target_unknown > self.threshold
        rejected_share = float(is_rejected.mean()) if len(is_rejected) else None
        share = rejected_share if fit.unknown_share is None else fit.unknown_share
        return Predictor(
            *(self.encoder, fit.model, classes, unknown_label, self.threshold, self.method),
            *(share, self.parameters, fit.unknown_share_interval, rejected_share, fit.lean),
        )

    def at(self, threshold: float | None) -> Predictor:
        return self if threshold is None else replace(self, threshold=check_threshold(threshold))

    def predict(self, data: Data, compute: Compute) -> Predictions:
        encoded = self.encoder.encode(data, compute)
        return self.decide(encoded, *self.model.judge(encoded.values))

    def decide(self, encoded: Encoded, probabilities: Array, unknown_score: Array) -> Predictions:
        """Spread the scores of the readable items over all rows, and apply the threshold."""
        unknown_score = with_gaps(unknown_score, encoded)
        return Predictions(
            self.classes,
            self.unknown_label,
            with_gaps(probabilities, encoded),
            unknown_score,
            unknown_score > self.threshold,
            encoded.skipped,
            self.lean,
        )


def with_gaps(values: Array, encoded: Encoded) -> Array:
    """Put a row of NaN where each unreadable item was."""
    if not encoded.skipped:
        return values
    full = np.full((len(values) + len(encoded.skipped), *values.shape[1:]), np.nan, np.float32)
    full[encoded.rows] = values
    return full


def check_min_confidence(min_confidence: float | None) -> None:
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise InputError(f"--min-confidence must lie between 0 and 1, not {min_confidence}.")


def check_threshold(threshold: float) -> float:
    if not 0 <= threshold <= 1:
        raise InputError(f"The threshold must lie between 0 and 1, not {threshold}.")
    return threshold
