"""Each encoder as the start of an ONNX graph, with the steps that its user must do first."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import ndonnx as ndx
import onnx
import spox
import spox.opset.ai.onnx.v21 as op

from outland.encoders.base import Encoder, VectorInput
from outland.encoders.genes import GeneInput
from outland.encoders.graphs import Graph
from outland.encoders.images import FrozenImages, Pixels
from outland.encoders.tables import TableInput
from outland.encoders.texts import FrozenTexts

_PADDING = -1

Network = Callable[[spox.Var], spox.Var]


@dataclass(frozen=True)
class Input:
    """One input of the graph, and the way from a batch of it to its part of the vectors."""

    name: str
    shape: tuple[int | str, ...]  # of one item
    dtype: ndx.DType[Any]
    encode: Callable[[ndx.Array], ndx.Array]
    preprocessing: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # go into the metadata as they are


def inputs_of(encoder: Encoder, precision: str) -> list[Input]:
    match encoder:
        case VectorInput():
            return [Input("vectors", (encoder.width,), ndx.float32, lambda vectors: vectors)]
        case GeneInput():
            return [_genes(encoder)]
        case Pixels():
            return [_pixels(encoder)]
        case FrozenImages():
            return [_frozen_images(encoder, precision)]
        case FrozenTexts():
            return [_frozen_texts(encoder, precision)]
        case TableInput():
            return _table(encoder, precision)
    raise AssertionError(f"{type(encoder).__name__} has no ONNX form")


def _genes(encoder: GeneInput) -> Input:
    def encode(counts: ndx.Array) -> ndx.Array:
        if encoder.total is None:
            return counts
        totals = ndx.clip(ndx.sum(counts, axis=1, keepdims=True), min=1e-30)
        return ndx.log(1.0 + counts / totals * encoder.total)

    name = "counts" if encoder.total else "scaled"
    facts = {"genes": encoder.genes, "ids": encoder.ids}
    return Input(name, (len(encoder.genes),), ndx.float32, encode, facts)


def _pixels(encoder: Pixels) -> Input:
    def encode(pixels: ndx.Array) -> ndx.Array:
        if encoder.network is None:
            flat = ndx.reshape(pixels, (-1, encoder.size**2 * encoder.channels))
            return ndx.astype(flat, ndx.float32)
        return ndx.asarray(_inline(onnx.load_from_string(encoder.network))(pixels.unwrap_spox()))

    shape = encoder.size, encoder.size, encoder.channels
    return Input("pixels", shape, ndx.uint8, encode, _image_steps(encoder, encoder.channels))


def _frozen_images(encoder: FrozenImages, precision: str) -> Input:
    network, facts = _pretrained(encoder, encoder.graph(), precision)
    shape, steps = (encoder.size, encoder.size, 3), _image_steps(encoder, 3)
    return Input("pixels", shape, ndx.uint8, _one_at_a_time(network), steps | facts)


def _image_steps(encoder: Pixels | FrozenImages, channels: int) -> dict[str, Any]:
    mode = "L" if channels == 1 else "RGB"
    resample = "bilinear" if encoder.crop is None else "bicubic"
    return {"size": encoder.size, "crop": encoder.crop, "mode": mode, "resample": resample}


def _frozen_texts(encoder: FrozenTexts, precision: str) -> Input:
    graph = encoder.graph()
    network, facts = _pretrained(encoder, graph, precision)

    def in_windows(padded: spox.Var) -> spox.Var:
        ids = ndx.asarray(padded)
        windows = encoder.windows(graph).cut(ndx, ids[ids != _PADDING])
        return ndx.mean(_one_at_a_time(network)(windows), axis=0, keepdims=True).unwrap_spox()

    tokenizer = encoder.tokenizer(graph).to_str()
    encode, facts = _one_at_a_time(in_windows), {"padding": _PADDING} | facts
    return Input("token_ids", ("tokens",), ndx.int64, encode, facts, {"tokenizer": tokenizer})


def _table(table: TableInput, precision: str) -> list[Input]:
    def coded(cells: ndx.Array) -> ndx.Array:
        return ndx.concat(
            [_category(table, k, cells[:, k]) for k in range(len(table.levels))], axis=1
        )

    inputs = []
    if table.numbers:
        facts: dict[str, Any] = {"columns": table.numbers}
        inputs.append(Input("numbers", (len(table.numbers),), ndx.float32, lambda x: x, facts))
    if table.categories:
        facts = {"columns": table.categories, "levels": table.levels}
        inputs.append(Input("categories", (len(table.categories),), ndx.utf8, coded, facts))
    for encoder, columns in (table.text_encoder, table.texts), (table.image_encoder, table.images):
        if encoder:
            inputs += [_for_columns(each, columns) for each in inputs_of(encoder, precision)]
    return inputs


def _category(table: TableInput, number: int, cells: ndx.Array) -> ndx.Array:
    levels = table.levels[number]
    rows = {"": len(levels) + 1} | {level: row for row, level in enumerate(levels)}
    codes = ndx.extensions.static_map(cells, rows, default=len(levels))
    return ndx.take(ndx.asarray(table.category_vectors(number)), codes, axis=0)


def _for_columns(single: Input, columns: tuple[str, ...]) -> Input:
    """Several columns get an axis of their own, so that they share one copy of the encoder."""
    single = replace(single, preprocessing={"columns": columns} | single.preprocessing)
    if len(columns) == 1:
        return single

    encode = _each(lambda item: ndx.reshape(single.encode(ndx.asarray(item)), (-1,)).unwrap_spox())
    return replace(single, shape=(len(columns), *single.shape), encode=encode)


def _pretrained(
    encoder: FrozenImages | FrozenTexts, graph: Graph, precision: str
) -> tuple[Network, dict[str, Any]]:
    if precision == "auto":
        precision = "int8" if encoder.precision == "int8" else "fp32"
    # The file gets sent on, and should not tell where a local encoder lies.
    facts = {"encoder": Path(encoder.name).name, "weights": encoder.weights, "precision": precision}
    return _inline(onnx.load(graph.onnx(precision))), facts


def _inline(graph: onnx.ModelProto) -> Network:
    return lambda batch: spox.inline(graph)(batch)["vectors"]


def _one_at_a_time(network: Network) -> Callable[[ndx.Array], ndx.Array]:
    """An int8 network scales its activations per call, so items must not share one."""
    return _each(lambda item: op.squeeze(network(op.unsqueeze(item, op.const([0]))), op.const([0])))


def _each(step: Network) -> Callable[[ndx.Array], ndx.Array]:
    return lambda batch: ndx.asarray(
        op.scan([batch.unwrap_spox()], body=lambda item: [step(item)], num_scan_inputs=1)[0]
    )
