"""Which folders are runs, and which may be replaced."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from outland.data.columns import some
from outland.errors import InputError
from outland.files import check_apart, check_writable, file_hash, whole_folder
from outland.progress import note
from outland.store.model_folder import MODEL_FILES

PREDICTIONS, SUMMARY, MODEL, REPORT = "predictions.csv", "summary.json", "model", "report.html"
AUDIT, ITEMS = "audit.csv", "items.npz"


def check_run_destination(out: Path, *inputs: Path, overwrite: bool) -> None:
    check_apart(out, *inputs)
    check_writable(out)
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    if not is_run(out):
        raise InputError(f"{out} exists and is not a run folder; choose another --out.")
    if not overwrite:
        raise InputError(f"{out} already holds a run; pass --overwrite, or choose another --out.")


@contextmanager
def whole_run(out: Path, *, overwrite: bool) -> Iterator[Path]:
    """As `whole_folder`. Files that the user has put into the old run stay in the new one."""
    with whole_folder(out, replace=overwrite) as draft:
        yield draft
        if overwrite and out.is_dir() and any(out.iterdir()):
            if not is_run(out):
                raise InputError(f"{out} is no longer a run folder; choose another --out.")
            _keep_additions(out, draft)


def _keep_additions(old: Path, new: Path) -> None:
    own = {old: {entry.name for entry in new.iterdir()} - {MODEL}, old / MODEL: set(MODEL_FILES)}
    own[old].add(read_summary(old).get("target_copy") or "")

    def link(source: str, destination: str) -> None:
        try:
            os.link(source, destination)
        except OSError:  # not every file system has hard links
            shutil.copy2(source, destination)

    shutil.copytree(
        old,
        new,
        symlinks=True,
        ignore=lambda folder, _: own.get(Path(folder), ()),
        copy_function=link,
        dirs_exist_ok=True,
    )
    if added := sorted({entry.name for entry in old.iterdir()} - own[old] - {MODEL}):
        note(f"Kept what else was in {old}: {some(added)}.")
    predictions, written = old / PREDICTIONS, read_summary(old).get("predictions_sha256")
    if predictions.is_file() and file_hash(predictions) != written:
        names = (f"predictions-edited-{number}.csv" for number in count(1))
        name = next(name for name in names if not os.path.lexists(new / name))
        shutil.copy2(predictions, new / name)
        note(
            f"{predictions} {'was' if written else 'may have been'} edited, and is kept as {name}."
        )


def is_run(folder: Path) -> bool:
    try:
        return "outland" in read_summary(folder)["versions"]
    except InputError, KeyError, TypeError:
        return False


def write_summary(folder: Path, summary: dict[str, Any]) -> None:
    text = json.dumps(summary, indent=1, allow_nan=False, default=str)
    (folder / SUMMARY).write_text(text + "\n", encoding="utf-8")


def read_summary(run: Path) -> dict[str, Any]:
    try:
        summary: dict[str, Any] = json.loads((run / SUMMARY).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(
            f"{run / SUMMARY} is missing or damaged; give a folder that outland adapt wrote."
        ) from error
    return summary
