"""Scores for open-set predictions, in percent."""

# scikit-learn has some of them, but takes 1.4 s to import.

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from outland.arrays import Array
from outland.errors import InputError


@dataclass(frozen=True)
class Scores:
    """In percent. One is None where the items do not define it, such as UNK without unknown items.

    Attributes:
        hos: The harmonic mean of `os_star` and `unk`.
        os: The mean recall over the known classes and "unknown".
        os_star: The mean recall over the known classes.
        unk: The recall of "unknown".
        all: The share of items that are labelled rightly.
        auroc: Of the unknown score.
        recall: By class, for the classes that occur.
    """

    hos: float | None
    os: float
    os_star: float | None
    unk: float | None
    all: float
    auroc: float | None
    recall: dict[Any, float]


def open_set_scores(
    truth: ArrayLike,
    predicted: ArrayLike,
    classes: Sequence[Any] | Array,
    unknown_label: Any = "unknown",
    unknown_score: ArrayLike | None = None,
) -> Scores:
    """A true label outside `classes` counts as unknown. Any other predicted label is wrong."""
    names = [*np.asarray(classes, dtype=object).tolist(), unknown_label]
    unknown = len(names) - 1
    wanted, given = _class_numbers(truth, predicted, names)
    right = wanted == given
    counts = np.bincount(wanted, minlength=len(names))
    hits = np.bincount(wanted, weights=right, minlength=len(names))
    recall = {int(k): float(100 * hits[k] / counts[k]) for k in np.flatnonzero(counts)}
    known = [value for number, value in recall.items() if number != unknown]
    os_star, unk = (float(np.mean(known)) if known else None), recall.get(unknown)
    return Scores(
        hos=None if os_star is None or unk is None else harmonic_mean(os_star, unk),
        os=float(np.mean(list(recall.values()))),
        os_star=os_star,
        unk=unk,
        all=float(100 * right.mean()),
        auroc=None if unknown_score is None else auroc(wanted == unknown, unknown_score),
        recall={names[number]: value for number, value in recall.items()},
    )


def confusion_counts(
    truth: ArrayLike,
    predicted: ArrayLike,
    classes: Sequence[Any] | Array,
    unknown_label: Any = "unknown",
) -> dict[Any, dict[Any, int]]:
    """True label to predicted label to count, without zeros. None stands for any other label."""
    names = [*np.asarray(classes, dtype=object).tolist(), unknown_label]
    wanted, given = _class_numbers(truth, predicted, names)
    counts: dict[Any, dict[Any, int]] = {}
    for (row, column), count in sorted(
        Counter(zip(wanted.tolist(), given.tolist(), strict=True)).items()
    ):
        counts.setdefault(names[row], {})[names[column] if column >= 0 else None] = count
    return counts


def _class_numbers(truth: ArrayLike, predicted: ArrayLike, names: list[Any]) -> tuple[Array, Array]:
    """The last name is the unknown label. A predicted label outside `names` becomes −1."""
    truth, predicted = np.asarray(truth, dtype=object), np.asarray(predicted, dtype=object)
    if len(truth) != len(predicted) or not len(truth):
        raise InputError(
            f"Scores need one prediction per true label, not {len(predicted)} for {len(truth)}."
        )
    index = {name: number for number, name in enumerate(names)}
    return (
        np.array([index.get(label, len(names) - 1) for label in truth]),
        np.array([index.get(label, -1) for label in predicted]),
    )


def score_intervals(
    scores: Scores, counts: Mapping[Any, int], unknown_label: Any = "unknown"
) -> dict[str, tuple[float, float]]:
    """95% intervals for scores from a random sample, which has `counts` items of each true label.

    These are Jeffreys intervals, which unlike a bootstrap stay wide for a sample without mistakes.
    A mean of recalls counts as a share of Kish's effective number of items.
    """
    rng = np.random.default_rng(0)

    def draws(percent: float, n_items: float) -> Array:
        hits = n_items * percent / 100
        return 100 * rng.beta(hits + 0.5, n_items - hits + 0.5, 20_000)

    def effective(sizes: Collection[int]) -> float:
        return len(sizes) ** 2 / sum(1 / size for size in sizes)

    known = [count for label, count in counts.items() if label != unknown_label]
    n_unknown = counts.get(unknown_label, 0)
    drawn = {
        "os": draws(scores.os, effective(counts.values())),
        "all": draws(scores.all, sum(counts.values())),
    }
    if scores.os_star is not None:
        drawn["os_star"] = draws(scores.os_star, effective(known))
    if scores.unk is not None:
        drawn["unk"] = draws(scores.unk, n_unknown)
    if scores.hos is not None:
        drawn["hos"] = 2 / (1 / drawn["os_star"] + 1 / drawn["unk"])
    if scores.auroc is not None:
        # Its variance is at most that of a share of the smaller side's items.
        drawn["auroc"] = draws(scores.auroc, min(sum(known), n_unknown))
    intervals = {}
    for name, values in drawn.items():
        low, high = np.quantile(values, [0.025, 0.975]).tolist()
        intervals[name] = min(low, getattr(scores, name)), max(high, getattr(scores, name))
    return intervals


def harmonic_mean(os_star: float, unk: float) -> float:
    return 2 * os_star * unk / (os_star + unk) if os_star + unk else 0.0


def auroc(is_unknown: ArrayLike, unknown_score: ArrayLike) -> float | None:
    """The chance that an unknown item outscores a known one. NaN scores are left out."""
    is_unknown, score = np.asarray(is_unknown, dtype=bool), np.asarray(unknown_score, dtype=float)
    scored = ~np.isnan(score)
    known, unknown = np.sort(score[scored & ~is_unknown]), score[scored & is_unknown]
    if not len(known) or not len(unknown):
        return None
    beaten = np.searchsorted(known, unknown, "left") + np.searchsorted(known, unknown, "right")
    return float(50 * beaten.mean() / len(known))


def calibration_error(confidence: ArrayLike, right: ArrayLike, bins: int = 10) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, in equal bins."""
    confidence = np.asarray(confidence, dtype=float)
    bin_of = np.minimum((confidence * bins).astype(int), bins - 1)
    gaps = np.bincount(bin_of, weights=confidence - np.asarray(right, dtype=float))
    return float(100 * np.abs(gaps).sum() / len(confidence))


def nmi(first: ArrayLike, second: ArrayLike) -> float:
    """Mutual information of two ways to group the same items, over the mean of their entropies."""

    def entropy(labels: Array) -> float:
        shares = np.unique(labels, return_counts=True)[1] / len(labels)
        return float(-(shares * np.log(shares)).sum())

    one, other = (np.unique(np.asarray(each), return_inverse=True)[1] for each in (first, second))
    apart, together = entropy(one) + entropy(other), entropy(one * len(other) + other)
    return 200 * max(apart - together, 0.0) / apart if apart else 100.0
