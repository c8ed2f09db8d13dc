"""The runs near a sheet of labels, which show what its names meant when it was written."""

from collections.abc import Iterator
from pathlib import Path

from outland.data.folders import table_files
from outland.data.identity import Roster
from outland.errors import InputError
from outland.files import split_sheet
from outland.record import Record
from outland.store.run_folder import SUMMARY, is_run, read_summary


def runs_near(sheet: Path, out: Path | None) -> Iterator[Record]:
    """The run that holds the sheet, then the last ones made before it was saved, then others."""
    folders = {*sheet.parent.iterdir(), *(out.parent.glob("*") if out else ())}
    saved = saved_at(sheet)

    def order(folder: Path) -> tuple[bool, float]:
        made = saved_at(folder / SUMMARY)
        return made > saved, abs(made - saved)

    runs = [sheet.parent] * is_run(sheet.parent) + sorted(filter(is_run, folders), key=order)
    return (Record(read_summary(folder), folder) for folder in runs)


def with_keys(run: Record, wanted: Roster) -> Roster:
    """A name without a key gets that of the run's item."""
    keys = wanted.keys.copy()
    for row, own in run.roster.rows_named(wanted.names).items():
        keys[row] = keys[row] or run.roster.keys[own]
    return Roster(wanted.names, keys)


def holds(run: Record, sheet: Path) -> bool:
    return run.folder is not None and sheet.parent.resolve() == run.folder.resolve()


def precedes(run: Record, sheet: Path) -> bool:
    return run.folder is not None and saved_at(run.folder / SUMMARY) <= saved_at(sheet)


def check_not_renumbered_since(run: Record, sheet: Path) -> None:
    """A sheet without keys names the items of the run that it was written for."""
    if saved_at(sheet) < (run.facts.get("renumbered") or 0):
        raise InputError(
            f"{sheet} has no column key, and was saved before {run.folder} was made again "
            "for other or reordered items; label them in its report, whose files have keys."
        )


def saved_at(path: Path) -> float:
    files = table_files(path) if path.is_dir() else [split_sheet(path)[0]]
    return max((file.stat().st_mtime for file in files), default=0)
