"""Reads true labels, and finds the predicted item that each belongs to. Never by order alone."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from outland.arrays import Array
from outland.data.arrays import open_arrays
from outland.data.columns import ColumnChoices
from outland.data.folders import IMAGE_SUFFIXES
from outland.data.h5ad import cell_labels, cell_names, is_anndata, opened
from outland.data.identity import Matches, Roster, item_keys, pair
from outland.data.inputs import path_of
from outland.data.items import Data, Images, Items
from outland.data.labels import is_missing, label_text
from outland.data.matching import as_kind
from outland.data.read import is_table, read_items
from outland.encoders import kind_read_by
from outland.encoders.base import Compute
from outland.errors import InputError, warn
from outland.record import Record
from outland.report.content import images_of
from outland.runs.neighbours import (
    check_not_renumbered_since,
    holds,
    precedes,
    runs_near,
    with_keys,
)
from outland.runs.rounded import match_rounded
from outland.runs.sheets import COLUMNS, ITEM, LABEL, Sheet
from outland.store.predictions_file import PredictionRows

_IN_MEMORY = "the truth"


@dataclass(frozen=True)
class Truth:
    path: Path | str  # or a name for what was given in memory
    labels: Sequence[str]  # "" where there is none
    roster: Roster  # as far as the file says which items they are
    data: Data | None  # the items themselves, if it has all that the model reads
    label_column: str | None = None


def read_truth(given: Any, run: Record, named: ColumnChoices, *, by_number: bool) -> Truth:
    """`by_number` says that the predicted items have only row numbers for names."""
    path = path_of(given)
    if is_anndata(path or given):
        truth = _from_anndata(path or given, run, named, by_number)
    elif path and not is_table(path, named):
        truth = _from_items(path, read_items(path, "required"), run, by_number)
    elif path or hasattr(given, "columns"):
        truth = _from_table(path or given, run, named, by_number)
    else:
        truth = _from_labels(given, run.roster)
    if not any(truth.labels):
        raise InputError(f"{truth.path} has no labels; fill in the label of some items.")
    return truth


def in_target(truth: Truth, run: Record) -> Matches:
    """From rows of the truth to rows of the run's roster."""
    roster, wanted = run.roster, truth.roster
    if not isinstance(truth.path, Path):
        return roster.find(wanted)
    if roster.is_numbered and truth.data is None and not wanted.keys.any() and any(wanted.names):
        writer = _run_named_by(truth.path, run)
        check_not_renumbered_since(writer, truth.path)
        wanted = with_keys(writer, wanted)
    found = roster.find(wanted)
    if _are_enough(found, truth, roster) or not run.target_path:
        return found
    with suppress(InputError):  # the target has moved or changed its form
        target = run.read(run.target_path)
        now = Roster(target.names, run.keys_of(target.data))
        to_roster = roster.find(now) if roster.keys.any() or not roster.is_numbered else {}
        images = images_of(run.predictor.encoder, target.data)
        if isinstance(truth.data, Images) and images is not None:  # rows with more than an image
            near = Roster(target.names, item_keys(images)).find(wanted)
        elif images is None or truth.label_column:
            near = match_rounded(truth.path, truth.label_column, run.target_path, now.keys)
        else:
            near = {}
        near = {row: to_roster[own] for row, own in near.items() if own in to_roster}
        found = max(found, near, key=len)
    return found | _by_file_name(wanted, roster, found)


def _run_named_by(sheet: Path, run: Record) -> Record:
    """Row numbers are those of the run that holds the sheet, or that it was written after."""
    for other in runs_near(sheet, run.folder):
        is_earlier = other.target_path == run.target_path and precedes(other, sheet)
        if holds(other, sheet) or (is_earlier and not precedes(run, sheet)):
            return other
    return run


def in_predictions(truth: Truth, run: Record, roster: Roster, rows: PredictionRows) -> Matches:
    """The same for predictions of other items, which have no keys."""
    if truth.data is None and truth.roster.keys.any():
        raise InputError(
            f"{truth.path} labels the target of a run, and these predictions are of other items; "
            "leave out --predictions."
        )
    found = roster.find(truth.roster)
    if found or truth.data is None or not roster.is_numbered:
        return found | _by_file_name(truth.roster, roster, found)
    # The model's answers for the truth's items show whether those are the predicted ones.
    if len(truth.data) == len(roster):
        again = run.predictor.predict(truth.data, Compute())
        own = roster.rows_named(rows.items)
        order = sorted(own, key=own.__getitem__)
        names = np.array(list(map(label_text, again.classes.tolist())))
        same = np.isclose(again.unknown_score, rows.unknown_score[order], atol=0.05, equal_nan=True)
        same &= (names[again.closest] == np.array(rows.closest)[order]) | again.rejected
        if np.mean(same | (again.numbers < 0)) > 0.98:
            return {row: row for row in range(len(roster))}
    raise InputError(
        f"The rows of {truth.path} are not those that were predicted, or not in their order; "
        "run predict on that file itself, or name the items with --id."
    )


