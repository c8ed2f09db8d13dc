"""What a run knows. A new one is told each part; one that was opened reads it on first use."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from outland import findings
from outland.arrays import Array, balanced_rows
from outland.data.columns import ColumnChoices
from outland.data.folders import table_files
from outland.data.identity import Roster, item_keys, unkeyed
from outland.data.inputs import read_sources
from outland.data.items import Data, Items, take_rows
from outland.data.labels import UNKNOWN, default_unknown_label, label_text
from outland.data.matching import as_kind
from outland.edits import Edit, Said
from outland.encoders import kind_read_by, read_for, table_encoder
from outland.encoders.base import Compute, Encoded
from outland.errors import InputError, quietly
from outland.files import files_hash, split_sheet
from outland.geometry import evenly
from outland.methods.base import Fit
from outland.predictor import Predictions, Predictor
from outland.sources.examples import rows_to_keep
from outland.store.journal import read_edits
from outland.store.model_folder import load_model
from outland.store.predictions_file import PredictionRows, read_predictions
from outland.store.roster_file import read_roster
from outland.store.run_folder import ITEMS, PREDICTIONS
from outland.store.state_file import State, read_state

# The parts that each edit outdates.
_DERIVED = "said", "answered", "predictor", "labelled", "groups", "rows", "summary", "whole_state"


class Record:
    def __init__(self, facts: dict[str, Any], folder: Path | None = None) -> None:
        """`facts` are the entries of summary.json."""
        self.facts, self.folder = facts, folder
        self.columns = ColumnChoices(**facts["columns"])
        self.target_path: Path | None = facts["target"] and Path(facts["target"])

    @cached_property
    def edits(self) -> list[Edit]:
        return read_edits(self.folder) if self.folder else []

    def add_edits(self, edits: Iterable[Edit]) -> None:
        if "groups" in vars(self):
            self.state = replace(self.state, groups=self._last_groups())
        self.edits = [*self.edits, *edits]
        for name in _DERIVED:
            vars(self).pop(name, None)

    @property
    def is_as_saved(self) -> bool:
        """Whether the files in its folder show all its edits."""
        return self.folder is not None and len(self.edits) == self.facts.get("edits", 0)

    @cached_property
    def fitted(self) -> Predictor:
        """As it was fitted or last saved."""
        assert self.folder
        return load_model(self.folder)

    @cached_property
    def compute(self) -> Compute:
        return Compute(cache=self.fitted.parameters.get("cache", True))

    @cached_property
    def state(self) -> State:
        assert self.folder
        if not self.has_state:
            raise InputError(
                f"{self.folder} was made by an earlier release, which kept too little to take "
                "answers; adapt its source and target again."
            )
        return read_state(self.folder)

    @property
    def has_state(self) -> bool:
        return bool(self.facts["format"] > 2)

    @cached_property
    def said(self) -> Said:
        return Said.of(self.edits, self.first_classes, self.unreadable)

    @cached_property
    def first_classes(self) -> Array:
        """Those of the fit, before any answer."""
        return np.array(self.state.classes)

    @cached_property
    def unreadable(self) -> dict[int, str]:
        """Rows of the target, with the reasons."""
        return dict(self.state.skipped)

    @cached_property
    def readable(self) -> Array:
        """The rows of the target that have a vector."""
        return np.delete(np.arange(self.facts["items"]["target"]), list(self.unreadable))

    def positions(self, rows: Iterable[int]) -> Array:
        """Of readable rows, among the vectors."""
        return np.searchsorted(self.readable, list(rows))

    @cached_property
    def answered(self) -> tuple[Fit, Array]:
        """The fit with all answers and names, and its classes."""
        positions = self.positions(self.said.answers)
        return self.said.apply(self.state.survey, self.first_classes, positions)

    @cached_property
    def predictor(self) -> Predictor:
        if self.is_as_saved:
            return self.fitted
        fit, classes = self.answered
        chosen = self.fitted.parameters["unknown_label"]
        unknown_label = default_unknown_label(classes) if chosen is None else chosen
        return self.fitted.with_fit(fit, classes, unknown_label)

    @property
    def class_numbers(self) -> Array:
        """From the number of a class of the fit, or of "something else", to its number now."""
        now = [*map(label_text, self.predictor.classes.tolist()), UNKNOWN]
        number = {name: k for k, name in enumerate(now)}
        return np.array([number[name] for name in [*self.said.names, UNKNOWN]])

    @cached_property
    def labelled(self) -> Predictions:
        """The target, as a whole."""
        fit, _ = self.answered
        assert fit.target_probabilities is not None and fit.target_unknown is not None
        gaps = Encoded(fit.target_unknown, self.unreadable)
        labelled = self.predictor.decide(gaps, fit.target_probabilities, fit.target_unknown)
        rows = list(self.said.answers)  # these hold whatever the threshold
        labelled.rejected[rows] = labelled.unknown_score[rows] == 1
        return labelled

    @property
    def first_labelled(self) -> Predictions:
        """As the fit left it, before any answer."""
        fit = self.state.survey.answered({})
        assert fit.target_probabilities is not None and fit.target_unknown is not None
        first = self.fitted.with_fit(fit, self.first_classes, UNKNOWN)
        gaps = Encoded(fit.target_unknown, self.unreadable)
        return first.decide(gaps, fit.target_probabilities, fit.target_unknown)

    @cached_property
    def groups(self) -> Array:
        """For each target item, its cluster among the rejected ones, from 1; else 0."""
        if self.is_as_saved and self.state.groups is not None:
            return np.where(self.labelled.rejected, self.state.groups, 0)
        return findings.groups(self.state, self.predictor, self.labelled, self.target_vectors)

    def _last_groups(self) -> Array:
        """An item that has left its group remembers it, so that an undo restores the number."""
        before = 0 if self.state.groups is None else self.state.groups
        return np.where(self.groups > 0, self.groups, before).astype(np.int32)

    @cached_property
    def whole_state(self) -> State:
        """With the groups, and with some target items of each label and all answered ones."""
        if self.is_as_saved:
            return self.state
        vectors, cells = self.target_vectors.values, self.labelled.numbers + self.groups
        rows = balanced_rows(cells[self.readable], rows_to_keep(vectors))
        answered = self.positions(self.said.answers)
        rows = np.union1d(rows, answered[evenly(len(answered), len(rows))])
        sample = take_rows(vectors, rows)
        return replace(
            self.state, target_rows=rows, target_vectors=sample, groups=self._last_groups()
        )

    @cached_property
    def rows(self) -> PredictionRows:
        if self.folder and self.is_as_saved:
            return read_predictions(self.folder / PREDICTIONS)
        return PredictionRows.of(self.roster.names, self.labelled, self.groups)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The entries of summary.json: what was run, and what the labels add up to."""
        if self.is_as_saved:
            return self.facts
        names, found = self.roster.names, (self.predictor, self.labelled, self.groups)
        by = self.facts["by"]
        return self.facts | {
            **findings.totals(*found, self.said, self.target_vectors),
            "chain": findings.chain(self.name, self.state, self.said, self.labelled, self.groups),
            "periods": by and findings.periods(self.target.data, by, self.labelled, self.groups),
            "corrected": [str(names[row]) for row in sorted(self.said.answers)],
            "undecided": [str(names[row]) for row in sorted(self.said.undecided)],
            "edits": len(self.edits),
        }

    @property
    def name(self) -> str:
        """In a chain of runs."""
        return str(self.facts["name"] or f"run {self.facts['number']}")

    @cached_property
    def roster(self) -> Roster:
        if not self.folder:
            return Roster(self.target.names, self.keys_of(self.target.data))
        if self.facts["format"] > 1:
            return read_roster(self.folder / ITEMS)
        # Format 1 kept no keys. They come from its target, if that is still the same.
        with suppress(InputError, OSError):
            target = self.target_path or Path()
            files = table_files(target) if target.is_dir() else [target]
            if self.facts["target_fingerprint"] in (None, files_hash(files)):
                items = self.read(target)
                if set(map(str, items.names)) == set(self.rows.items):
                    return Roster(items.names, self.keys_of(items.data))
        return unkeyed(self.rows.items)

    @cached_property
    def target(self) -> Items:
        """Read again, and put in the run's order."""
        path = self.target_path
        if not path and self.folder and (copy := self.facts["target_copy"]):
            return replace(self.read(self.folder / copy, ColumnChoices()), names=self.roster.names)
        if not path or not split_sheet(path)[0].exists():
            raise InputError(
                f"The run's target, {path or 'given in memory'}, is not at hand; "
                "say where it is with --target."
            )
        with quietly():
            items = self.read(path)
        keys = self.keys_of(items.data)
        if np.array_equal(keys, self.roster.keys):
            return replace(items, names=self.roster.names)
        found = Roster(items.names, keys).find(self.roster)
        if lost := len(self.roster) - len(found):
            raise InputError(
                f"{path} has changed since the run, and lacks {lost:,} of its items; "
                "give the original with --target, or adapt again."
            )
        rows = np.array([found[row] for row in range(len(found))])
        return Items(items.data.take(rows), self.roster.names)

    @cached_property
    def target_vectors(self) -> Encoded:
        if len(self.state.target_rows) == len(self.readable):
            return Encoded(self.state.target_vectors, self.unreadable)
        with quietly():
            return self.fitted.encoder.encode(self.target.data, self.compute)

    @cached_property
    def source(self) -> Items | None:
        """Only to show examples, so it may be gone or changed."""
        with suppress(InputError), quietly():
            if paths := self.facts["sources"]:
                items, _ = read_sources(paths, None, self.columns, (), "the source")
                items = replace(items, data=as_kind(items.data, kind_read_by(self.fitted.encoder)))
                return items if self.fingerprint(items) == self.facts["source_keys"] else None
        return None

    def fingerprint(self, items: Items) -> str:
        keys = self.keys_of(items.data.take(evenly(len(items), 64)))
        return f"{len(items)}:{int(keys @ np.arange(1, len(keys) + 1, dtype=np.uint64)):x}"

    def read(self, given: Any, columns: ColumnChoices | None = None) -> Items:
        """Items as the run's model reads them."""
        return read_for(self.fitted.encoder, given, "the input", columns or self.columns)

    def keys_of(self, data: Data) -> Array:
        return item_keys(data, self.roles)

    @cached_property
    def roles(self) -> tuple[tuple[str, str], ...]:
        """Of a table's columns."""
        table = table_encoder(self.fitted.encoder)
        return table.roles if table else ()
