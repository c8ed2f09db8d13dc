"""A whole predictor as one ONNX graph: from what the encoder reads to a label and its scores."""

import json

import ndonnx as ndx
import numpy as np
import onnx
from spox._future import ValuePropBackend, value_prop_backend

from outland.data.labels import UNKNOWN, label_text
from outland.errors import InputError
from outland.export.encoders import inputs_of
from outland.model.scores import chance_of_new
from outland.predictor import Predictor
from outland.version import __version__

_ITEMS = "items"  # the name of the batch axis


def to_onnx(predictor: Predictor, precision: str = "auto") -> onnx.ModelProto:
    """`precision` is that of a pretrained encoder: int8, fp32, or the nearer to the model's own."""
    if precision not in ("auto", "fp32", "int8"):
        raise InputError(f"An export cannot have the precision {precision!r}; choose fp32 or int8.")
    # ndonnx would start a session of ONNX Runtime for each of thousands of constants.
    with value_prop_backend(ValuePropBackend.REFERENCE):
        return _build(predictor, precision)


def _build(predictor: Predictor, precision: str) -> onnx.ModelProto:
    inputs = inputs_of(predictor.encoder, precision)
    arguments = {
        each.name: ndx.argument(shape=(_ITEMS, *each.shape), dtype=each.dtype) for each in inputs
    }
    vectors = ndx.concat([each.encode(arguments[each.name]) for each in inputs], axis=1)
    probabilities, unknown_score = predictor.model(vectors)
    classes = [label_text(name) for name in predictor.classes.tolist()]
    names = ndx.asarray(np.array([*classes, UNKNOWN]))
    closest = ndx.argmax(probabilities, axis=1)
    is_known = unknown_score <= predictor.threshold
    new = chance_of_new(unknown_score, predictor.lean)
    outputs = {
        "label": ndx.take(names, ndx.where(is_known, closest, len(classes)), axis=0),
        "unknown_score": unknown_score,
        "confidence": ndx.where(is_known, (1.0 - new) * ndx.max(probabilities, axis=1), new),
        "closest": ndx.take(names, closest, axis=0),
        "probabilities": probabilities,
    }
    graph = ndx.build(arguments, outputs)
    for output in graph.graph.output:
        output.type.tensor_type.shape.dim[0].dim_param = _ITEMS
    graph.producer_name, graph.producer_version = "outland", __version__
    metadata = {
        "classes": classes,
        "unknown_label": UNKNOWN,
        "threshold": predictor.threshold,
        "method": predictor.method,
        "unknown_share": predictor.unknown_share,
        "unknown_share_interval": predictor.unknown_share_interval,
        "preprocessing": {each.name: each.preprocessing for each in inputs},
    }
    texts = {name: json.dumps(value) for name, value in metadata.items()}
    for each in inputs:
        texts |= each.files
    onnx.helper.set_model_props(graph, texts)
    return graph
