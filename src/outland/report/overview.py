"""All that overview.html shows, in the report and in the review."""

from pathlib import Path
from typing import Any

from outland.report import charts, wording
from outland.report.sections import Sections
from outland.report.selection import Selection
from outland.report.strips import Strips
from outland.report.timelines import timelines


def overview(strips: Strips) -> dict[str, Any]:
    run, outcome = strips.run, strips.outcome
    summary, selection, readable = run.summary, Selection(run, outcome), outcome.numbers >= 0
    inputs = summary["source"] or "source", summary["target"] or "target", summary["encoder"]
    return {
        "summary": summary,
        "encoder_name": Path(summary["encoder"]).name,
        "warnings": [
            wording.without_folders(text, inputs)
            for text in summary["warnings"]
            if text not in summary["failures"]
        ],
        "selection": selection,
        "sections": Sections(selection, strips),
        "labels": outcome.labels,
        "n_answers": len(run.said.answers),
        "n_unsure": int((outcome.confidence < wording.UNSURE).sum()),
        "map": charts.domain_map(selection),
        "bars": charts.histogram(
            run.labelled.unknown_score[readable], run.labelled.rejected[readable]
        ),
        "timelines": timelines(summary),
        "anchors": {f"group {each.number}": f"group-{each.number}" for each in selection.groups}
        | {each.name: f"class-{k}" for k, each in enumerate(selection.shown_classes, 1)},
        "curves": charts.curves(run.facts["history"]),
    }
