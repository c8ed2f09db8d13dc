"""Reads parts of a safetensors file, here or on the hub, without loading the rest."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

_BLOCK = 1 << 25  # bytes; on the hub, each is a request

Entries = dict[str, dict[str, Any]]  # by name: dtype, shape, and data_offsets from the file's start


def read_entries(file: IO[bytes], prefix: str = "") -> Entries:
    """The tensors whose names start with `prefix`, sorted by name."""
    file.seek(0)
    length = int.from_bytes(file.read(8), "little")
    if length > _BLOCK:
        raise ValueError("not a safetensors file")
    return {
        name: entry | {"data_offsets": [8 + length + at for at in entry["data_offsets"]]}
        for name, entry in sorted(json.loads(file.read(length)).items())
        if name.startswith(prefix) and name != "__metadata__"
    }


def is_whole(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return bool(_span(read_entries(file))[1] == path.stat().st_size)
    except OSError, ValueError:
        return False


def tensors_hash(path: Path, prefix: str) -> str:
    """The same whatever else the file holds."""
    hashed = hashlib.sha256()
    with path.open("rb") as file:
        for name, entry in read_entries(file, prefix).items():
            hashed.update(repr((name, entry["dtype"], entry["shape"])).encode())
            for block in _blocks(file, *entry["data_offsets"]):
                hashed.update(block)
    return hashed.hexdigest()


def as_own_file(file: IO[bytes], entries: Entries) -> tuple[int, Iterator[bytes]]:
    """The size and content of a file with just these tensors, which must lie together."""
    start, stop = _span(entries)
    moved = {
        name: entry | {"data_offsets": [at - start for at in entry["data_offsets"]]}
        for name, entry in entries.items()
    }
    header = json.dumps(moved).encode()
    header += b" " * (-len(header) % 8)

    def content() -> Iterator[bytes]:
        yield len(header).to_bytes(8, "little") + header
        yield from _blocks(file, start, stop)

    return 8 + len(header) + stop - start, content()


def _span(entries: Entries) -> tuple[int, int]:
    offsets = [at for entry in entries.values() for at in entry["data_offsets"]]
    return min(offsets), max(offsets)


def _blocks(file: IO[bytes], start: int, stop: int) -> Iterator[bytes]:
    for at in range(start, stop, _BLOCK):
        file.seek(at)
        wanted = min(_BLOCK, stop - at)
        if len(block := file.read(wanted)) != wanted:
            raise OSError(f"{len(block):,} bytes were read in place of {wanted:,}")
        yield block
