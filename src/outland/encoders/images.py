"""Images to vectors: through a pretrained encoder, a trained one, or as plain pixels."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from outland.arrays import Array, blocks
from outland.blocks import Block
from outland.data.items import Data, Images
from outland.data.pixels import Picture, UnreadableImage, decode, fetch, open_upright
from outland.encoders.base import Compute, Encoded, Encoder, expect
from outland.encoders.cache import VectorCache, digest
from outland.encoders.devices import choose_precision, resolve_device, usable_precision
from outland.encoders.graphs import RECIPE, Graph, mixed_graph
from outland.encoders.halves import fetch_half
from outland.encoders.runtimes import Network, onnxruntime_network
from outland.encoders.weights import IMAGE_HALF, SIGLIP, locate
from outland.encoders.workers import in_parallel, once
from outland.processes import cores
from outland.progress import note, progress

DEFAULT_IMAGE_ENCODER, FAST_IMAGE_ENCODER = SIGLIP, "vit_small_patch14_dinov2.lvd142m"
_LONG_JOB = 500  # pictures for each core: a minute or more
_trained_network = lru_cache(maxsize=1)(onnxruntime_network)


def _locate(name: str) -> Path:
    return fetch_half(IMAGE_HALF) if name == SIGLIP else locate(name, "timm", ["config.json"])


def _convert(source: Path, folder: Path) -> dict[str, Any]:
    from outland.encoders.backbones import convert_backbone

    return convert_backbone(source, folder)


def _quantise(graph: Graph, int8: Path) -> None:
    from outland.encoders.backbones import quantise_backbone

    quantise_backbone(graph, int8)


def image_graph(name: str, precision: str = "fp32") -> Graph:
    if precision == "mixed":
        return mixed_graph(name, _locate)
    return Graph(name, _locate, _convert, _quantise)


def mention_fast(pictures: int, compute: Compute) -> None:
    if pictures >= _LONG_JOB * cores() and resolve_device(compute.device) == "cpu":
        note(
            f"Unless they are cached, encoding {pictures:,} pictures takes a while; "
            "--encoder fast needs a quarter of the work, and is less accurate."
        )


@dataclass(frozen=True)
class FrozenImages(Encoder):
    chunk_size: ClassVar[int] = 4096

    name: str
    weights: str  # their hash
    size: int
    crop: float | None  # see `decode`
    precision: str
    format_1: bool = False  # which hashed the weights in another way

    @classmethod
    def named(cls, name: str, precision: str, compute: Compute) -> FrozenImages:
        is_built_in = name in (DEFAULT_IMAGE_ENCODER, FAST_IMAGE_ENCODER)
        precision = choose_precision(precision, compute.device, is_built_in=is_built_in)
        facts = image_graph(name, precision).facts
        return cls(name, facts["weights"], facts["size"], facts["crop"], precision)

    @property
    def is_siglip(self) -> bool:
        return self.crop is None  # no other squashes its pictures

    def blocks(self) -> list[Block]:
        return [Block("embedding", self.graph().facts["width"])]

    def graph(self) -> Graph:
        graph = image_graph(self.name, self.precision)
        graph.check_weights(self.weights, format_1=self.format_1)
        return graph

    def encode(self, data: Data, compute: Compute) -> Encoded:
        images, graph = expect(Images, data), self.graph()
        precision = usable_precision(self.precision, compute.device)
        on_gpu = precision == "fp16"
        network = once(lambda: _network(graph, precision, compute, self.weights))
        recipe = repr((RECIPE, graph.facts["graph"], self.weights, self.size, self.crop, precision))
        with closing(VectorCache(recipe, enabled=compute.cache)) as cache:
            return _encode(
                images,
                lambda picture: decode(picture, self.size, self.crop),
                lambda pixels: network()({"pixels": pixels}),
                np.empty((len(images), graph.facts["width"]), dtype=np.float32),
                batch=64 if on_gpu else 1,
                cache=cache if compute.cache else None,
            )


def _network(graph: Graph, precision: str, compute: Compute, weights: str) -> Network:
    return _on_gpu(graph, compute, weights) if precision == "fp16" else graph.network(precision)


@lru_cache(maxsize=1)
def _on_gpu(graph: Graph, compute: Compute, *_identity: object) -> Network:
    from outland.encoders.backbones import load_backbone
    from outland.encoders.torch_tools import torch_network

    return torch_network(load_backbone(graph.source()), resolve_device(compute.device))


@dataclass(frozen=True)
class Pixels(Encoder):
    """Each image's pixels as its vector, or as the input of `network` once that is trained."""

    chunk_size: ClassVar[int] = 4096

    size: int
    channels: int
    crop: float | None = 1.0
    network: bytes | None = None  # ONNX, from `pixels` to `vectors`

    @classmethod
    def fitting(cls, images: Images, at_most: int = 32) -> Pixels:
        """The size and colour of the first images."""
        opened = []
        for image in images.take(slice(0, 32)).values:
            try:
                opened.append(open_upright(fetch(image), at_most))
            except UnreadableImage:
                continue
        size = min([at_most, *(min(image.size) for image in opened)])
        return cls(size, 1 if all(image.mode == "L" for image in opened) else 3)

    def blocks(self) -> list[Block]:
        return [Block("embedding", self.size**2 * self.channels)]

    def pixels(self, data: Data) -> Encoded:
        """uint8 (N, size, size, channels)."""
        return self._run(expect(Images, data), lambda pixels: pixels)

    def encode(self, data: Data, compute: Compute) -> Encoded:
        images = expect(Images, data)
        if self.network is None:
            return self._run(images, lambda pixels: pixels.reshape(len(pixels), -1))
        network = _trained_network(self.network)
        return self._run(images, lambda pixels: network({"pixels": pixels}))

    def _run(self, images: Images, infer: Callable[[Array], Array]) -> Encoded:
        shape = (self.size, self.size, self.channels)
        example = infer(np.zeros((1, *shape), dtype=np.uint8))

        def prepare(picture: Picture) -> Array:
            ready = isinstance(picture, np.ndarray) and np.atleast_3d(picture).shape == shape
            if ready and self.crop == 1:
                return np.atleast_3d(np.asarray(picture))
            return decode(picture, self.size, self.crop, self.channels)

        out = np.empty((len(images), *example.shape[1:]), dtype=example.dtype)
        return _encode(images, prepare, infer, out, batch=32, cache=None)


