"""What the cache folder holds, and keeping that within a limit."""

import math
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from outland.errors import InputError
from outland.files import cache_folder

_USUAL_GB = 10
_IN_USE = 600  # seconds; another process may be about to read what was used this lately
# By these names alone, since OUTLAND_CACHE may be a folder that also holds the user's own files.
_HEX = "[0-9a-f]"
PARTS = {
    "vectors": _HEX * 24 + ".sqlite",
    "encoders": _HEX * 24,
    "checkpoints": _HEX * 32 + ".safetensors",
}


class Entry(NamedTuple):
    used: float
    size: int
    path: Path


def size_limit() -> float:
    """In bytes."""
    chosen = os.environ.get("OUTLAND_CACHE_GB") or _USUAL_GB
    with suppress(ValueError):
        if 0 < float(chosen) < math.inf:
            return float(chosen) * 1e9
    raise InputError(f"OUTLAND_CACHE_GB is {chosen!r}; set it to a number above 0, such as 2.5.")


def entries(*parts: str) -> list[Entry]:
    """The least recently used first."""
    found = []
    for part in parts:
        for path in (cache_folder() / part).glob(PARTS[part]):
            with suppress(OSError):  # another process has just removed it
                files = path.iterdir() if path.is_dir() else [path]
                size = sum(file.stat().st_size for file in files)
                found.append(Entry(path.stat().st_mtime, size, path))
    return sorted(found)


def mark_used(path: Path) -> None:
    with suppress(OSError):  # a cache that cannot be written can still be read
        os.utime(path)


def trim() -> None:
    found = entries(*PARTS)
    excess = sum(entry.size for entry in found) - size_limit()
    for entry in found:
        if excess > 0 and time.time() - entry.used > _IN_USE:
            with suppress(OSError):
                _remove(entry.path)
                excess -= entry.size


def clear() -> int:
    """Returns the number of bytes that it freed."""
    found = entries(*PARTS)
    for entry in found:
        _remove(entry.path)
    return sum(entry.size for entry in found)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
