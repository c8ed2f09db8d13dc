"""report.html: one file that opens offline, and asks nothing of any address."""

from outland.arrays import Array
from outland.data.cells import escape_formula
from outland.data.identity import key_text
from outland.record import Record
from outland.report.frame import render
from outland.report.overview import overview
from outland.report.strips import Strips

_LONGEST_CORRECTIONS = 1_000_000  # characters


def render_report(run: Record, audit: Array) -> str:
    """`audit` holds the rows of the target that the user is asked to label."""
    strips = Strips(run)
    parts = overview(strips)
    parts["audit"] = strips.blind(audit)

    def cells(row: int) -> tuple[str, str]:
        return escape_formula(str(run.target.names[row])), key_text(run.roster.keys[row])

    answers = run.said.answers
    size = sum(len(cells(row)[0]) + len(label) + 50 for row, label in answers.items())
    # The next corrections.csv repeats them, unless they are too many for the page.
    earlier = answers if size < _LONGEST_CORRECTIONS else {}
    facts = {
        "id": run.facts["id"],
        "cells": {row: cells(row) for row in sorted(strips.shown_rows.union(earlier))},
        "earlier": earlier,
    }
    return render("report.html", run, facts, **parts, n_left_out=len(answers) - len(earlier))
