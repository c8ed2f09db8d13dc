"""A saved model to one ONNX file."""

import json
from pathlib import Path
from typing import Any

from outland.errors import InputError
from outland.export import to_onnx
from outland.files import check_file_destination, whole_file
from outland.predictor import Predictor


def export(
    predictor: Predictor, out: Path, precision: str = "auto", *, overwrite: bool = False
) -> dict[str, Any]:
    """Returns the preprocessing of each of the file's inputs."""
    if out.suffix.lower() != ".onnx":
        raise InputError(f"An export is an .onnx file, so --out cannot be {out}.")
    if (out.parent / "model.json").exists():
        raise InputError(f"{out} would lie inside a model folder; choose another --out.")
    check_file_destination(out, overwrite=overwrite)
    graph = to_onnx(predictor, precision)
    with whole_file(out) as draft:
        draft.write_bytes(graph.SerializeToString())
    metadata = {entry.key: entry.value for entry in graph.metadata_props}
    preprocessing: dict[str, Any] = json.loads(metadata["preprocessing"])
    return preprocessing
