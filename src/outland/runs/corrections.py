"""corrections.csv: the user's labels for some target items."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from outland.data.identity import Matches, Roster
from outland.data.items import Data
from outland.errors import InputError, warn
from outland.runs.saved import SavedRun, saved_at
from outland.runs.sheets import ITEM, LABEL, Sheet
from outland.store.run_folder import SUMMARY, is_run

_COPYING = 60  # seconds; files that were copied together are this far apart at most


def read_corrections(
    path: Path, target: Path, data: Data, roster: Roster, out: Path | None
) -> dict[int, str]:
    """Labels by target row. `out` is where the new run goes, and perhaps an earlier one lies."""
    sheet = Sheet(path)
    items, labels = sheet.column(ITEM), sheet.column(LABEL)
    given = [row for row, label in enumerate(labels) if label]
    wanted = Roster([items[row] for row in given], sheet.keys[given])
    found = roster.find(wanted)
    if len(found) < len(wanted) or not wanted.keys.all():
        for run in _runs_near(path, out):
            if (through := _through(run, wanted, path, target, data, roster)) is not None:
                found = through
                break
        else:
            is_counted = roster.is_numbered and not wanted.keys.all()
            if is_counted and saved_at(target) > saved_at(path) + _COPYING:
                raise InputError(
                    f"{path} names items only by their row, and {target} was saved after it; "
                    "check that its rows are still those, and save the corrections again."
                )
    _check_found(path, wanted, found, roster)
    corrections: dict[int, str] = {}
    for row, own in sorted(found.items()):
        if corrections.setdefault(own, label := labels[given[row]]) != label:
            raise InputError(
                f"{path} labels the item {wanted.names[row]!r} as both {corrections[own]!r} and "
                f"{label!r}; keep one."
            )
    return corrections


def _runs_near(sheet: Path, out: Path | None) -> Iterator[SavedRun]:
    """The run that holds the sheet, then the last ones made before it was saved, then others."""
    folders = {*sheet.parent.iterdir(), *(out.parent.glob("*") if out else ())}
    saved = saved_at(sheet)

    def order(folder: Path) -> tuple[bool, float]:
        made = saved_at(folder / SUMMARY)
        return made > saved, abs(made - saved)

    runs = sorted((f for f in folders if f.is_dir() and is_run(f)), key=order)
    return map(SavedRun, [sheet.parent] * is_run(sheet.parent) + runs)


def _through(
    run: SavedRun, wanted: Roster, sheet: Path, target: Path, data: Data, roster: Roster
) -> Matches | None:
    """The items as an earlier run knew them; None if that run was about something else."""
    is_same_file = run.target == target.resolve()
    found, keys = {}, wanted.keys.copy()
    with suppress(InputError):  # it read other columns
        for row, own in run.roster.rows_named(wanted.names).items():
            keys[row] = keys[row] or run.roster.keys[own]
        if run.summary["feature_columns"]:
            roster = Roster(roster.names, run.keys_of(data))
        found = roster.find(Roster(wanted.names, keys))
    shared = np.isin(keys[keys > 0], roster.keys).sum()
    if not keys.any() or not (is_same_file or 2 * shared > len(wanted)):
        return None
    if roster.is_numbered and not wanted.keys.all():
        run.check_not_renumbered_since(sheet)
        has_moved = found != roster.rows_named(wanted.names) and len(found) == len(wanted)
        if has_moved and saved_at(sheet) > saved_at(target):
            raise InputError(
                f"{sheet} names items only by their row, and {target} has them in other rows than "
                f"{run.folder} did; download the corrections from that run's report, with keys."
            )
    return found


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
