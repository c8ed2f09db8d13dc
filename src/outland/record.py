"""What a run knows. A new one is told each part; one that was opened reads it on first use."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from outland.arrays import Array, sample_rows
from outland.data.columns import ColumnChoices
from outland.data.folders import table_files
from outland.data.identity import Roster, item_keys, unkeyed
from outland.data.items import Data, Items
from outland.data.labels import UNKNOWN, Labelling, label_text
from outland.data.matching import as_table
from outland.encoders import pictures_alone, read_for, suggest_names, table_encoder
from outland.encoders.base import Encoded
from outland.errors import InputError
from outland.files import files_hash
from outland.geometry import cluster_sums
from outland.groups import find_groups
from outland.options import Options
from outland.predictor import Predictions, Predictor
from outland.store.model_folder import load_model
from outland.store.predictions_file import PredictionRows, read_predictions
from outland.store.roster_file import read_roster
from outland.store.run_folder import ITEMS, PREDICTIONS


class Record:
    options = Options()
    source: Items
    target: Items
    labelling: Labelling
    source_vectors: Encoded  # those that `predictor.model` takes
    target_vectors: Encoded
    labelled: Predictions  # the target, as a whole

    def __init__(self, facts: dict[str, Any], folder: Path | None = None) -> None:
        """`facts` are the entries of summary.json."""
        self.facts, self.folder = facts, folder
        self.columns = ColumnChoices(**facts["columns"])
        self.target_path = facts["target"] and Path(facts["target"])

    @cached_property
    def predictor(self) -> Predictor:
        assert self.folder
        return load_model(self.folder)

    @cached_property
    def roster(self) -> Roster:
        if not self.folder:
            table = as_table(self.source.data)
            roles = () if table is None else tuple(table.roles.of.items())
            return Roster(self.target.names, item_keys(self.target.data, roles))
        if self.facts["format"] > 1:
            return read_roster(self.folder / ITEMS)
        # Format 1 kept no keys. They come from its target, if that is still the same.
        with suppress(InputError, OSError):
            target = self.target_path
            files = table_files(target) if target.is_dir() else [target]
            if self.facts["target_fingerprint"] in (None, files_hash(files)):
                items = self.read(target)
                if set(map(str, items.names)) == set(self.rows.items):
                    return Roster(items.names, self.keys_of(items.data))
        return unkeyed(self.rows.items)

    @cached_property
    def rows(self) -> PredictionRows:
        if self.folder:
            return read_predictions(self.folder / PREDICTIONS)
        return PredictionRows.of(self.target.names, self.labelled, self.groups)

    @cached_property
    def groups(self) -> Array:
        """For each target item, its cluster among the rejected ones, from 1; else 0."""
        groups = np.zeros(len(self.labelled), dtype=np.int64)
        rejected, vectors = self.labelled.rejected, self.target_vectors
        if rejected.any():
            features = self.predictor.model.features(vectors.values[rejected[vectors.rows]])
            groups[rejected] = find_groups(features)
        return groups

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The facts, and what the labels add up to."""
        if self.folder:
            return self.facts
        classes = [label_text(name) for name in self.predictor.classes.tolist()]
        numbers, names = self.labelled.numbers, self.target.names
        counts = np.bincount(numbers[numbers >= 0], minlength=len(classes) + 1).tolist()
        in_source = set(np.unique(self.labelling.source).tolist())
        return self.facts | {
            "classes": classes,
            "named": [name for k, name in enumerate(classes) if k not in in_source],
            "counts": dict(zip([*classes, UNKNOWN], counts, strict=True)),
            "unknown_share": self.predictor.unknown_share,
            "unknown_share_interval": self.predictor.unknown_share_interval,
            "groups": int(self.groups.max(initial=0)),
            "group_names": self._suggested_names(classes),
            "corrected": [str(names[row]) for row in sorted(self.labelling.corrections)],
        }

    def _suggested_names(self, taken: list[str]) -> list[str]:
        """One for each group, if the encoder can read words too."""
        if pictures_alone(self.predictor.encoder) is None or not self.groups.any():
            return []
        groups = self.groups[self.target_vectors.rows]
        rows = np.flatnonzero(groups)[sample_rows(int(np.count_nonzero(groups)), 20_000)]
        vectors = self.target_vectors.values[rows].astype(np.float32)
        sums = cluster_sums(vectors, groups[rows] - 1, groups.max())
        return suggest_names(self.predictor.encoder, sums, taken) or []

    def read(self, given: Any, columns: ColumnChoices | None = None) -> Items:
        """Items as the run's model reads them."""
        return read_for(self.predictor.encoder, given, "the input", columns or self.columns)

    def keys_of(self, data: Data) -> Array:
        table = table_encoder(self.predictor.encoder)
        return item_keys(data, table.roles if table else ())
