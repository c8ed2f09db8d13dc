"""Which files a command may write. `--overwrite` replaces results, and never the user's work."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from outland.data.arrays import open_arrays
from outland.data.columns import Header
from outland.data.folders import table_suffix
from outland.data.h5ad import is_anndata, opened
from outland.errors import InputError
from outland.files import check_apart, check_file_destination
from outland.runs.sheets import COLUMNS, ITEM, LABEL
from outland.store.run_folder import ITEMS, PREDICTIONS, is_run, read_summary


def check_out(
    out: Path, inputs: Sequence[Path], features: Sequence[str] = (), *, overwrite: bool
) -> None:
    """A run among the `inputs` brings its own source and target. `features` are its columns."""
    check_apart(out, *inputs)
    for run in {folder for given in inputs for folder in (given, given.parent) if is_run(folder)}:
        summary = read_summary(run)
        check_apart(
            out, *map(Path, filter(None, (summary["source"], summary["target"]))), run / PREDICTIONS
        )
    real = out.resolve()
    if real.name in (PREDICTIONS, ITEMS) and is_run(real.parent):
        raise InputError(f"{out} is part of a run; choose another --out.")
    check_file_destination(out, overwrite=overwrite)
    if out.exists() and (content := _users_content(out, features)):
        raise InputError(f"{out} holds {content}, and is never replaced; choose another --out.")


def _users_content(file: Path, features: Sequence[str]) -> str | None:
    with suppress(InputError, StopIteration):  # what cannot be read is no input either
        if file.suffix.lower() == ".npz":
            return None if open_arrays(file, ["skipped"]) else "arrays that embed did not write"
        if is_anndata(file):
            with opened(file) as adata:
                return None if "unknown_score" in adata.obs else "cells that sort did not write"
        if table_suffix(file):
            from outland.data.tables.cells import read_blocks

            cells = next(read_blocks(file, [*COLUMNS, *features])).cells
            find = Header(cells.columns, file).find
            if find("unknown_score"):
                return None
            if find(ITEM) and find(LABEL):
                return "labels for an audit or for corrections"
            return "items like the model's own" if features and all(map(find, features)) else None
    return None
