"""The two built-in sentence encoders, from token ids (items, tokens) to vectors."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto

from outland.arrays import Array
from outland.encoders.mixed.layers import Layers, whole_numbers
from outland.encoders.mixed.linear import Checkpoint
from outland.encoders.mixed.writer import Value, Writer

_DEPTH, _HEADS, _EPSILON = 6, 12, 1e-12
# Each block's query, key, value, projection, norm, both halves of its MLP, and norm.
_BERT = (
    *(f"attention.self.{part}" for part in ("query", "key", "value")),
    *("attention.output.dense", "attention.output.LayerNorm"),
    *("intermediate.dense", "output.dense", "output.LayerNorm"),
)
_DISTILBERT = (
    *(f"attention.{part}_lin" for part in ("q", "k", "v", "out")),
    *("sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"),
)
_PLACES = "embeddings.position_embeddings.weight"


def write_minilm(source: Path, file: Path) -> dict[str, Any]:
    weights, layers = Checkpoint(source), Layers(Writer(), _HEADS, _EPSILON)
    places = weights[_PLACES] + weights["embeddings.token_type_embeddings.weight"][0]
    x = _mean_token(layers, weights, places, "encoder", _BERT)
    layers.node.save(layers.unit_length(x), ("items", places.shape[1]), file)
    return _facts(source, places.shape[1])


def write_distiluse(source: Path, file: Path) -> dict[str, Any]:
    weights, layers = Checkpoint(source), Layers(node := Writer(), _HEADS, _EPSILON)
    x = _mean_token(layers, weights, weights[_PLACES], "transformer", _DISTILBERT)
    dense = Checkpoint(source / "2_Dense").layer("linear")
    node.save(node("Tanh", layers.exact(x, dense)), ("items", len(dense.bias)), file)
    return _facts(source, len(dense.bias))


def _facts(source: Path, width: int) -> dict[str, Any]:
    length = json.loads((source / "sentence_bert_config.json").read_bytes())["max_seq_length"]
    return {"width": width, "length": length, "head": 1, "tail": 1}


def _mean_token(
    layers: Layers, weights: Checkpoint, places: Array, stack: str, parts: tuple[str, ...]
) -> Value:
    node, layer = layers.node, weights.layer
    ids = node.input("token_ids", np.int64, ("items", "tokens"))
    words, steps = whole_numbers(weights["embeddings.word_embeddings.weight"], 127)
    x = node("Cast", node("Gather", words, ids), to=TensorProto.FLOAT)
    x = node("Mul", x, node("Gather", steps[:, None], ids))
    x = node("Add", x, node("Slice", places, [0], node("Shape", ids, start=1), [0]))
    x = layers.norm(x, *layer("embeddings.LayerNorm"))
    for k in range(_DEPTH):
        *qkv, projection, first_norm, up, down, norm = (f"{stack}.layer.{k}.{p}" for p in parts)
        mixed = layers.attention(x, layer(*qkv), layers.of_any)
        x = layers.norm(node("Add", x, layers.of_any(mixed, layer(projection))), *layer(first_norm))
        hidden = layers.activation(layers.of_any(x, layer(up)))
        x = layers.norm(node("Add", x, layers.of_gelu(hidden, layer(down))), *layer(norm))
    return node("ReduceMean", x, [1], keepdims=0)
