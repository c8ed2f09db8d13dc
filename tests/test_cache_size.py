"""The cache keeps within its limit, and never removes what is not its own."""

import os
from contextlib import closing

import numpy as np
import pytest

from outland.encoders import cache
from outland.encoders.cache import VectorCache, digest
from outland.encoders.cache_size import entries, trim

VECTORS, NETWORK = f"vectors/{'a' * 24}.sqlite", f"encoders/{'b' * 24}/fp32.onnx"
CHECKPOINT, FOREIGN = f"checkpoints/{'c' * 32}.safetensors", "vectors/mine.sqlite"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Four files of 1 MB, each used later than the one before."""
    monkeypatch.setenv("OUTLAND_CACHE", str(tmp_path))
    for age, name in enumerate([FOREIGN, VECTORS, NETWORK, CHECKPOINT]):
        (file := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(bytes(10**6))
        for path in file, file.parent:
            os.utime(path, (age, age))
    return tmp_path


def held(folder):
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*.*")}


def test_what_was_used_longest_ago_goes_first_and_nothing_in_use(folder, monkeypatch):
    monkeypatch.setenv("OUTLAND_CACHE_GB", "0.0025")
    trim()
    assert held(folder) == {FOREIGN, NETWORK, CHECKPOINT}
    monkeypatch.setenv("OUTLAND_CACHE_GB", "0.0001")
    (folder / NETWORK).parent.touch()
    VectorCache("any", enabled=True).close()
    assert held(folder) & {FOREIGN, NETWORK, CHECKPOINT} == {FOREIGN, NETWORK}


def test_one_long_job_keeps_its_newest_vectors(tmp_path, monkeypatch):
    monkeypatch.setenv("OUTLAND_CACHE", str(tmp_path))
    monkeypatch.setenv("OUTLAND_CACHE_GB", "0.0002")
    monkeypatch.setattr(cache, "_SECONDS_BETWEEN_WRITES", 0)
    keys = [digest(bytes([k])) for k in range(100)]
    with closing(VectorCache("any", enabled=True)) as kept:
        for key in keys:
            kept.put(key, np.ones(768))
        assert kept.get(keys[0]) is None
        assert all(kept.get(key) is not None for key in keys[-10:])
    assert entries("vectors")[0].size < 120_000


def test_the_command_shows_and_clears(folder, outland, refusal):
    assert "3.0 MB\nLimit: 10 GB" in outland("cache", env={"OUTLAND_CACHE_GB": ""}).stdout
    assert "a number above 0" in refusal("cache", env={"OUTLAND_CACHE_GB": "2 GB"})
    assert "Removed 3.0 MB" in outland("cache", "--clear").stdout
    assert held(folder) == {FOREIGN}
