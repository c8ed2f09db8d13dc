"""Vectors kept between runs, by the item's content and by all that shapes the vector.

Not `diskcache`: it unpickles what it finds, has no checksums, and writes ten times slower.
"""

import hashlib
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Lock

import numpy as np

from outland.arrays import Array
from outland.errors import warn
from outland.files import cache_folder

_SECONDS_BETWEEN_WRITES = 1.0


def digest(*parts: bytes) -> bytes:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(part)
    return hashed.digest()


class VectorCache:
    """Shared by threads and by processes. A cache that fails is dropped, and the run goes on."""

    def __init__(self, recipe: str, *, enabled: bool) -> None:
        self._path = cache_folder() / "vectors" / f"{digest(recipe.encode()).hex()[:24]}.sqlite"
        self._lock = Lock()
        self._pending: list[tuple[bytes, bytes, int]] = []
        self._written = time.monotonic()
        self._database: sqlite3.Connection | None = None
        if enabled:
            with self._guarded():
                self._open()

    def get(self, key: bytes) -> Array | None:
        with self._guarded():
            if self._database:
                query = "SELECT vector, checksum FROM vectors WHERE key = ?"
                row = self._database.execute(query, (key,)).fetchone()
                if row and isinstance(row[0], bytes) and zlib.crc32(key + row[0]) == row[1]:
                    return np.frombuffer(row[0], dtype=np.float32)
        return None

    def put(self, key: bytes, vector: Array) -> None:
        with self._guarded():
            if self._database:
                content = vector.astype(np.float32).tobytes()
                self._pending.append((key, content, zlib.crc32(key + content)))
                if time.monotonic() - self._written > _SECONDS_BETWEEN_WRITES:
                    self._write(self._database)

    def close(self) -> None:
        with self._guarded():
            if self._database:
                self._write(self._database)
                self._database.close()
                self._database = None

    def _open(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(self._path, timeout=60, check_same_thread=False)
        self._database.execute(
            "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, checksum INT)"
        )

    def _write(self, database: sqlite3.Connection) -> None:
        with database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", self._pending)
        self._pending.clear()
        self._written = time.monotonic()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (OSError, sqlite3.DatabaseError) as error:
                if self._database:
                    self._database.close()
                self._database = None
                if type(error) is sqlite3.DatabaseError:  # the file is damaged: start anew
                    with suppress(OSError, sqlite3.DatabaseError):
                        self._path.unlink()
                        self._open()
                else:
                    warn(f"Vectors are not being cached in {self._path.parent}: {error}.")
