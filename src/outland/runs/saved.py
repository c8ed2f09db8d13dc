"""A run folder, opened to learn which items it labelled."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from outland.arrays import Array
from outland.data.columns import ColumnChoices
from outland.data.folders import table_files
from outland.data.identity import Roster, item_keys
from outland.data.items import Data, Items
from outland.data.matching import as_kind
from outland.data.read import read_items
from outland.encoders import kind_read_by, table_encoder
from outland.errors import InputError
from outland.files import files_hash, split_sheet
from outland.predictor import Predictor
from outland.store.model_folder import load_model
from outland.store.predictions_file import read_predictions
from outland.store.roster_file import read_roster
from outland.store.run_folder import ITEMS, PREDICTIONS, SUMMARY, is_run, read_summary


class SavedRun:
    def __init__(self, folder: Path, target: Path | None = None) -> None:
        """`target` stands in for the run's own, if that has moved."""
        self.folder, self.summary = folder, read_summary(folder)
        self.target = target or Path(self.summary["target"])
        self.columns = ColumnChoices(**self.summary["columns"])

    @cached_property
    def predictor(self) -> Predictor:
        return load_model(self.folder)

    @cached_property
    def roster(self) -> Roster:
        if self.summary["format"] > 1:
            return read_roster(self.folder / ITEMS)
        # Format 1 kept no keys. They come from its target, if that is still the same.
        names = read_predictions(self.folder / PREDICTIONS).items
        with suppress(InputError, OSError):
            if self.summary["target_fingerprint"] in (None, _fingerprint(self.target)):
                items = self.read(self.target)
                if set(map(str, items.names)) == set(names):
                    return Roster(items.names, self.keys_of(items.data))
        return unkeyed(names)

    def read(self, path: Path, columns: ColumnChoices | None = None) -> Items:
        """Items as the run's model reads them."""
        encoder, columns = self.predictor.encoder, columns or self.columns
        if table := table_encoder(encoder):
            columns = replace(columns, text=table.texts, image=table.images)
        items = read_items(path, "never", columns, table.features if table else ())
        return replace(items, data=as_kind(items.data, kind_read_by(encoder)))

    def keys_of(self, data: Data) -> Array:
        table = table_encoder(self.predictor.encoder)
        return item_keys(data, table.roles if table else ())

    def with_keys(self, wanted: Roster) -> Roster:
        """A name without a key gets that of this run's item."""
        keys = wanted.keys.copy()
        for row, own in self.roster.rows_named(wanted.names).items():
            keys[row] = keys[row] or self.roster.keys[own]
        return Roster(wanted.names, keys)

    def holds(self, sheet: Path) -> bool:
        return sheet.parent.resolve() == self.folder.resolve()

    def precedes(self, sheet: Path) -> bool:
        return saved_at(self.folder / SUMMARY) <= saved_at(sheet)

    def check_not_renumbered_since(self, sheet: Path) -> None:
        """A sheet without keys names the items of the run that it was written for."""
        if saved_at(sheet) < (self.summary.get("renumbered") or 0):
            raise InputError(
                f"{sheet} has no column key, and was saved before {self.folder} was made again "
                "for other or reordered items; label them in its report, whose files have keys."
            )


def runs_near(sheet: Path, out: Path | None) -> Iterator[SavedRun]:
    """The run that holds the sheet, then the last ones made before it was saved, then others."""
    folders = {*sheet.parent.iterdir(), *(out.parent.glob("*") if out else ())}
    saved = saved_at(sheet)

    def order(folder: Path) -> tuple[bool, float]:
        made = saved_at(folder / SUMMARY)
        return made > saved, abs(made - saved)

    runs = sorted(filter(is_run, folders), key=order)
    return map(SavedRun, [sheet.parent] * is_run(sheet.parent) + runs)


def unkeyed(names: list[str]) -> Roster:
    is_numbered = set(names) == set(map(str, range(len(names))))
    return Roster(range(len(names)) if is_numbered else names, np.zeros(len(names), np.uint64))


def saved_at(path: Path) -> float:
    files = table_files(path) if path.is_dir() else [split_sheet(path)[0]]
    return max((file.stat().st_mtime for file in files), default=0)


def _fingerprint(target: Path) -> str:
    return files_hash(table_files(target) if target.is_dir() else [target])
