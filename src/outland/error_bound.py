"""The confidence from which labels err no more than a stated share, shown by a random audit.

Candidates are fixed from the confidences of all items, before any label is looked at. They are
tested from the strictest down, each with an exact binomial test, until one fails. In that order,
testing many costs no certainty (Angelopoulos et al. 2021, "Learn then Test").
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, smirnov

from outland.arrays import Array
from outland.errors import InputError

CERTAINTY = 0.95
_STEP = 0.02  # of the items, between candidates


@dataclass(frozen=True)
class ErrorBound:
    max_error: float
    certainty: float  # the chance, over audits, that the bound holds
    min_confidence: float | None  # None if the audit shows no such confidence
    covered: int  # items at or above it
    audited: int  # of those
    wrong: int  # of those
    needed: int  # audited items without a mistake that any bound takes


def check_max_error(max_error: float) -> None:
    if not 0 < max_error < 1:
        raise InputError(f"--max-error is a share between 0 and 1, such as 0.05, not {max_error}.")


def error_bound(everyone: Array, audited: Array, mistakes: Array, max_error: float) -> ErrorBound:
    """The arrays hold confidences: of all items, of the audited ones, and of their mistakes."""
    needed = math.ceil(math.log(1 - CERTAINTY) / math.log(1 - max_error))
    found = ErrorBound(max_error, CERTAINTY, None, 0, 0, 0, needed)
    for level in _candidates(everyone, len(audited), needed).tolist():
        covered, count, wrong = (
            int(np.sum(each >= level)) for each in (everyone, audited, mistakes)
        )
        if wrong >= count or bdtr(wrong, count, max_error) > 1 - CERTAINTY:
            break
        found = ErrorBound(max_error, CERTAINTY, level, covered, count, wrong, needed)
    return found


def _candidates(everyone: Array, n_audited: int, needed: int) -> Array:
    """The first must cover enough of the audit to pass, and in a large audit to bear a mistake."""
    least = min(needed / n_audited, 1)
    first = max(least + 2 * math.sqrt(least * (1 - least) / n_audited), min(5 * least, 0.25))
    shares = np.append(np.arange(first, 1, _STEP), 1)
    return np.unique(np.quantile(everyone, 1 - shares, method="lower"))[::-1]


def looks_picked(everyone: Array, audited: Array) -> bool:
    """Whether the audited items are surer or less sure than a random sample would ever be."""
    levels = np.unique(audited)
    gaps = [
        np.searchsorted(np.sort(everyone), levels, side) / len(everyone)
        - np.searchsorted(np.sort(audited), levels, side) / len(audited)
        for side in ("left", "right")
    ]
    return bool(smirnov(len(audited), np.abs(gaps).max()) < 1e-5)
