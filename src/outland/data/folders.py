"""Folders of tables, and of images: one subfolder per class where labels are wanted."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from outland.arrays import Array
from outland.data.columns import some
from outland.data.items import Images, Items, Labels
from outland.data.limits import check_limit
from outland.errors import InputError, warn
from outland.files import split_sheet

IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff"),
    *(".ppm", ".pgm", ".pbm", ".jp2", ".avif", ".heic", ".heif"),
}
DELIMITED, JSON_LINES = (".csv", ".tsv", ".txt"), (".jsonl", ".ndjson")
PARQUET, WORKBOOKS = (".parquet", ".pq"), (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = {*DELIMITED, *JSON_LINES, *PARQUET, *WORKBOOKS}

# What Windows, macOS and network drives put among a user's files.
_LITTER = {"__macosx", "$recycle.bin", "@eadir", "thumbs.db", "desktop.ini"}


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _LITTER


def visible_files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[str]:
    """Paths relative to `folder`, with forward slashes. Links are followed, but not in circles."""
    real = folder.resolve()
    # A run kept among the items is no item.
    if real in above or (above and (folder / "model" / "model.json").exists()):
        return
    with os.scandir(folder) as entries:
        visible = sorted((e.name, e.is_dir()) for e in entries if not is_hidden(e.name))
    for name, is_folder in visible:
        if is_folder:
            yield from (f"{name}/{rest}" for rest in visible_files(folder / name, (*above, real)))
        else:
            yield name


def has_images(folder: Path) -> bool:
    return any(_suffix(name) in IMAGE_SUFFIXES for name in visible_files(folder))


def table_suffix(path: Path | str) -> str:
    """Of a table file, under any `.gz` and before any sheet's name; else empty."""
    name = split_sheet(Path(path))[0].name.lower()
    if (packed := _suffix(name.removesuffix(".gz"))) in (*DELIMITED, *JSON_LINES):
        return packed
    return _suffix(name) if _suffix(name) in TABLE_SUFFIXES else ""


def table_files(folder: Path) -> list[Path]:
    """In the order that a file manager shows: batch2 before batch10."""
    names = [name for name in visible_files(folder) if table_suffix(name)]
    names.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    return [folder / name for name in names]


def read_image_folder(folder: Path, labels: Labels) -> Items:
    """The top folders are the labels, if those are wanted and every image lies in one."""
    files = list(visible_files(folder))
    names = [name for name in files if _suffix(name) in IMAGE_SUFFIXES]
    if not names:
        raise InputError(f"{folder} holds no images or tables; check the path.")
    check_limit("items", len(names), folder)
    if len(names) < len(files):
        others = Counter(_suffix(name) for name in files if _suffix(name) not in IMAGE_SUFFIXES)
        kinds = some(suffix or "no extension" for suffix, _ in others.most_common())
        warn(f"Files in {folder} that are not images get no row: {others.total():,} ({kinds}).")
    loose = next((name for name in names if "/" not in name), None)
    if loose and labels == "required":
        raise InputError(
            f"{folder / loose} has no label; put every image in a subfolder named after its class."
        )
    classes = None if loose or labels == "never" else _folder_labels(folder, names)
    return Items(Images([folder / name for name in names]), names, classes)


def _folder_labels(folder: Path, names: list[str]) -> Array:
    tops = [name.partition("/")[0] for name in names]
    subfolders = {p.name for p in folder.iterdir() if p.is_dir() and not is_hidden(p.name)}
    if empty := sorted(subfolders - set(tops)):
        warn(f"Class folders without images are ignored: {some(empty)}.")
    # macOS stores accents as separate characters.
    return np.array([unicodedata.normalize("NFC", top) for top in tops])


def _suffix(name: str) -> str:
    _, dot, suffix = name.rpartition(".")
    return dot + suffix.lower() if dot and "/" not in suffix else ""
