"""The pages of a review. None of them changes the run."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from flask import Blueprint, Response, abort, current_app, request

from outland.data.pixels import UnreadableImage
from outland.edits import in_force
from outland.report.content import images_of
from outland.report.frame import render
from outland.report.overview import overview as overview_parts
from outland.report.pictures import jpeg
from outland.review.audit import read_audit
from outland.review.history import history
from outland.review.listing import ORDERS, Query, groups_at_hand, whole_number
from outland.review.parts import split as split_rows
from outland.review.question import Question
from outland.review.review import Review
from outland.review.whole import Whole
from outland.runs.run import Run
from outland.runs.save import audit_of

PAGE_SIZE = 60
_PART_SIZE, _MOST_PARTS = 20, 6
_STEPS = 200
_SMALL, _LARGE = 320, 2000  # pixels

pages = Blueprint("pages", __name__)


def current() -> Review:
    review: Review = current_app.extensions["review"]
    return review


@pages.get("/")
def questions() -> bytes:
    run, strips, version = current().now()
    asked = current().current_round(run)
    if not (rows := asked.open_rows(run)):
        changes = asked.changes(run, strips)
        current().changed = changes.rows
        return _page("changes", run, version, run=run, round=asked, changes=changes)
    parts = {"item": Whole.of(strips, rows[0]), "question": Question(rows[0], strips, asked.strips)}
    return _page("question", run, version, round=asked, open_rows=rows, **parts)


@pages.get("/overview")
def overview() -> bytes:
    run, strips, version = current().now()
    return _page("overview", run, version, **overview_parts(strips))


@pages.get("/items")
def items() -> bytes:
    run, strips, version = current().now()
    query = Query.of(request.args)
    rows, at = current().rows(query, strips, request.args.get("at", type=int))
    n_pages = max(-(-len(rows) // PAGE_SIZE), 1)
    page = min(max(request.args.get("page", 1, type=int), 1), n_pages)
    first, outcome, sizes = (page - 1) * PAGE_SIZE, strips.outcome, np.bincount(groups_at_hand(run))
    parts = {
        "strip": strips.target(rows[first : first + PAGE_SIZE], strips.telling),
        "counts": dict(zip(outcome.labels, outcome.counts.tolist(), strict=True)),
        "groups": [(k, sizes[k]) for k in np.argsort(-sizes, kind="stable") if k and sizes[k]],
        "reads_words": current().search.reads_words,
    }
    place = {"n_rows": len(rows), "first": first, "page": page, "n_pages": n_pages, "at": at}
    return _page("items", run, version, run=run, query=query, orders=ORDERS, **parts, **place)


@pages.get("/item")
def item() -> bytes:
    run, strips, version = current().now()
    row = whole_number(request.args["row"], len(run.target))
    parts: dict[str, Any] = {"strip": None}
    if "blind" not in request.args:
        chances, labels = run.labelled.probabilities[row], strips.outcome.labels
        parts = {
            "strip": strips.target(np.array([row]), ()),
            "score": run.labelled.unknown_score[row],
            "group": groups_at_hand(run)[row],
            "closest": [(labels[k], chances[k]) for k in np.argsort(-chances)[:3]],
        }
    return _page("item", run, version, item=Whole.of(strips, row), **parts)


@pages.get("/split")
def split() -> bytes:
    run, strips, version = current().now()
    query, counts = Query.of(request.args), range(2, _MOST_PARTS + 1)
    count = min(max(request.args.get("parts", 2, type=int), 2), _MOST_PARTS)
    rows, _ = current().rows(query, strips)
    groups = split_rows(strips, rows, count)
    scale = len(rows) / max(sum(group.count for group in groups), 1)
    parts = [
        (round(group.count * scale), strips.target(group.shown(_PART_SIZE), strips.telling))
        for group in groups
    ]
    return _page("split", run, version, query=query, parts=parts, counts=counts, count=count)


@pages.get("/names")
def names() -> bytes:
    run, strips, version = current().now()
    counts = zip(strips.outcome.labels[:-1], strips.outcome.counts.tolist(), strict=False)
    steps = history(run.edits)
    shown = steps if "all" in request.args else steps[:_STEPS]
    parts = {"counts": dict(counts), "answered": Counter(run.said.answers.values())}
    return _page("names", run, version, said=run.said, steps=shown, n_steps=len(steps), **parts)


@pages.get("/audit")
def audit() -> bytes:
    run, strips, version = current().now()
    with current().session.lock:
        sheet, labels = read_audit(run, current().session.folder)
    strip = strips.blind(audit_of(run))
    pairs = zip(strip.cards, strip.captions, strict=True)
    strip = replace(strip, captions=[replace(c, given=labels.get(k.row, "")) for k, c in pairs])
    return _page("audit", run, version, audit=strip, n_items=len(run.target), sheet=sheet.name)


@pages.get("/picture/<any(source, target):domain>/<int:row>")
def picture(domain: str, row: int) -> Response:
    """By its row, so no address can name a file; and drawn anew, so it is only ever pixels."""
    run = current().session.run
    found = run.source if domain == "source" else run.target
    if not found or row >= len(found):
        abort(404)
    if (images := images_of(run.fitted.encoder, found.data.take(np.array([row])))) is None:
        abort(404)
    try:
        content = jpeg(images.values[0], _LARGE if "large" in request.args else _SMALL)
    except UnreadableImage:
        abort(404)
    return Response(
        content, mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=3600"}
    )


def _page(name: str, record: Run, version: str, /, **parts: Any) -> bytes:
    facts = {
        "version": version,
        "folder": str(current().session.folder),
        "canUndo": bool(in_force(record.edits)),
    }
    page = render(f"review/{name}.html", record, facts, live=True, tab=name, **parts)
    return page.encode(errors="replace")  # a file name need not be valid Unicode
