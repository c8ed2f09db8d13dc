"""Scores a finished run against true labels, for all of its items or only some."""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from outland.data.identity import unkeyed
from outland.data.labels import UNKNOWN, respelling
from outland.data.read import ColumnChoices
from outland.error_bound import ErrorBound, check_max_error, error_bound, looks_picked
from outland.errors import InputError, warn
from outland.metrics import Scores, confusion_counts, nmi, open_set_scores, score_intervals
from outland.record import Record
from outland.runs.bounds import are_wrong, bound_for_predict, mended_mistakes
from outland.runs.truth import in_predictions, in_target, labels_by_row, read_truth
from outland.store.predictions_file import PredictionRows, read_predictions

UNREADABLE = "(unreadable)"
_MISTAKES = 10


@dataclass(frozen=True)
class Mistake:
    truth: str  # as the user gave it, also where it counts as unknown
    label: str
    count: int
    example: str  # an item


@dataclass(frozen=True)
class Evaluation(Scores):
    items: int  # all that have a prediction
    scored: int
    corrected: int  # left out, since the run was told their labels
    intervals: dict[str, tuple[float, float]] | None  # 95%, where the truth is only a sample
    group_nmi: float | None  # of the groups against the true classes of rightly rejected items
    confusion: dict[str, dict[str, int]]  # true label to predicted label to count
    mistakes: list[Mistake]  # the commonest
    error_bound: ErrorBound | None  # of the scored labels, if one was asked for
    predict_bound: ErrorBound | None  # of the labels that `predict` gives


def evaluate(
    run: Record,
    truth: Any,
    predictions: Path | None,
    columns: ColumnChoices,
    max_error: float | None = None,
) -> Evaluation:
    if max_error is not None:
        check_max_error(max_error)
    summary, classes = run.summary, run.summary["classes"]
    rows = own = run.rows
    if predictions:
        rows = read_predictions(predictions)
    of_target = rows is own or _are_of_same_items(rows, own)
    roster = run.roster if of_target else unkeyed(rows.items)
    known = read_truth(truth, run, columns, by_number=roster.is_numbered)
    found = in_target(known, run) if of_target else {}
    if not found and predictions and (known.data is not None or not of_target):
        of_target, roster = False, unkeyed(rows.items)
        found = in_predictions(known, run, roster, rows)
    elif not found and known.data is not None and not roster.keys.any():  # a run of format 1
        found = in_predictions(known, run, roster, rows)
    by_item = labels_by_row(known, found, roster)
    # The user may have sorted the predictions, or deleted some.
    labels = {r: by_item[k] for r, k in roster.rows_named(rows.items).items() if k in by_item}

    corrected = {*summary["corrected"], *summary.get("undecided", ())} if of_target else set()
    counts_now = ~rows.is_withheld & np.array([item not in corrected for item in rows.items])
    scored = [row for row in sorted(labels) if counts_now[row]]
    if not scored:
        raise InputError(
            f"Every item in {known.path} was given to the run as a correction, or left for a "
            "person; label other items."
        )
    as_in_run = cache(respelling([*classes, *summary["background"], UNKNOWN]))
    wanted = [as_in_run(labels[row]) for row in scored]
    given = [rows.labels[row] for row in scored]
    unknown_score, named = rows.unknown_score[scored], set(summary.get("named", ()))
    for k, (truly, label) in enumerate(zip(wanted, given, strict=True)):
        if truly == UNKNOWN and label in named:  # it is new, and its group has been given a name
            given[k], unknown_score[k] = UNKNOWN, np.nan
    scores = open_set_scores(wanted, given, classes, UNKNOWN, unknown_score)
    if scores.os_star is None:
        warn(f"No label in {known.path} is a class of the run, so all of them count as unknown.")
    confusion = {
        label: {UNREADABLE if name is None else name: count for name, count in row.items()}
        for label, row in confusion_counts(wanted, given, classes, UNKNOWN).items()
    }
    is_sample = len(scored) < counts_now.sum()
    counts = {label: sum(row.values()) for label, row in confusion.items()}
    bound = for_predict = None
    if max_error is not None:
        sureness = np.nan_to_num(rows.confidence)
        everyone, audited = sureness[counts_now], sureness[scored]
        if looks_picked(everyone, audited):
            raise InputError(
                f"The items of {known.path} are no random sample, as their confidence is unlike "
                "the others', so they cannot bound the error; label the run's audit.csv."
            )
        mended = mended_mistakes(run, list(by_item) if is_sample and of_target else [])
        mistakes = np.append(audited[are_wrong(wanted, given, run)], mended)
        bound = for_predict = error_bound(everyone, audited, mistakes, max_error)
        if not predictions:
            by_row = roster.rows_named([rows.items[row] for row in scored])
            audit = {row: wanted[k] for k, row in by_row.items()}
            for_predict = bound_for_predict(run, audit, mended, max_error)
    return Evaluation(
        **vars(scores),
        items=len(rows.items),
        scored=len(scored),
        corrected=sum(rows.items[row] in corrected for row in labels),
        intervals=score_intervals(scores, counts, UNKNOWN) if is_sample else None,
        group_nmi=_group_nmi(wanted, rows.groups[scored].tolist(), set(classes)),
        confusion=confusion,
        mistakes=_mistakes(wanted, given, [rows.items[row] for row in scored], set(classes)),
        error_bound=bound,
        predict_bound=for_predict,
    )


def _are_of_same_items(first: PredictionRows, second: PredictionRows) -> bool:
    """Names repeat from one input to the next, so the answers must agree far beyond chance too."""
    if first.items != second.items:
        return False
    ours, theirs = Counter(first.closest), Counter(second.closest)
    chance = sum(ours[name] * theirs[name] for name in ours) / len(first.items) ** 2
    return bool(np.mean(np.array(first.closest) == second.closest) >= (1 + chance) / 2)


def _group_nmi(wanted: list[str], groups: list[int], classes: set[str]) -> float | None:
    """A true label of just "unknown" does not say which items belong together."""
    pairs = [
        (label, group)
        for label, group in zip(wanted, groups, strict=True)
        if group and label not in classes and label.casefold() != UNKNOWN
    ]
    labels, numbers = np.array([label for label, _ in pairs]), [group for _, group in pairs]
    return nmi(labels, numbers) if len(np.unique(labels)) > 1 else None


def _mistakes(
    wanted: list[str], given: list[str], items: list[str], classes: set[str]
) -> list[Mistake]:
    counts: Counter[tuple[str, str]] = Counter()
    examples: dict[tuple[str, str], str] = {}
    for truth, label, item in zip(wanted, given, items, strict=True):
        if label != (truth if truth in classes else UNKNOWN):
            pair = truth, label or UNREADABLE
            counts[pair] += 1
            examples.setdefault(pair, item)
    return [Mistake(*pair, count, examples[pair]) for pair, count in counts.most_common(_MISTAKES)]
