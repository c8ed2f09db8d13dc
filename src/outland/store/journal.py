"""edits.jsonl: what a person has said about a run, one line for each step."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from outland.errors import InputError

JOURNAL = "edits.jsonl"


def read_edits(run: Path) -> list[dict[str, Any]]:
    path = run / JOURNAL
    try:
        return [json.loads(line) for line in _whole_lines(path).splitlines() if line.strip()]
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}); copy it again.") from error


def append_edits(run: Path, edits: Iterable[dict[str, Any]]) -> None:
    """They are on disk when this returns."""
    path = run / JOURNAL
    whole = len(_whole_lines(path))
    with path.open("ab") as file:
        file.truncate(whole)
        file.writelines(json.dumps(edit).encode() + b"\n" for edit in edits)
        file.flush()
        os.fsync(file.fileno())


def _whole_lines(path: Path) -> bytes:
    """A line that a kill cut short was never reported as saved."""
    content = path.read_bytes() if path.is_file() else b""
    return content[: content.rfind(b"\n") + 1]
