"""audit.csv: a small random sample of the target, for the user to label and to evaluate with."""

import csv
from collections.abc import Collection
from itertools import count
from pathlib import Path

import numpy as np

from outland.arrays import Array
from outland.data.identity import Roster
from outland.progress import note
from outland.runs.sheets import COLUMNS, write_sheet
from outland.store.run_folder import AUDIT

_SIZE = 100


def audit_rows(keys: Array, left_out: Collection[int], seed: int) -> Array:
    """In random order, so that the first few are a random sample too.

    The same items are drawn in any order of the target, and leaving one out only brings in
    another, so labels stay of use after corrections.
    """
    drawn = np.random.default_rng(seed).permutation(len(keys))[: _SIZE + len(left_out)]
    order = np.argsort(keys, kind="stable")[drawn]
    rows: Array = order[~np.isin(order, list(left_out))][:_SIZE]
    return rows


def write_audit(
    folder: Path, roster: Roster, rows: Array, replaced: Path, *, same_items: bool
) -> None:
    """A sheet that was edited in the replaced run stays. Other items get one of their own."""
    if same_items and _is_edited(replaced / AUDIT):
        return
    names = (f"audit-{number}.csv" if number > 1 else AUDIT for number in count(1))
    name = next(name for name in names if not _is_edited(replaced / name))
    if name != AUDIT:
        note(f"The filled-in {AUDIT} is kept. The sample of this target is {replaced / name}.")
    write_sheet(folder / name, roster, dict.fromkeys(rows.tolist(), ""))


def _is_edited(sheet: Path) -> bool:
    if not sheet.is_file():
        return False
    with sheet.open(newline="", encoding="utf-8", errors="replace") as file:
        header, *rows = list(csv.reader(file)) or [[]]
    is_ours = tuple(header) in (COLUMNS, COLUMNS[:2])
    return not is_ours or any(row[1:2] != [""] or len(row) != len(header) for row in rows)
