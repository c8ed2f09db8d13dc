"""Steps, encoders and their arrays as JSON beside safetensors, and back. Nothing is pickled."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from outland.arrays import Array, is_sparse
from outland.encoders import encoder_class
from outland.encoders.base import Encoder
from outland.model import STEPS
from outland.model.step import Step

NETWORK = "network.onnx"


def pack_fields(whole: Any, arrays: dict[str, Array], files: dict[str, bytes]) -> dict[str, Any]:
    """Of a dataclass. Its arrays and any network are added to `arrays` and `files`."""

    def pack(value: object) -> object:
        if isinstance(value, Step | Encoder):
            kind = "step" if isinstance(value, Step) else "encoder"
            return {kind: type(value).__name__, "fields": pack_fields(value, arrays, files)}
        if is_dataclass(value):
            return pack_fields(value, arrays, files)
        if isinstance(value, np.ndarray):
            arrays[key := str(len(arrays))] = np.ascontiguousarray(value)
            return {"array": key}
        if is_sparse(value):
            rows: Any = value
            return {"sparse": pack([rows.data, rows.indices, rows.indptr]), "shape": rows.shape}
        if isinstance(value, bytes):
            files[NETWORK] = value
            return {"file": NETWORK}
        if isinstance(value, list | tuple):
            return [pack(each) for each in value]
        return value.item() if isinstance(value, np.generic) else value

    return {field.name: pack(getattr(whole, field.name)) for field in fields(whole)}


def unpack(value: Any, arrays: Mapping[str, Array], files: Mapping[str, bytes]) -> Any:
    """A dataclass other than a step or an encoder comes back as a dict of its fields."""
    match value:
        case {"step": str(name), "fields": dict(packed)}:
            return STEPS[name](**unpack(packed, arrays, files))
        case {"encoder": str(name), "fields": dict(packed)}:
            return encoder_class(name)(**unpack(packed, arrays, files))
        case {"array": str(key)}:
            return arrays[key]
        case {"sparse": list(parts), "shape": list(shape)}:
            from scipy.sparse import csr_array

            return csr_array(unpack(parts, arrays, files), shape=tuple(shape))
        case {"file": str(name)}:
            return files[name]
        case dict():
            return {key: unpack(each, arrays, files) for key, each in value.items()}
        case list():
            return tuple(unpack(each, arrays, files) for each in value)
    return value
