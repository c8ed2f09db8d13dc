"""Writes a run's folder."""

import time
from pathlib import Path

import numpy as np

from outland.data.identity import Roster
from outland.errors import InputError
from outland.files import file_hash
from outland.record import Record
from outland.report import write_report
from outland.runs.audit import audit_rows, write_audit
from outland.store.model_folder import write_model
from outland.store.predictions_file import predictions_writer
from outland.store.roster_file import write_roster
from outland.store.run_folder import (
    ITEMS,
    MODEL,
    PREDICTIONS,
    REPORT,
    is_run,
    read_summary,
    whole_run,
    write_summary,
)


def write_run(run: Record, out: Path, *, overwrite: bool) -> None:
    started = time.perf_counter()
    summary, roster = run.summary, run.roster
    summarised = time.perf_counter()
    same_items, summary["renumbered"] = _compare_with_replaced(out, roster)
    audit = audit_rows(
        roster.keys, {*run.labelling.corrections, *run.labelled.skipped}, summary["seed"]
    )
    with whole_run(out, overwrite=overwrite) as folder:
        write_model(run.predictor, folder / MODEL)
        with predictions_writer(folder / PREDICTIONS) as append:
            append(run.rows)
        summary["predictions_sha256"] = file_hash(folder / PREDICTIONS)
        write_roster(folder / ITEMS, roster)
        write_audit(folder, roster, audit, replaced=out, same_items=same_items)
        written = time.perf_counter()
        write_report(folder / REPORT, run, audit)
        timings = summary["timings"]
        timings |= {"groups": summarised - started, "write": written - summarised}
        timings |= {"report": time.perf_counter() - written, "total": 0}
        timings["total"] = sum(timings.values())
        write_summary(folder, summary)


def _compare_with_replaced(out: Path, roster: Roster) -> tuple[bool, float | None]:
    """Whether the run at `out` had the same items, and when a name there last changed its item."""
    if not is_run(out):
        return False, None
    replaced = Record(read_summary(out), out)
    try:
        before = replaced.roster
    except InputError:
        return False, time.time()
    same_items = np.array_equal(np.sort(before.keys), np.sort(roster.keys))
    kept = roster.rows_named(before.names)
    same_names = np.array_equal(before.keys[list(kept)], roster.keys[list(kept.values())])
    return same_items, replaced.facts.get("renumbered") if same_names else time.time()
