"""The user's own items with their labels, to hand over. The originals are only read."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from outland.arrays import Array
from outland.data.folders import TABLE_SUFFIXES
from outland.data.h5ad import SUFFIX, cell_names, is_anndata
from outland.data.identity import Roster
from outland.data.inputs import path_of
from outland.data.items import Items, Texts
from outland.data.matching import as_table
from outland.data.read import is_table
from outland.errors import InputError
from outland.files import check_apart, split_sheet
from outland.record import Record
from outland.report.content import images_of
from outland.runs.copies import PICTURES
from outland.runs.outputs import check_out
from outland.runs.sorted_images import UNREADABLE, write_folders
from outland.store.predictions_file import PredictionRows
from outland.store.run_folder import PREDICTIONS


def sort(run: Record, out: Path, *, overwrite: bool = False) -> Counter[str]:
    """Returns the number of items by label."""
    target, features, predictions = run.target_path, run.facts["feature_columns"], run.rows
    if target and not split_sheet(target)[0].exists():
        raise InputError(f"{target} does not exist; say where the target is with --target.")
    inputs = list(filter(None, (run.folder, target)))
    _check_outside(out, run.folder, *filter(None, (path_of(run.facts["source"]), target)))
    if is_anndata(_given_target(run)):
        from outland.runs.annotated import write_anndata

        if out.suffix.lower() != SUFFIX:
            raise InputError(f"The target is AnnData, so --out must be too, as in sorted{SUFFIX}.")
        check_out(out, inputs, overwrite=overwrite)
        write_anndata(annotated(run), out)
        return Counter(label or UNREADABLE for label in predictions.labels)
    items, where = run.read(target) if target else run.target, target or "The target"
    table: Any = target if target and is_table(target, run.columns, features) else None
    if not target and (given := as_table(items.data)):
        table = given.cells
    elif not target and isinstance(items.data, Texts):
        import polars as pl

        table = pl.DataFrame({"text": items.data.values})
    if table is not None and out.suffix.lower() in TABLE_SUFFIXES:
        from outland.runs.sorted_table import write_table

        check_out(out, inputs, features, overwrite=overwrite)
        order = np.argsort(_rows_of(predictions, run, items))
        write_table(out, table, [*run.columns.named, *features], predictions, order)
    else:
        images = images_of(run.predictor.encoder, items.data)
        if images is None and table is not None:
            raise InputError(f"{where} is a table, so --out must be one too, as in sorted.csv.")
        if images is None:
            raise InputError(
                f"{where} holds {items.data.kind}, which have nothing to sort; use {PREDICTIONS}."
            )
        if out.suffix.lower() in TABLE_SUFFIXES:
            raise InputError(f"{where} holds images, so --out must be a folder and not {out}.")
        write_folders(out, images.take(_rows_of(predictions, run, items)), predictions)
    return Counter(label or UNREADABLE for label in predictions.labels)


def annotated(run: Record) -> Any:
    from outland.runs.annotated import annotated_copy

    target = _given_target(run)
    if not is_anndata(target):
        raise InputError("The run has no AnnData as its target; use its predictions, or sort.")
    if isinstance(target, Path):
        order = np.argsort(_rows_of(run.rows, run, run.read(target)))
    else:  # its values may have been normalised in place since, which makes no other cells
        names = cell_names(target, "the target", run.columns.id, is_quiet=True)
        if list(map(str, names)) != run.rows.items:
            raise InputError("The target's cells have changed since the run; adapt again.")
        order = np.arange(len(names))
    return annotated_copy(target, run.rows, order)


def _given_target(run: Record) -> Any:
    """Its path, or the AnnData object that it was, which a saved run does not keep."""
    return run.target_path or getattr(run.target.data, "origin", None)


def _check_outside(out: Path, run: Path | None, *inputs: Path) -> None:
    check_apart(out, *([run, run / PREDICTIONS] if run else []), *inputs)
    for given in inputs:
        if out.resolve().is_relative_to(given.resolve()):
            raise InputError(f"{out} lies inside the input {given}; choose another --out.")


def _rows_of(predictions: PredictionRows, run: Record, items: Items) -> Array:
    """Where each predicted item stands in the target now."""
    then, target = run.roster, run.target_path or "The target"
    if then.is_numbered and not then.keys.any():
        raise InputError(
            f"{target} has changed since the run, so its rows may no longer be those that were "
            "labelled; give the original with --target, or adapt again."
        )
    # The run's own copy is in its order, but its trimmed texts and PNG files have other keys.
    is_copy = isinstance(items.data, Texts) or run.facts.get("target_copy") == PICTURES
    keys = then.keys if is_copy and not run.target_path else run.keys_of(items.data)
    now = Roster(items.names, keys).find(then)
    named = then.rows_named(predictions.items)
    rows = [now.get(named.get(row, -1), -1) for row in range(len(predictions.items))]
    if -1 in rows:
        raise InputError(
            f"{target} has changed since the run, and no longer has the item "
            f"{predictions.items[rows.index(-1)]!r}; give the original with --target, "
            "or adapt again."
        )
    if not len(items) == len(set(rows)) == len(rows):
        raise InputError(
            f"{target} has gained items since the run, or {PREDICTIONS} no longer has one row "
            "for each; adapt again."
        )
    return np.array(rows)
