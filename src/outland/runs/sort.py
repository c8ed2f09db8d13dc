"""The user's own items with their labels, to hand over. The originals are only read."""

from collections import Counter
from pathlib import Path

import numpy as np

from outland.arrays import Array
from outland.data.folders import TABLE_SUFFIXES
from outland.data.identity import Roster
from outland.data.items import Items
from outland.data.read import is_table
from outland.errors import InputError
from outland.files import check_apart, split_sheet
from outland.report.content import images_of
from outland.runs.outputs import check_out
from outland.runs.saved import SavedRun
from outland.runs.sorted_images import UNREADABLE, write_folders
from outland.store.predictions_file import PredictionRows, read_predictions
from outland.store.run_folder import PREDICTIONS


def sort(
    run: Path, out: Path, target: Path | None = None, *, overwrite: bool = False
) -> Counter[str]:
    """Returns the number of items by label. `target` stands in for the run's, if that has moved."""
    saved = SavedRun(run, target)
    target, features = saved.target, saved.summary["feature_columns"]
    predictions = read_predictions(run / PREDICTIONS)
    if not split_sheet(target)[0].exists():
        raise InputError(f"{target} does not exist; say where the target is with --target.")
    _check_outside(out, run, Path(saved.summary["source"]), target)
    items, as_table = saved.read(target), is_table(target, saved.columns, features)
    if as_table and out.suffix.lower() in TABLE_SUFFIXES:
        from outland.runs.sorted_table import write_table

        check_out(out, [run, target], features, overwrite=overwrite)
        order = np.argsort(_rows_of(predictions, saved, items))
        write_table(out, target, [*saved.columns.named, *features], predictions, order)
    else:
        images = images_of(saved.predictor.encoder, items.data)
        if images is None and as_table:
            raise InputError(f"{target} is a table, so --out must be one too, as in sorted.csv.")
        if images is None:
            raise InputError(
                f"{target} holds vectors, which have nothing to sort; use {run / PREDICTIONS}."
            )
        if out.suffix.lower() in TABLE_SUFFIXES:
            raise InputError(f"{target} holds images, so --out must be a folder and not {out}.")
        write_folders(out, images.take(_rows_of(predictions, saved, items)), predictions)
    return Counter(label or UNREADABLE for label in predictions.labels)


def _check_outside(out: Path, run: Path, *inputs: Path) -> None:
    check_apart(out, run, *inputs, run / PREDICTIONS)
    for given in inputs:
        if out.resolve().is_relative_to(given.resolve()):
            raise InputError(f"{out} lies inside the input {given}; choose another --out.")


def _rows_of(predictions: PredictionRows, run: SavedRun, items: Items) -> Array:
    """Where each predicted item stands in the target now."""
    then = run.roster
    if then.is_numbered and not then.keys.any():
        raise InputError(
            f"{run.target} has changed since the run, so its rows may no longer be those that were "
            "labelled; give the original with --target, or adapt again."
        )
    now = Roster(items.names, run.keys_of(items.data)).find(then)
    named = then.rows_named(predictions.items)
    rows = [now.get(named.get(row, -1), -1) for row in range(len(predictions.items))]
    if -1 in rows:
        raise InputError(
            f"{run.target} has changed since the run, and no longer has the item "
            f"{predictions.items[rows.index(-1)]!r}; give the original with --target, "
            "or adapt again."
        )
    if not len(items) == len(set(rows)) == len(rows):
        raise InputError(
            f"{run.target} has gained items since the run, or {PREDICTIONS} no longer has one row "
            "for each; adapt again."
        )
    return np.array(rows)