def _encode(
    images: Images,
    prepare: Callable[[Picture], Array],
    infer: Callable[[Array], Array],
    out: Array,
    batch: int,
    cache: VectorCache | None,
) -> Encoded:
    skipped: dict[int, str] = {}

    def work(rows: slice) -> int:
        fresh: dict[int, tuple[bytes, Array]] = {}
        for row in range(rows.start, rows.stop):
            try:
                picture = fetch(images.values[row])
                key = _content_key(picture) if cache else b""
                if cache and (known := cache.get(key)) is not None:
                    out[row] = known
                else:
                    fresh[row] = key, prepare(picture)
            except UnreadableImage as error:
                skipped[row] = str(error)
        if fresh:
            out[list(fresh)] = infer(np.stack([pixels for _, pixels in fresh.values()]))
        if cache:
            for row, (key, _) in fresh.items():
                cache.put(key, out[row])
        return int(rows.stop - rows.start)

    with progress("Reading images", len(images)) as advance:
        for done in in_parallel(work, blocks(len(images), batch)):
            advance(done)
    values = np.delete(out, list(skipped), axis=0) if skipped else out
    return Encoded(values, dict(sorted(skipped.items())))


def _content_key(picture: Picture) -> bytes:
    if isinstance(picture, bytes):
        return digest(picture)
    pixels = picture if isinstance(picture, np.ndarray) else np.asarray(open_upright(picture, 0))
    return digest(repr((pixels.shape, pixels.dtype)).encode(), pixels.tobytes())
