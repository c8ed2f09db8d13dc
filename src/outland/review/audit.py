"""The audit's labels, which go into the run's sheet and never into the run."""

import csv
from itertools import count
from pathlib import Path

from outland.data.cells import unescape_formula
from outland.data.identity import Roster, parse_key
from outland.files import whole_file
from outland.record import Record
from outland.runs.audit import sheet_name
from outland.runs.save import audit_of
from outland.runs.sheets import COLUMNS, write_sheet


def read_audit(run: Record, folder: Path) -> tuple[Path, dict[int, str]]:
    """The first sheet that can be written again without loss, and its labels by row."""
    sheets = (folder / sheet_name(number) for number in count(1))
    found = ((sheet, _labels(sheet, run.roster)) for sheet in sheets)
    return next((sheet, labels) for sheet, labels in found if labels is not None)


def add_to_audit(run: Record, folder: Path, labels: dict[int, str]) -> None:
    sheet, earlier = read_audit(run, folder)
    with whole_file(sheet) as draft:
        rows = dict.fromkeys(audit_of(run).tolist(), "")
        write_sheet(draft, run.roster, rows | earlier | labels)


def _labels(sheet: Path, roster: Roster) -> dict[int, str] | None:
    """None for a sheet of other items, or one that the user has given another form."""
    if not sheet.exists():
        return {}
    with sheet.open(newline="", encoding="utf-8-sig", errors="surrogateescape") as file:
        header, *lines = [line for line in csv.reader(file) if line] or [[]]
    if tuple(header) != COLUMNS or any(len(line) != len(COLUMNS) for line in lines):
        return None
    given = [(unescape_formula(a), unescape_formula(b), parse_key(c)) for a, b, c in lines if b]
    named = roster.rows_named([name for name, _, _ in given]) if given else {}
    labels = {row: given[k][1] for k, row in named.items() if roster.keys[row] == given[k][2]}
    return labels if len(labels) == len(given) else None
