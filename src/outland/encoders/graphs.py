"""Pretrained encoders are converted to ONNX once and kept, so that later runs need no torch."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from outland.encoders.cache import digest
from outland.encoders.runtimes import Network, onnxruntime_network, openvino_network
from outland.errors import InputError
from outland.files import cache_folder, whole_file, whole_folder
from outland.progress import note

# Part of every cache key. Raise it when conversion or preprocessing changes the vectors.
RECIPE = 1

# Writes fp32.onnx into a folder and returns facts about the encoder, `weights` (a hash) among them.
Converter = Callable[[str, Path], dict[str, Any]]
Quantiser = Callable[["Graph", Path], None]  # writes the int8 file


@dataclass(frozen=True)
class Graph:
    name: str
    folder: Path
    facts: dict[str, Any]
    quantise: Quantiser

    def file(self, precision: str) -> Path:
        fp32 = self.folder / "fp32.onnx"
        if precision != "int8":
            return fp32
        int8 = self.folder / "int8.onnx"
        if not _is_whole(int8):
            with whole_file(int8) as draft:
                self.quantise(self, draft)
                _size_file(int8).write_text(str(draft.stat().st_size))
        return int8

    def network(self, precision: str) -> Network:
        return _load(self.file(precision), precision)

    def check_weights(self, weights: str) -> None:
        if self.facts["weights"] != weights:
            raise InputError(
                f"The weights of {self.name} here are not those that the model was fitted with "
                f"(hash {weights[:12]}); supply the same weights, or adapt again."
            )


def find_graph(name: str, convert: Converter, quantise: Quantiser) -> Graph:
    key = digest(repr((RECIPE, name, _local_files(Path(name)))).encode()).hex()[:24]
    folder = cache_folder() / "encoders" / key
    with suppress(OSError, ValueError):
        if _is_whole(folder / "fp32.onnx"):
            return Graph(name, folder, json.loads((folder / "facts.json").read_text()), quantise)
    note(f"Preparing {name} for this machine (once).")
    with whole_folder(folder, replace=True) as draft:
        facts = convert(name, draft)
        (draft / "facts.json").write_text(json.dumps(facts))
        _size_file(draft / "fp32.onnx").write_text(str((draft / "fp32.onnx").stat().st_size))
    return Graph(name, folder, facts, quantise)


def _local_files(path: Path) -> list[tuple[str, int, int]]:
    """Lets the key notice new weights in a user's folder."""
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files if f.is_file()]


def _size_file(graph: Path) -> Path:
    return graph.with_suffix(".size")


def _is_whole(graph: Path) -> bool:
    with suppress(OSError):
        return _size_file(graph).read_text() == str(graph.stat().st_size)
    return False


@lru_cache(maxsize=2)
def _load(file: Path, precision: str) -> Network:
    return openvino_network(file, precision) if precision == "bf16" else onnxruntime_network(file)
