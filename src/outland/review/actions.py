"""What a page can ask to be done. Each reply comes once that is on disk."""

import unicodedata
from typing import Any

from flask import Blueprint, request

from outland.edits import in_force
from outland.errors import InputError
from outland.review.audit import add_to_audit
from outland.review.listing import Query, whole_number
from outland.review.pages import current
from outland.review.review import Outdated
from outland.review.rounds import Round

_LONGEST_NAME = 200

actions = Blueprint("actions", __name__)


@actions.get("/state")
def state() -> dict[str, Any]:
    *_, version = current().now()
    writer = current().writer
    return {"version": version, "isBehind": writer.is_behind, "fault": writer.fault}


@actions.post("/corrections")
def answer() -> dict[str, str]:
    return _answer(_labels())


@actions.post("/list")
def answer_list() -> dict[str, str]:
    """One label for all items of a list, as the page had it."""
    _, strips, _ = current().now()
    label, at = _name("label"), whole_number(_field("at", int))
    rows, found_at = current().rows(Query.of(request.args), strips, at)
    if found_at != at:
        raise Outdated("The list has changed since it was shown; look at it again.")
    return _answer(dict.fromkeys(rows.tolist(), label))


@actions.post("/audit")
def audit() -> dict[str, str]:
    labels, session = _labels(), current().session
    with current().changing() as versions:
        add_to_audit(session.run, session.folder, labels)
    return versions


@actions.post("/rename")
def rename() -> dict[str, str]:
    old, new = _field("old", str), _name("new")
    with current().changing() as versions:
        current().session.edit(lambda run: run.rename(old, new))
    return versions


@actions.post("/undo")
def undo() -> dict[str, str]:
    session = current().session
    with current().changing() as versions:
        if _field("version", str) != versions["before"]:
            raise Outdated("The run was changed in another tab, so nothing was undone.")
        step = _field("step", int | None)
        step = step if step is None else whole_number(step, len(in_force(session.run.edits)))
        session.edit(lambda run: run.undo(step))
    return versions


@actions.post("/restore")
def restore() -> dict[str, str]:
    """Takes an undone step again."""
    session = current().session
    with current().changing() as versions:
        edit = session.run.edits[whole_number(_field("edit", int), len(session.run.edits))]
        if "undo" in edit:
            raise InputError("That step cannot be restored; reload the page.")
        session.edit(lambda run: run.add_edits([edit]))
    return versions


@actions.post("/round")
def next_round() -> dict[str, str]:
    review = current()
    with review.changing() as versions:
        if not review.round.open_rows(review.session.run):  # or another tab has begun it
            review.round = Round(review.session.run)
    return versions


def _answer(labels: dict[int, str]) -> dict[str, str]:
    with current().changing() as versions:
        current().session.edit(lambda run: run.answer_rows(labels))
    return versions


def _labels() -> dict[int, str]:
    n_rows = len(current().session.run.target)
    return {whole_number(k, n_rows): _checked(v) for k, v in _field("labels", dict).items()}


def _name(field: str) -> str:
    return _checked(_field(field, str))


def _field(name: str, kind: Any) -> Any:
    body = request.get_json()
    if not isinstance(body, dict) or not isinstance(body.get(name), kind):
        raise InputError(f"The request lacks a proper {name}; reload the page.")
    return body.get(name)


def _checked(name: object) -> str:
    is_text = isinstance(name, str) and not {"Cc", "Cs"} & set(map(unicodedata.category, name))
    if not is_text or len(str(name)) > _LONGEST_NAME:
        raise InputError(f"A name must be one line of at most {_LONGEST_NAME} characters.")
    return str(name).strip()
