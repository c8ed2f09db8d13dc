"""A model on disk: model.json, its arrays as safetensors, and any trained network as ONNX."""

import hashlib
import json
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from outland.arrays import Array
from outland.encoders import relocated
from outland.errors import InputError
from outland.files import whole_folder
from outland.model import Model
from outland.predictor import Predictor
from outland.sketch import Sketch
from outland.store.migration import from_format_1
from outland.store.packing import NETWORK, pack_fields, unpack
from outland.version import __version__

FORMAT_VERSION = 3
MODEL_FILES = _INDEX, _ARRAYS, _NETWORK = "model.json", "arrays.safetensors", NETWORK


def save_model(predictor: Predictor, folder: Path) -> None:
    """Replaces an earlier model, and nothing else."""
    held = {file.name for file in folder.iterdir()} - {".DS_Store"} if folder.is_dir() else set()
    is_only_model = {_INDEX, _ARRAYS} <= held <= set(MODEL_FILES)
    if folder.is_file() or (held and not is_only_model):
        raise InputError(f"{folder} exists and holds more than a model; save to another path.")
    with whole_folder(folder, replace=True) as draft:
        write_model(predictor, draft)


def write_model(predictor: Predictor, folder: Path) -> None:
    arrays: dict[str, Array] = {}
    files: dict[str, bytes] = {}
    index: dict[str, Any] = {"format": FORMAT_VERSION, "outland": __version__}
    index |= pack_fields(replace(predictor, classes=predictor.classes.tolist()), arrays, files)
    files[_ARRAYS] = safetensors.numpy.save(arrays)
    index["sha256"] = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    files[_INDEX] = json.dumps(index, indent=1, allow_nan=False).encode()
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


def is_model(folder: Path) -> bool:
    return (folder / _INDEX).is_file() and (folder / _ARRAYS).is_file()


def load_model(path: Path, encoder: str | None = None) -> Predictor:
    """`path` is a model folder, or a run folder that holds one. `encoder` says where the weights
    of its pretrained encoder are now."""
    if not path.is_dir():
        raise InputError(f"{path} is not a folder; give a run folder or a model folder.")
    is_run = (path / "model").is_dir() or (path / "summary.json").is_file()
    folder = path / "model" if is_run and not (path / _INDEX).is_file() else path
    try:
        index = json.loads(_read(folder / _INDEX))
        if index["format"] > FORMAT_VERSION:
            raise InputError(
                f"{folder} was saved by Outland {index['outland']} in a newer format; "
                "upgrade Outland to open it."
            )
        predictor = _unpack(index, _checked_files(folder, index["sha256"]))
        return replace(predictor, encoder=relocated(predictor.encoder, encoder))
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{folder / _INDEX} is cut short or damaged; copy it again.") from error


def _read(file: Path) -> bytes:
    if not file.is_file():
        raise InputError(f"{file} is missing; give a whole run or model folder.")
    return file.read_bytes()


def _checked_files(folder: Path, hashes: dict[str, str]) -> dict[str, bytes]:
    files = {name: _read(folder / name) for name in (_ARRAYS, _NETWORK) if name in hashes}
    for name, content in files.items():
        if hashlib.sha256(content).hexdigest() != hashes[name]:
            raise InputError(f"{folder / name} is cut short or damaged; copy it again.")
    return files


def _unpack(index: dict[str, Any], files: dict[str, bytes]) -> Predictor:
    arrays = safetensors.numpy.load(files[_ARRAYS])
    if index["format"] == 1:
        from_format_1(index, arrays)
    plain = {"parameters": index.pop("parameters"), "classes": np.array(index["classes"])}
    parts = unpack(
        {f.name: index[f.name] for f in fields(Predictor) if f.name in index}, arrays, files
    )
    sketch = Sketch(**parts["sketch"]) if parts.get("sketch") else None
    return Predictor(**parts | plain | {"model": Model(**parts["model"]), "sketch": sketch})
