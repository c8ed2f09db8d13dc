"""Which items a list holds, and in what order."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields

import numpy as np

from outland.arrays import Array
from outland.edits import in_force
from outland.errors import InputError
from outland.record import Record
from outland.report.strips import Strips
from outland.review.search import Search

_REGROUPED_AT_ONCE = 50_000  # items

ORDERS = {
    "doubt": "Least sure first",
    "sure": "Surest first",
    "new": "Most unknown first",
    "target": "In the target's order",
}


@dataclass(frozen=True)
class Query:
    """As in the page's address. An empty field asks for nothing."""

    label: str = ""
    group: str = ""
    only: str = ""  # answered, undecided, unreadable, or changed by the last round
    step: str = ""  # of the history
    rows: str = ""  # with commas between them
    find: str = ""
    by: str = ""  # "picture" looks for `find` in what pictures show
    like: str = ""  # a row
    order: str = ""

    @classmethod
    def of(cls, given: Mapping[str, str]) -> Query:
        return cls(**{field.name: given.get(field.name, "") for field in fields(cls)})

    @property
    def given(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value}

    @property
    def is_by_picture(self) -> bool:
        return self.by == "picture" and bool(self.find.strip())


def listed(query: Query, strips: Strips, search: Search, changed: Array) -> Array:
    run, outcome = strips.run, strips.outcome
    wanted = np.ones(n_rows := len(run.target), dtype=bool)

    def keep(rows: object) -> None:
        wanted[:] &= np.isin(np.arange(n_rows), np.array(rows, dtype=int), kind="table")

    if query.label:
        is_label = np.array([label == query.label for label in outcome.labels] + [False])
        wanted &= is_label[outcome.numbers]
    if query.group:
        wanted &= groups_at_hand(run) == whole_number(query.group)
    if query.only:
        said = run.said
        kinds = {"answered": said.answers, "undecided": said.undecided, "changed": changed}
        keep(list({**kinds, "unreadable": run.unreadable}.get(query.only, ())))
    if query.step:
        steps = in_force(run.edits)[whole_number(query.step) :][:1]
        keep([row for step in steps for row, _ in step.get("answers", ())])
    if query.rows:
        keep([whole_number(row, n_rows) for row in query.rows.split(",")])
    if query.find and not query.is_by_picture:
        wanted &= search.holding(query.find)
    rows = np.flatnonzero(wanted)
    return rows[np.argsort(_ranks(query, strips, search)[rows], kind="stable")]


def groups_at_hand(run: Record) -> Array:
    """Finding them anew takes seconds in a large target. Until the overview or the next writing of
    the run has done that, its unknown items stay in the groups that they were last in."""
    if len(run.target) <= _REGROUPED_AT_ONCE or "groups" in vars(run) or run.state.groups is None:
        return run.groups
    return np.where(run.labelled.rejected, run.state.groups, 0)


def _ranks(query: Query, strips: Strips, search: Search) -> Array:
    """The lowest comes first, and an unreadable item's NaN last."""
    run, confidence = strips.run, strips.outcome.confidence
    if query.is_by_picture:
        return -search.showing(query.find)
    if query.like and (row := whole_number(query.like, len(run.target))) not in run.unreadable:
        return -search.like(row)
    if query.order == "target":
        return np.arange(len(confidence))
    return {"sure": -confidence, "new": -run.labelled.unknown_score}.get(query.order, confidence)


def whole_number(given: object, below: int = 10**12) -> int:
    text = str(given)
    if not (text.isdecimal() and len(text) <= 12 and int(text) < below):
        raise InputError(f"{text[:20]!r} is no item, group or step of this run.")
    return int(text)
