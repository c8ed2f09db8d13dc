"""Writes a run's folder."""

import shutil
import time
from contextlib import AbstractContextManager, ExitStack
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from outland.arrays import Array
from outland.data.identity import Roster
from outland.encoders import table_encoder
from outland.errors import InputError
from outland.files import file_hash
from outland.fitting.handover import with_sketch
from outland.progress import note
from outland.record import Record
from outland.report import render_report
from outland.runs.audit import audit_rows, write_audit
from outland.runs.copies import carry_copy, write_copy
from outland.runs.sheets import write_sheet
from outland.store.journal import append_edits, read_edits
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
from outland.store.state_file import write_state


def is_same_run(run: Record, out: Path) -> bool:
    return is_run(out) and "id" in run.facts and read_summary(out).get("id") == run.facts["id"]


def continues(run: Record, out: Path) -> bool:
    """Whether `out` holds this run, with nothing said there that it lacks."""
    if not is_same_run(run, out):
        return False
    there = read_edits(out)
    return there == run.edits[: len(there)]


def audit_of(run: Record) -> Array:
    """What a person was asked or has corrected is no random sample."""
    left_out = {*run.said.answers, *run.said.undecided, *run.labelled.skipped}
    return audit_rows(run.roster.keys, left_out, run.facts["seed"])


def write_run(
    run: Record,
    out: Path,
    *,
    overwrite: bool,
    edits_lock: AbstractContextManager[Any] | None = None,
) -> None:
    """With `edits_lock`, answers may go on arriving in `out`. They are carried over, and only wait
    while the new folder takes its place."""
    if run.folder and run.is_as_saved:
        with whole_run(out, overwrite=overwrite) as folder:
            shutil.copytree(run.folder, folder, dirs_exist_ok=True)
            _keep_other_answers(run, out, folder)
        return
    started = time.perf_counter()
    summary, roster, audit = run.summary, run.roster, audit_of(run)
    summarised = time.perf_counter()
    same_items, summary["renumbered"] = _compare_with_replaced(out, roster)
    with ExitStack() as held, whole_run(out, overwrite=overwrite) as folder:
        write_model(with_sketch(run), folder / MODEL)
        with predictions_writer(folder / PREDICTIONS) as append:
            append(run.rows)
        summary["predictions_sha256"] = file_hash(folder / PREDICTIONS)
        write_roster(folder / ITEMS, roster)
        write_state(folder, run.whole_state)
        summary |= _keep_inputs(run, folder)
        written = time.perf_counter()
        # A file name need not be valid Unicode.
        (folder / REPORT).write_text(render_report(run, audit), encoding="utf-8", errors="replace")
        timings = summary["timings"]
        timings |= {"groups": summarised - started, "write": written - summarised}
        timings |= {"report": time.perf_counter() - written, "total": 0}
        timings["total"] = sum(timings.values())
        write_summary(folder, summary)
        if edits_lock:
            held.enter_context(edits_lock)
            if not is_same_run(run, out):
                raise InputError(f"{out} has been replaced by another run, and is left alone.")
        else:
            _keep_other_answers(run, out, folder)
        append_edits(folder, read_edits(out) if edits_lock else run.edits)
        write_audit(folder, roster, audit, replaced=out, same_items=same_items)
    run.state, run.fitted = run.whole_state, run.predictor
    run.facts, run.folder = summary, out.resolve()


def _keep_inputs(run: Record, folder: Path) -> dict[str, Any]:
    """What lets the run find its items again."""
    table, copy = table_encoder(run.fitted.encoder), None
    if not run.target_path and run.folder and (copy := run.facts["target_copy"]):
        carry_copy(run.folder / copy, folder)
    elif not run.target_path:
        copy = write_copy(folder, run.target.data, table.images if table else ())
    keys = run.facts.get("source_keys") or (run.source and run.fingerprint(run.source))
    target = run.target_path and str(run.target_path.resolve())
    return {"target": target, "target_copy": copy, "source_keys": keys}


def _keep_other_answers(run: Record, out: Path, folder: Path) -> None:
    """Those of the run that is replaced, as a file of corrections, unless this one has them."""
    if not is_run(out) or continues(run, out) or not read_edits(out):
        return
    replaced = Record(read_summary(out), out)
    answers, keys = replaced.said.answers, replaced.roster.keys
    ours = run.said.answers if run.has_state else {}
    kept = {(run.roster.keys[row], label) for row, label in ours.items()}
    if any((keys[row], label) not in kept for row, label in answers.items()):
        names = (f"answers-{number}.csv" for number in count(1))
        name = next(n for n in names if not (out / n).exists() and not (folder / n).exists())
        write_sheet(folder / name, replaced.roster, answers)
        note(f"The replaced run's answers are kept as {out / name}, which --corrections takes.")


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
    if same_items and before.names == roster.names and np.array_equal(before.keys, roster.keys):
        return True, replaced.facts.get("renumbered")
    kept = roster.rows_named(before.names)
    same_names = np.array_equal(before.keys[list(kept)], roster.keys[list(kept.values())])
    return same_items, replaced.facts.get("renumbered") if same_names else time.time()
