"""Pretrained encoders are converted to ONNX once and kept, so that later runs need no torch."""

import json
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from outland.encoders.cache import digest
from outland.encoders.cache_size import mark_used, trim
from outland.encoders.runtimes import (
    Network,
    onnxruntime_network,
    openvino_network,
    processor_has_bf16,
)
from outland.encoders.weights import REVISIONS, source_files, weights_hash
from outland.errors import InputError, warn
from outland.files import cache_folder, whole_file, whole_folder
from outland.progress import note

# Part of every cache key. Raise it when conversion or preprocessing changes the vectors.
RECIPE = 2
FP32, MIXED, _INT8 = "fp32.onnx", "mixed.onnx", "int8.onnx"
TOKENIZER, _FACTS = "tokenizer.json", "facts.json"


@dataclass(frozen=True)
class Graph:
    """A converted encoder. What is missing, damaged or stale is made again when it is asked for."""

    name: str
    locate: Callable[[str], Path]  # finds the published files
    convert: Callable[[Path, Path], dict[str, Any]]  # writes `first` into a folder; returns facts
    quantise: Callable[[Graph, Path], None] | None = None  # writes the int8 file
    variant: str = ""
    first: str = FP32

    @property
    def folder(self) -> Path:
        key = digest(repr((RECIPE, self.name, self.variant)).encode()).hex()[:24]
        return cache_folder() / "encoders" / key

    @cached_property
    def facts(self) -> dict[str, Any]:
        """Those of `convert`, and `weights`, the hash of the published files."""
        facts: dict[str, Any] = json.loads(self.file(_FACTS).read_bytes())
        return facts

    def file(self, name: str) -> Path:
        """One that `convert` wrote."""
        from filelock import FileLock

        if not self._is_usable(name):
            self.folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder.with_suffix(".lock")):
                if not self._is_usable(name):  # another process may have made it meanwhile
                    self._build()
                    trim()
        mark_used(self.folder)
        return self.folder / name

    def onnx(self, precision: str) -> Path:
        if precision != "int8" or self.quantise is None:
            return self.file(self.first)
        int8 = self.folder / _INT8
        if not _is_whole(int8):
            self.file(FP32)  # building it anew would take the draft's folder away
            with whole_file(int8) as draft:
                self.quantise(self, draft)
                _checksum_file(int8).write_text(_checksum(draft))
        return int8

    def network(self, precision: str) -> Network:
        return _load(self, precision, self.folder, self.facts["graph"])

    def source(self) -> Path:
        """The published files again, which must be those that were converted."""
        path = self.locate(self.name)
        if weights_hash(path) != self.facts["weights"]:
            raise InputError(
                f"The weights of {self.name} have changed since they were prepared; run this again."
            )
        return path

    def check_weights(self, weights: str, *, format_1: bool) -> None:
        """Format 1 hashed the loaded network, and resized position embeddings vary by processor."""
        if self.facts["tensors" if format_1 else "weights"] == weights:
            return
        if not (format_1 and self.facts.get("resized")):
            raise InputError(
                f"The weights of {self.name} here are not those that the model was fitted with "
                f"(hash {weights[:12]}); give the same weights with --encoder, or adapt again."
            )
        if not self.facts["pinned"]:
            warn(f"This model's format cannot show that {self.name} still has the same weights.")

    def _is_usable(self, name: str) -> bool:
        if not (_is_whole(self.folder / _FACTS) and _is_whole(self.folder / name)):
            return False
        stamps = json.loads((self.folder / _FACTS).read_bytes())["stamps"]
        if Path(self.name).is_absolute():
            return bool(stamps == _stamps(source_files(self.locate(self.name))))
        # The hub's cache may have been emptied, which takes nothing from the conversion.
        return bool(_stamps(list(map(Path, stamps))).items() <= stamps.items())

    def _build(self) -> None:
        note(f"Preparing {self.name} for this machine (once).")
        source = self.locate(self.name)
        with whole_folder(self.folder, replace=True) as draft:
            facts = self.convert(source, draft) | {
                "weights": weights_hash(source),
                "pinned": source.name in REVISIONS.values(),
                "stamps": _stamps(source_files(source)),
                "graph": _checksum(draft / self.first),
            }
            (draft / _FACTS).write_text(json.dumps(facts))
            for file in list(draft.iterdir()):
                _checksum_file(file).write_text(_checksum(file))


def mixed_graph(name: str, locate: Callable[[str], Path]) -> Graph:
    return Graph(name, locate, _convert_to_mixed, variant=MIXED, first=MIXED)


def _convert_to_mixed(source: Path, folder: Path) -> dict[str, Any]:
    from outland.encoders.mixed.convert import convert

    return convert(source, folder)


def _stamps(files: list[Path]) -> dict[str, str]:
    return {str(file): _stamp(file) for file in files if file.is_file()}


def _stamp(file: Path) -> str:
    status = file.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _checksum_file(file: Path) -> Path:
    return file.with_suffix(".crc")


def _checksum(file: Path) -> str:
    checksum = 0
    with file.open("rb") as content:
        while block := content.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return str(checksum)


def _is_whole(file: Path) -> bool:
    with suppress(OSError):
        return _checksum_file(file).read_bytes() == _checksum(file).encode()
    return False


@lru_cache(maxsize=2)
def _load(graph: Graph, precision: str, *_identity: object) -> Network:
    file = graph.onnx(precision)
    if precision in ("bf16", "mixed") and processor_has_bf16():
        return openvino_network(file, "bf16")
    return onnxruntime_network(file)
