"""The error bounds that an audit gives: for the audited labels, and for the run's model."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from outland.arrays import Array, sample_rows
from outland.data.items import take_rows
from outland.data.labels import UNKNOWN
from outland.encoders.base import Encoded
from outland.error_bound import ErrorBound, error_bound
from outland.errors import InputError, warn
from outland.record import Record
from outland.store.predictions_file import PredictionRows

_SAMPLE = 20_000  # items that show how the model's confidence is spread


def bound_for_predict(
    run: Record, truth: Mapping[int, str], mended: Array, max_error: float
) -> ErrorBound | None:
    """`predict` judges each item alone, and its confidence is not that of the fit. So the audited
    items, whose rows `truth` labels, are judged again in that way."""
    try:
        vectors = run.target_vectors.values
    except InputError as error:
        warn(f"There is no confidence for predict. {error}")
        return None

    def judged(positions: Array) -> PredictionRows:
        some, predictor = Encoded(take_rows(vectors, positions)), run.predictor
        labelled = predictor.decide(some, *predictor.model.judge(some.values))
        return PredictionRows.of(range(len(some)), labelled)

    rows = [row for row in sorted(truth) if row not in run.unreadable]
    audited, everyone = judged(run.positions(rows)), judged(sample_rows(len(run.readable), _SAMPLE))
    wrong = are_wrong([truth[row] for row in rows], audited.labels, run)
    mistakes = np.append(audited.confidence[wrong], mended)
    bound = error_bound(everyone.confidence, audited.confidence, mistakes, max_error)
    return replace(bound, covered=round(bound.covered * len(run.readable) / len(everyone.items)))


def are_wrong(truth: list[str], labels: list[str], run: Record) -> Array:
    """An item that is just said to be unknown may have any of the names that answers brought."""
    classes, named = set(run.summary["classes"]), set(run.summary.get("named", ()))
    wrong = [
        label != (truly if truly in classes else UNKNOWN)
        and not (truly == UNKNOWN and label in named)
        for truly, label in zip(truth, labels, strict=True)
    ]
    return np.array(wrong, dtype=bool)


def mended_mistakes(run: Record, audit: list[int]) -> Array:
    """The first confidence of audited items that an answer has put right. Correcting the audit's
    mistakes must not make the rest of the target look flawless."""
    rows = [row for row in audit if row in run.said.answers] if run.has_state else []
    if not rows:
        return np.zeros(0)
    first = run.first_labelled
    is_mended = run.class_numbers[first.numbers[rows]] != run.labelled.numbers[rows]
    is_named = first.rejected[rows] & np.isin(
        [run.said.answers[r] for r in rows], run.said.new_names
    )
    confidence: Array = first.confidence[rows][is_mended & ~is_named].astype(float).round(4)
    return confidence
