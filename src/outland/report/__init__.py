"""report.html: one file that opens offline, and asks nothing of any address."""

import base64
import hashlib
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from outland.arrays import Array
from outland.data.cells import escape_formula
from outland.data.identity import key_text
from outland.data.labels import UNKNOWN
from outland.record import Record
from outland.report import charts, wording
from outland.report.sections import Sections
from outland.report.selection import Selection
from outland.report.timelines import timelines

_LONGEST_CORRECTIONS = 1_000_000  # characters


def render_report(run: Record, audit: Array) -> str:
    """`audit` holds the rows of the target that the user is asked to label."""
    selection = Selection(run)
    sections = Sections(selection, audit)
    summary, target, keys = run.summary, run.target, run.roster.keys
    predictions, readable = run.labelled, selection.numbers >= 0
    labels = [*summary["classes"], UNKNOWN]
    corrections = run.said.answers

    def cells(row: int) -> tuple[str, str]:
        return escape_formula(str(target.names[row])), key_text(keys[row])

    earlier = list(corrections.items())
    size = sum(len(cells(row)[0]) + len(label) + 50 for row, label in earlier)
    # The next corrections.csv repeats them, unless they are too many for the page.
    repeated = earlier if size < _LONGEST_CORRECTIONS else None
    named = sections.shown_rows.union(row for row, _ in repeated or ())
    inputs = summary["source"] or "source", summary["target"] or "target", summary["encoder"]
    script = (files("outland.report") / "page" / "review.js").read_text(encoding="utf-8")
    return (
        _environment()
        .get_template("page.html")
        .render(
            run=summary,
            source_name=Path(inputs[0]).name,
            target_name=Path(inputs[1]).name,
            encoder_name=Path(summary["encoder"]).name,
            warnings=[
                wording.without_folders(text, inputs)
                for text in summary["warnings"]
                if text not in summary["failures"]
            ],
            selection=selection,
            sections=sections,
            labels=labels,
            item_names=target.names,
            corrected=corrections,
            scores=predictions.unknown_score,
            n_unsure=int((selection.confidence < wording.UNSURE).sum()),
            map=charts.domain_map(selection),
            bars=charts.histogram(
                predictions.unknown_score[readable], predictions.rejected[readable]
            ),
            timelines=timelines(summary),
            curves=charts.curves(run.facts["history"]),
            cells={row: cells(row) for row in named},
            earlier=repeated,
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("outland.report", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= wording.FILTERS
    environment.globals["UNSURE"] = wording.UNSURE
    return environment
