"""Files and folders that appear whole or not at all, whenever the process is killed."""

import ctypes
import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from outland.errors import InputError

_PARTIAL = ".outland-partial"


def cache_folder() -> Path:
    if chosen := os.environ.get("OUTLAND_CACHE"):
        return Path(chosen)
    from platformdirs import user_cache_path

    return user_cache_path("outland")


def split_sheet(path: Path) -> tuple[Path, str | None]:
    """`book.xlsx#March` names a sheet."""
    named = re.fullmatch(r"(?i)(.+?\.(?:xls[xm]?|ods))#(.+)", path.name)
    return (path.with_name(named[1]), named[2]) if named and not path.exists() else (path, None)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_hash(paths: Iterable[Path]) -> str:
    return hashlib.sha256(bytes.fromhex("".join(map(file_hash, paths)))).hexdigest()


def check_writable(path: Path) -> None:
    """Refuse now what would fail after the long work."""
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK | os.X_OK):
        raise InputError(f"{path} cannot be written, as {parent} is not a folder open to you.")


def check_file_destination(out: Path, *, overwrite: bool) -> None:
    check_writable(out)
    if out.is_dir():
        raise InputError(f"{out} is a folder; give --out the name of a file.")
    if out.exists() and not out.is_file():
        raise InputError(f"{out} is not an ordinary file; choose another --out.")
    if out.exists() and out.stat().st_size and not overwrite:
        raise InputError(f"{out} already exists; pass --overwrite, or choose another --out.")


def check_apart(out: Path, *inputs: Path) -> None:
    """Refuse an `out` that is or holds an input, under any of its names."""
    for given in inputs if out.exists() else ():
        real = split_sheet(given)[0].resolve()
        if real.exists() and any(out.samefile(each) for each in (real, *real.parents)):
            raise InputError(
                f"Writing {out} would destroy the input {given}; choose another --out."
            )


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` once the block has ended well."""
    path = path.resolve()
    with _workspace(path) as workspace:
        draft = workspace / path.name
        yield draft
        _flush(draft)
        draft.replace(path)


@contextmanager
def whole_folder(path: Path, *, replace: bool) -> Iterator[Path]:
    """Yield an empty folder to fill, which becomes `path` once the block has ended well."""
    path = path.resolve()
    with _workspace(path) as workspace:
        draft = workspace / "new"
        draft.mkdir()
        yield draft
        for file in draft.rglob("*"):
            if file.is_file() and not file.is_symlink():
                _flush(file)
        with suppress(OSError):
            path.rmdir()  # an empty folder holds nothing to lose
        if not path.exists():
            draft.rename(path)
        elif not replace:
            raise FileExistsError(f"{path} appeared while it was being made, and was left alone")
        elif not _exchange(draft, path):
            _replace_in_two_steps(draft, path)


@contextmanager
def _workspace(path: Path) -> Iterator[Path]:
    """A hidden folder beside `path`. Its lock tells a live writer's from a killed one's."""
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{path.name[:100]}{_PARTIAL}-"
    for other in path.parent.iterdir():
        if other.name.startswith(prefix) and (other / "in-use").exists():
            with suppress(OSError), FileLock(other / "lock", timeout=0):  # Timeout is an OSError
                shutil.rmtree(other, ignore_errors=True)
    workspace = path.with_name(prefix + uuid4().hex[:8])
    workspace.mkdir()
    try:
        with FileLock(workspace / "lock"):
            (workspace / "in-use").touch()
            yield workspace
    finally:
        shutil.rmtree(workspace, ignore_errors=True)


def _flush(file: Path) -> None:
    # A read-only file is one of the user's, long since written.
    with suppress(PermissionError), file.open("rb+") as handle:
        os.fsync(handle.fileno())


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one atomic step, where the system can. Python has no call for it."""
    if sys.platform == "win32":
        return False
    libc, exchange, here = ctypes.CDLL(None), 2, -100  # RENAME_EXCHANGE or RENAME_SWAP; AT_FDCWD
    if hasattr(libc, "renameat2"):
        return bool(libc.renameat2(here, bytes(first), here, bytes(second), exchange) == 0)
    if hasattr(libc, "renamex_np"):
        return bool(libc.renamex_np(bytes(first), bytes(second), exchange) == 0)
    return False


def _replace_in_two_steps(draft: Path, path: Path) -> None:
    # In plain sight, so that a kill between the two renames loses nothing.
    old = path.with_name(f"{path.name}.old-{uuid4().hex[:8]}")
    path.rename(old)
    try:
        draft.rename(path)
    except OSError:
        old.rename(path)
        raise
    shutil.rmtree(old, ignore_errors=True)
