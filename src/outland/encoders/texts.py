"""Texts to vectors through a pretrained sentence encoder."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from outland.arrays import Array, blocks
from outland.data.items import Data, Texts
from outland.encoders.base import Compute, Encoded, Encoder, expect
from outland.encoders.cache import VectorCache, digest
from outland.encoders.devices import choose_precision, resolve_device, usable_precision
from outland.encoders.graphs import RECIPE, Graph, find_graph
from outland.encoders.quantise import quantise
from outland.encoders.runtimes import Network
from outland.encoders.workers import in_parallel
from outland.progress import progress

DEFAULT_TEXT_ENCODER = "sentence-transformers/distiluse-base-multilingual-cased-v2"

# An int8 graph scales its activations per call, so it takes one text at a time.
_TOKENS_PER_CALL = {"int8": 1, "fp32": 384, "bf16": 384, "fp16": 16_384}


def text_graph(name: str) -> Graph:
    def convert(name: str, folder: Path) -> dict[str, Any]:
        from outland.encoders.sentence_models import convert_sentence_model

        return convert_sentence_model(name, folder)

    return find_graph(name, convert, lambda graph, int8: quantise(graph.file("fp32"), int8))


@dataclass(frozen=True)
class FrozenTexts(Encoder):
    name: str
    weights: str  # their hash
    precision: str

    @classmethod
    def named(cls, name: str, precision: str, compute: Compute) -> "FrozenTexts":
        # int8 changes the vectors, and has been checked for this encoder alone.
        checked = name == DEFAULT_TEXT_ENCODER
        precision = choose_precision(precision, compute.device, int8_is_safe=checked)
        return cls(name, text_graph(name).facts["weights"], precision)

    def encode(self, data: Data, compute: Compute) -> Encoded:
        texts = expect(Texts, data).values
        graph = text_graph(self.name)
        graph.check_weights(self.weights)
        precision = usable_precision(self.precision, compute.device)
        rows_of: dict[str, list[int]] = defaultdict(list)
        for row, text in enumerate(texts):
            rows_of[text].append(row)
        out = np.empty((len(texts), graph.facts["width"]), dtype=np.float32)
        recipe = repr((RECIPE, self.weights, precision))
        with (
            closing(VectorCache(recipe, enabled=compute.cache)) as cache,
            progress("Reading texts", len(rows_of)) as advance,
        ):
            fresh = []
            for text, rows in rows_of.items():
                if (known := cache.get(digest(text.encode()))) is None:
                    fresh.append(text)
                else:
                    out[rows] = known
            advance(len(rows_of) - len(fresh))
            for text, vector in self._embed(fresh, graph, precision, compute):
                out[rows_of[text]] = vector
                cache.put(digest(text.encode()), vector)
                advance(1)
        return Encoded(out)

    def _embed(
        self, texts: list[str], graph: Graph, precision: str, compute: Compute
    ) -> Iterator[tuple[str, Array]]:
        if not texts:
            return
        # The two take about as long to load.
        with ThreadPoolExecutor(1) as pool:
            loading = pool.submit(self._network, graph, precision, compute)
            tokenizer, network = _tokenizer(graph.folder), loading.result()

        def work(batch: list[tuple[str, list[int]]]) -> list[tuple[str, Array]]:
            token_ids = np.array([ids for _, ids in batch], dtype=np.int64)
            vectors = network({"token_ids": token_ids})
            return [(text, vector) for (text, _), vector in zip(batch, vectors, strict=True)]

        for results in in_parallel(work, _batches(texts, tokenizer, _TOKENS_PER_CALL[precision])):
            yield from results

    def _network(self, graph: Graph, precision: str, compute: Compute) -> Network:
        if precision != "fp16":
            return graph.network(precision)
        from outland.encoders.sentence_models import load_sentence_model
        from outland.encoders.torch_tools import reload, torch_network

        return torch_network(reload(graph, load_sentence_model), resolve_device(compute.device))


@lru_cache(maxsize=2)
def _tokenizer(folder: Path) -> Any:
    from tokenizers import Tokenizer

    return Tokenizer.from_file(str(folder / "tokenizer.json"))


def _batches(
    texts: list[str], tokenizer: Any, tokens: int
) -> Iterator[list[tuple[str, list[int]]]]:
    """Texts of equal length go together, so that no arithmetic is spent on padding."""
    for rows in blocks(len(texts), 8192):
        by_length = defaultdict(list)
        for text, encoding in zip(
            texts[rows], tokenizer.encode_batch_fast(texts[rows]), strict=True
        ):
            by_length[len(encoding)].append((text, encoding.ids))
        for length, alike in by_length.items():
            yield from (
                alike[part] for part in blocks(len(alike), max(1, tokens // max(1, length)))
            )
