"""SigLIP's image half and DINOv2-S, from uint8 pixels (1, size, size, 3) to a vector.

The channels between their blocks are rotated, which changes no vector: a few are many times larger
than the rest, and one step for all would round the rest away. The first block is not rounded: on
drawings, that would change the vectors ten times as much as rounding all the others.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto
from PIL import Image

from outland.arrays import Array
from outland.encoders.mixed.layers import Layers
from outland.encoders.mixed.linear import Checkpoint, Linear, rotated
from outland.encoders.mixed.merging import merged
from outland.encoders.mixed.writer import Value, Writer
from outland.encoders.weights import IMAGE_HALF, IMAGENET, siglip_config

_DINOV2_SIZE, _DINOV2_DEPTH, _DINOV2_HEADS = 224, 12, 6
# Of SigLIP's tokens, half-way through. That changes its vectors about as much as int8 does; merging
# earlier, or merging DINOv2's, changes them several times as much.
_MERGED_SHARE = 0.4


class _Block(NamedTuple):
    qkv: Linear
    projection: Linear
    up: Linear
    down: Linear


def write_siglip(source: Path, file: Path) -> dict[str, Any]:
    config, weights = siglip_config(source, "vision_config"), Checkpoint(source, f"{IMAGE_HALF}.")
    size, width, layer = config["image_size"], config["hidden_size"], weights.layer
    layers = Layers(node := Writer(), config["num_attention_heads"], 1e-6, "tanh")
    x = _patches(layers, layer("embeddings.patch_embedding"), size, (0.5,) * 3, (0.5,) * 3)
    places = weights["embeddings.position_embedding.weight"]
    x, depth = node("Add", x, rotated(places)), config["num_hidden_layers"]
    for k in range(depth):
        if k == depth // 2:
            x, log_sizes = merged(layers, x, places.shape, int(_MERGED_SHARE * len(places)))
            layers = replace(layers, log_sizes=log_sizes)
        at = f"encoder.layers.{k}"
        qkv = layer(*(f"{at}.self_attn.{part}_proj" for part in "qkv"))
        block = _Block(
            qkv.after(layer(f"{at}.layer_norm1")),
            layer(f"{at}.self_attn.out_proj"),
            layer(f"{at}.mlp.fc1").after(layer(f"{at}.layer_norm2")),
            layer(f"{at}.mlp.fc2"),
        )
        x = _block(layers, x, block, exact=k == 0)
    x = _pooled(layers, layers.norm(x, np.ones(width)), weights)
    hidden = layers.exact(layers.norm(x, *layer("head.layernorm")), layer("head.mlp.fc1"))
    x = node("Add", x, layers.exact(layers.activation(hidden), layer("head.mlp.fc2")))
    node.save(layers.unit_length(x), (1, width), file)
    return {"size": size, "crop": None, "width": width}


def write_dinov2(source: Path, file: Path) -> dict[str, Any]:
    weights, layers = Checkpoint(source), Layers(node := Writer(), _DINOV2_HEADS, 1e-6)
    layer, places = weights.layer, weights["pos_embed"][0]
    patch, width = layer("patch_embed.proj"), places.shape[1]
    x = _patches(layers, patch, _DINOV2_SIZE, IMAGENET["mean"], IMAGENET["std"])
    x = node("Add", x, rotated(_resized(places[1:], _DINOV2_SIZE // patch.weight.shape[-1])))
    x = node("Concat", rotated(weights["cls_token"] + places[0]), x, axis=1)
    for k in range(_DINOV2_DEPTH):
        at = f"blocks.{k}"
        block = _Block(
            layer(f"{at}.attn.qkv").after(layer(f"{at}.norm1")),
            layer(f"{at}.attn.proj").scaled(weights[f"{at}.ls1.gamma"]),
            layer(f"{at}.mlp.fc1").after(layer(f"{at}.norm2")),
            layer(f"{at}.mlp.fc2").scaled(weights[f"{at}.ls2.gamma"]),
        )
        x = _block(layers, x, block, exact=k == 0, first_only=k == _DINOV2_DEPTH - 1)
    x = node("MatMul", node("Reshape", x, [1, width]), rotated(np.eye(width)))
    node.save(layers.norm(x, *layer("norm")), (1, width), file)
    return {"size": _DINOV2_SIZE, "crop": 1.0, "width": width}


def _patches(layers: Layers, convolution: Linear, size: int, mean: Any, std: Any) -> Value:
    node, side = layers.node, convolution.weight.shape[-1]
    pixels, count = node.input("pixels", np.uint8, (1, size, size, 3)), size // side
    x = node("Transpose", node("Reshape", pixels, [count, side, count, -1]), perm=[0, 2, 1, 3])
    x = node("Cast", node("Reshape", x, [1, count**2, -1]), to=TensorProto.FLOAT)
    weight = convolution.weight.transpose(0, 2, 3, 1) / (255 * np.array(std))
    # Whole numbers around 0 lose nothing in bf16.
    bias = convolution.bias + (weight * (128 - 255 * np.array(mean))).sum(axis=(1, 2, 3))
    layer = Linear(weight.reshape(len(weight), -1), bias).writing_rotated()
    return layers.exact(node("Sub", x, 128.0), layer)


def _resized(places: Array, side: int) -> Array:
    """A square grid of position embeddings, as timm resizes it."""
    grids = (Image.fromarray(each.reshape(round(len(places) ** 0.5), -1)) for each in places.T)
    smaller = [grid.resize((side, side), Image.Resampling.BICUBIC) for grid in grids]
    return np.stack([np.asarray(grid).ravel() for grid in smaller], axis=1)


def _block(
    layers: Layers, x: Value, block: _Block, *, exact: bool, first_only: bool = False
) -> Value:
    node, ones = layers.node, np.ones(len(block.down.bias))
    rounding = layers.of_normal, layers.of_any, layers.of_gelu
    of_normal, of_any, of_gelu = (layers.exact,) * 3 if exact else rounding
    qkv = block.qkv.reading_rotated()
    mixed = layers.attention(layers.norm(x, ones), qkv, of_normal, first_only=first_only)
    x = layers.first_token(x) if first_only else x
    x = node("Add", x, of_any(mixed, block.projection.writing_rotated()))
    hidden = layers.activation(of_normal(layers.norm(x, ones), block.up.reading_rotated()))
    return node("Add", x, of_gelu(hidden, block.down.writing_rotated()))


def _pooled(layers: Layers, x: Value, weights: Checkpoint) -> Value:
    """SigLIP's attention from one fixed query, for which no token needs a key or a value."""
    node, heads, norm = layers.node, layers.heads, weights.layer("post_layernorm")
    parts = (np.split(weights[f"head.attention.in_proj_{part}"], 3) for part in Linear._fields)
    query, *others = map(Linear, *parts, strict=True)
    key, value = (each.after(norm).reading_rotated() for each in others)
    width = len(query.bias)
    asked = (query.weight @ weights["head.probe"].ravel() + query.bias).reshape(heads, 1, -1)
    sought = asked @ key.weight.reshape(heads, -1, width) * (heads / width) ** 0.5
    scores = node("Transpose", node("MatMul", x, sought[:, 0].T), perm=[0, 2, 1])
    x = node("Reshape", node("MatMul", layers.softmax(scores), x), [heads, 1, width])
    x = node("MatMul", x, value.weight.reshape(heads, -1, width).transpose(0, 2, 1))
    x = node("Add", node("Reshape", x, [1, width]), value.bias)
    return layers.exact(x, weights.layer("head.attention.out_proj"))
