"""corrections.csv: the user's labels for some target items."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from outland.data.identity import Matches, Roster
from outland.data.inputs import path_of
from outland.data.items import Data
from outland.errors import InputError, warn
from outland.record import Record
from outland.runs.neighbours import (
    check_not_renumbered_since,
    holds,
    precedes,
    runs_near,
    saved_at,
    with_keys,
)
from outland.runs.sheets import ITEM, LABEL, Sheet

_COPYING = 60  # seconds; files that were copied together are this far apart at most


def new_corrections(run: Record, path: Path) -> dict[int, str]:
    """Those that a finished run does not have yet."""
    inputs = path_of(run.facts["source"]), run.target_path
    answers = read_corrections(path, *inputs, run.target.data, run.roster, run.folder)
    return {row: label for row, label in answers.items() if run.said.answers.get(row) != label}


def read_corrections(
    path: Path,
    source: Path | None,
    target: Path | None,
    data: Data,
    roster: Roster,
    out: Path | None,
) -> dict[int, str]:
    """Labels by target row. `out` is where the new run goes, and perhaps an earlier one lies."""
    sheet = Sheet(path)
    items, labels = sheet.column(ITEM), sheet.column(LABEL)
    given = [row for row, label in enumerate(labels) if label]
    wanted = Roster([items[row] for row in given], sheet.keys[given])
    found = roster.find(wanted)
    if len(found) < len(wanted) or not wanted.keys.all():
        runs = list(runs_near(path, out))
        for run in runs:
            if (through := _through(run, wanted, path, target, data, roster)) is not None:
                found = through
                break
        else:
            if found and not wanted.keys.all():
                _check_names_hold(path, wanted, source, target, roster, runs)
    _check_found(path, wanted, found, roster)
    corrections: dict[int, str] = {}
    for row, own in sorted(found.items()):
        if corrections.setdefault(own, label := labels[given[row]]) != label:
            raise InputError(
                f"{path} labels the item {wanted.names[row]!r} as both {corrections[own]!r} and "
                f"{label!r}; keep one."
            )
    return corrections


def _through(
    run: Record, wanted: Roster, sheet: Path, target: Path | None, data: Data, roster: Roster
) -> Matches | None:
    """The items as an earlier run knew them; None if that run was about something else."""
    is_same_file = target is not None and run.target_path == target
    found, known = {}, wanted
    with suppress(InputError):  # it read other columns
        known = with_keys(run, wanted)
        if run.summary["feature_columns"]:
            roster = Roster(roster.names, run.keys_of(data))
        found = roster.find(known)
    shared = np.isin(known.keys[known.keys > 0], roster.keys).sum()
    if not known.keys.any() or not (is_same_file or 2 * shared > len(wanted)):
        return None
    if roster.is_numbered and not wanted.keys.all():
        check_not_renumbered_since(run, sheet)
        has_moved = found != roster.rows_named(wanted.names) and len(found) == len(wanted)
        if has_moved and target and saved_at(sheet) > saved_at(target):
            raise InputError(
                f"{sheet} names items only by their row, and {target} has them in other rows than "
                f"{run.folder} did; download the corrections from that run's report, with keys."
            )
    return found


def _check_names_hold(
    sheet: Path,
    wanted: Roster,
    source: Path | None,
    target: Path | None,
    roster: Roster,
    runs: list[Record],
) -> None:
    """No run shows what the sheet's names mean in this target, so nothing may speak against it."""
    for run in runs:
        is_alike = run.facts["source"] == str(source) or (target and run.target_path == target)
        is_candidate = holds(run, sheet) or (is_alike and precedes(run, sheet))
        if is_candidate and len(run.roster.rows_named(wanted.names)) == len(wanted):
            raise InputError(
                f"{sheet} has no column key, and its names also fit the other items of "
                f"{run.folder}; if it is meant for {target}, adapt that without it first."
            )
    if roster.is_numbered and target and saved_at(target) > saved_at(sheet) + _COPYING:
        raise InputError(
            f"{sheet} names items only by their row, and {target} was saved after it; "
            "check that its rows are still those, and save the corrections again."
        )


def _check_found(path: Path, wanted: Roster, found: Matches, roster: Roster) -> None:
    """Items that have left the target are no fault, unless all have. A mistyped name is one."""
    lost = [row for row in range(len(wanted)) if row not in found]
    if not lost:
        return
    named = roster.rows_named(wanted.names)
    for row in lost:
        if not wanted.keys[row] and row not in named:
            raise InputError(
                f"{path} names the item {wanted.names[row]!r}, which is not in the target; "
                f"name items as predictions.csv does, such as {str(roster.names[0])!r}."
            )
    if not found:
        raise InputError(
            f"The items that {path} corrects are not in this target, or have changed; "
            "give the target that it was made for, or leave out --corrections."
        )
    warn(f"{len(lost):,} items of {path} are no longer in the target, and are left out.")