def labels_by_row(truth: Truth, found: Matches, roster: Roster) -> dict[int, str]:
    given = [row for row, label in enumerate(truth.labels) if label]
    labels: dict[int, str] = {}
    for row in given:
        if row in found and labels.setdefault(found[row], truth.labels[row]) != truth.labels[row]:
            item = str(roster.names[found[row]])
            raise InputError(
                f"{truth.path} gives the item {item!r} two labels; remove one of them."
            )
    if not labels and truth.data is None and not any(truth.roster.names):
        raise InputError(
            f"Only their order ties the rows of {truth.path} to the predictions, and that may have "
            "changed; give it the items' feature columns, or a column item."
        )
    if not labels:
        raise InputError(
            f"No item of {truth.path} is among the predictions, by its content or by a name like "
            f"{str(roster.names[0])!r}; give the same items, or the columns item and label."
        )
    if strangers := sum(row not in found for row in given):
        warn(
            f"{strangers:,} items of {truth.path} are not among the predictions, and are left out."
        )
    return labels


def _are_enough(found: Matches, truth: Truth, roster: Roster) -> bool:
    return len(found) >= min(len(truth.labels), len(roster))


def _from_labels(given: Any, roster: Roster) -> Truth:
    if isinstance(given, Mapping):
        wanted = Roster(list(map(label_text, given)), _no_keys(list(given)))
        return Truth(_IN_MEMORY, _texts(given.values()), wanted, None)
    if len(given) != len(roster):
        raise InputError(
            f"The truth has {len(given):,} labels for {len(roster):,} items; give one each, "
            "or a dict from items to labels."
        )
    return Truth(_IN_MEMORY, _texts(given), roster, None)


def _texts(labels: Iterable[object]) -> list[str]:
    return ["" if is_missing(label) else label_text(label) for label in labels]


def _from_items(path: Path, items: Items, run: Record, by_number: bool) -> Truth:
    assert items.labels is not None
    labels = _texts(items.labels.tolist())
    if path.is_dir():
        names = [""] * len(items) if by_number else items.names
        return Truth(path, labels, Roster(names, item_keys(items.data)), items.data)
    if not by_number:  # `embed` keeps the items' names beside their vectors
        kept = open_arrays(path, [ITEM]).get(ITEM, np.full(len(items), ""))
        return Truth(path, labels, Roster(list(map(label_text, kept)), _no_keys(labels)), None)
    data = as_kind(items.data, kind_read_by(run.predictor.encoder))
    return Truth(path, labels, Roster([""] * len(items), run.keys_of(data)), data)


def _from_anndata(given: Any, run: Record, named: ColumnChoices, by_number: bool) -> Truth:
    """Cells go by their names, as the truth may hold other genes or another normalisation."""
    where = str(given) if isinstance(given, Path) else _IN_MEMORY
    with opened(given) as adata:
        labels = cell_labels(adata, where, named.label or run.columns.label).tolist()
        names = cell_names(adata, where, named.id or run.columns.id, is_quiet=True)
    if not (by_number or isinstance(names, range)):
        return Truth(where, labels, Roster(names, _no_keys(labels)), None)
    data = run.read(given).data
    return Truth(where, labels, Roster([""] * len(labels), run.keys_of(data)), data)


def _from_table(path: Any, run: Record, named: ColumnChoices, by_number: bool) -> Truth:
    used = run.columns
    sheet = Sheet(path, [*named.named, *used.named])
    find = sheet.header.find
    label = sheet.header.require(
        named.label or find(used.label) or find(LABEL) or used.label or LABEL
    )
    labels, keys = sheet.column(label), sheet.keys
    # The user's own table may have a feature called "item".
    is_bare = set(sheet.cells.columns) <= {label, *map(find, COLUMNS)}
    item = None if ITEM in map(str.lower, run.summary["feature_columns"]) else find(ITEM)
    column = named.id or find(used.id) or (find(ITEM) if is_bare else item)
    data = None
    if sheet.cells.width > 1 and not (keys.any() or (is_bare and column)):
        with suppress(InputError):  # it lacks some of the features
            data = run.read(path, replace(used, label=label, id=None)).data
            keys = run.keys_of(data)
    if not column and not by_number:
        column = next((c for c in sheet.cells.columns if _holds_images(sheet.column(c))), None)
        if column and data is None:
            data = Images([Path(sheet.where).parent / name for name in sheet.column(column)])
            keys = item_keys(data)
    names = sheet.column(column) if column else [""] * len(labels)
    return Truth(sheet.where, labels, Roster(names, keys), data, label)


def _holds_images(cells: list[str]) -> bool:
    return bool(cells) and Path(cells[0]).suffix.lower() in IMAGE_SUFFIXES


def _no_keys(rows: Sequence[str]) -> Array:
    return np.zeros(len(rows), dtype=np.uint64)


def _by_file_name(wanted: Roster, roster: Roster, found: Matches) -> Matches:
    """Where one side's content is not at hand: by a file name that each side has only once."""
    if roster.is_numbered or (wanted.keys.all() and roster.keys.all()):
        return {}

    def unique(paths: Sequence[str] | range, taken: set[int]) -> list[tuple[int, str]]:
        names = [str(path).replace("\\", "/").rpartition("/")[2] for path in paths]
        counts = Counter(names)
        once = ((row, name) for row, name in enumerate(names) if counts[name] == 1)
        return [(row, name) for row, name in once if row not in taken and _holds_images([name])]

    return pair(unique(wanted.names, set(found)), unique(roster.names, set(found.values())))
