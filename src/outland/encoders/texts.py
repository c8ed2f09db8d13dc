"""Texts to vectors through a pretrained sentence encoder."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from outland.arrays import Array, blocks
from outland.blocks import Block
from outland.data.items import Data, Texts
from outland.encoders.base import Compute, Encoded, Encoder, expect
from outland.encoders.cache import VectorCache, digest
from outland.encoders.devices import choose_precision, resolve_device, usable_precision
from outland.encoders.graphs import FP32, RECIPE, TOKENIZER, Graph, mixed_graph
from outland.encoders.language import has_other_language, is_english
from outland.encoders.quantise import quantise
from outland.encoders.runtimes import Network
from outland.encoders.weights import locate
from outland.encoders.windows import Windows, shared_runs
from outland.encoders.workers import in_parallel, once
from outland.errors import warn
from outland.progress import note, progress

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/distiluse-base-multilingual-cased-v2"

# An int8 graph scales its activations per call, so it takes one window at a time.
_TOKENS_PER_CALL = {"int8": 1, "mixed": 384, "fp32": 384, "bf16": 384, "fp16": 16_384}
_SURVEYED_TEXTS = 1000  # of each domain


def _locate(name: str) -> Path:
    return locate(name, "sentence-transformers", ["*.json", "*.txt", "*.model"])


def _convert(source: Path, folder: Path, *, configured: bool = True) -> dict[str, Any]:
    from outland.encoders.sentence_models import convert_sentence_model

    return convert_sentence_model(source, folder, configured=configured)


def _convert_plainly(source: Path, folder: Path) -> dict[str, Any]:
    return _convert(source, folder, configured=False)


def _quantise(graph: Graph, int8: Path) -> None:
    quantise(graph.file(FP32), int8)


def text_graph(name: str, precision: str = "fp32") -> Graph:
    if precision == "mixed":
        return mixed_graph(name, _locate)
    return Graph(name, _locate, _convert, _quantise)


def encoder_for(source: Sequence[str], target: Sequence[str], *, may_stay_alone: bool) -> str:
    """The English encoder is better and quicker on English, and fails on anything else.

    Unless these texts `may_stay_alone`, their vectors must suit others that have not been seen.
    """
    if not is_english(source) or (any(map(str.strip, target)) and not is_english(target)):
        name, reason = MULTILINGUAL_ENCODER, "not all of them are clearly English"
    elif may_stay_alone:
        name, reason = ENGLISH_ENCODER, "they are English"
    else:
        name = MULTILINGUAL_ENCODER
        reason = "it suits any other file; if all your files are English, use --encoder fast"
    note(f"The texts are read by {Path(name).name}, as {reason}.")
    return name


@dataclass(frozen=True)
class FrozenTexts(Encoder):
    """A text's vector is the mean of its windows'."""

    name: str
    weights: str  # their hash
    precision: str
    shared: tuple[int, ...] = ()  # see `Windows`
    format_1: bool = False  # it read one window, and knew no prompt and no truncate_dim

    @classmethod
    def named(cls, name: str, precision: str, compute: Compute) -> FrozenTexts:
        is_built_in = name in (ENGLISH_ENCODER, MULTILINGUAL_ENCODER)
        precision = choose_precision(precision, compute.device, is_built_in=is_built_in)
        return cls(name, text_graph(name, precision).facts["weights"], precision)

    def without_shared(
        self, source: Sequence[str], labels: Array | None, target: Sequence[str]
    ) -> FrozenTexts:
        """The encoder that also leaves out the passages which most of these texts share."""
        graph = self.graph()
        windows = self.windows(graph)

        def survey(texts: Sequence[str]) -> tuple[list[int], list[Array]]:
            """Distinct texts, chosen by their content."""
            row_of = {text: row for row, text in enumerate(texts) if text.strip()}
            chosen = sorted(row_of, key=lambda text: digest(text.encode()))[:_SURVEYED_TEXTS]
            bodies = list(map(windows.body, self._tokens(graph, chosen)))
            return [row_of[text] for text in chosen], bodies

        rows, bodies = survey(source)
        labels = None if labels is None or not rows else labels[rows]
        return replace(self, shared=shared_runs(bodies, labels, survey(target)[1]))

    def blocks(self) -> list[Block]:
        return [Block("embedding", self.graph().facts["width"])]

    def graph(self) -> Graph:
        graph = text_graph(self.name, self.precision)
        if self.format_1 and graph.facts["configured"]:
            graph = Graph(self.name, _locate, _convert_plainly, _quantise, "plain")
        graph.check_weights(self.weights, format_1=self.format_1)
        return graph

    def windows(self, graph: Graph) -> Windows:
        return Windows(graph.facts["length"], graph.facts["head"], graph.facts["tail"], self.shared)

    def tokenizer(self, graph: Graph) -> Any:
        length = graph.facts["length"] if self.format_1 else None
        return _tokenizer(graph, length, graph.folder, repr(graph.facts["stamps"]))

    def encode(self, data: Data, compute: Compute) -> Encoded:
        texts = expect(Texts, data).values
        empty = {row: "the text is empty" for row, text in enumerate(texts) if not text.strip()}
        return Encoded(self.vectors([text for text in texts if text.strip()], compute), empty)

    def vectors(self, texts: Sequence[str], compute: Compute) -> Array:
        if self.name == ENGLISH_ENCODER and has_other_language(texts):
            warn(
                "Some of these texts are not English, and the model's encoder reads only English; "
                f"adapt with --encoder {MULTILINGUAL_ENCODER}."
            )
        graph = self.graph()
        precision = usable_precision(self.precision, compute.device)
        rows_of: dict[str, list[int]] = defaultdict(list)
        for row, text in enumerate(texts):
            rows_of[text].append(row)
        out = np.empty((len(texts), graph.facts["width"]), dtype=np.float32)
        reading = self.shared, self.format_1, graph.facts["tokenizer"]
        recipe = repr((RECIPE, self.weights, graph.facts["graph"], precision, reading))
        network = once(lambda: _network(graph, precision, compute))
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
            for part in blocks(len(fresh), 8192):
                for text, vector in self._embed(fresh[part], graph, network, precision):
                    out[rows_of[text]] = vector
                    cache.put(digest(text.encode()), vector)
                    advance(1)
        return out

    def _tokens(self, graph: Graph, texts: list[str]) -> list[Array]:
        encodings = self.tokenizer(graph).encode_batch_fast(texts)
        return [np.array(encoding.ids, dtype=np.int64) for encoding in encodings]

    def _embed(
        self, texts: list[str], graph: Graph, network: Callable[[], Network], precision: str
    ) -> Iterator[tuple[str, Array]]:
        """Windows of equal length go together, so that no arithmetic is spent on padding."""
        cut = self.windows(graph).cut
        by_length: dict[int, list[tuple[str, Array]]] = defaultdict(list)
        counts = {}
        for text, tokens in zip(texts, self._tokens(graph, texts), strict=True):
            windows = cut(np, tokens)
            by_length[windows.shape[1]] += [(text, window) for window in windows]
            counts[text] = len(windows)
        batches = (
            alike[part]
            for length, alike in by_length.items()
            for part in blocks(len(alike), max(1, _TOKENS_PER_CALL[precision] // max(1, length)))
        )

        def work(batch: list[tuple[str, Array]]) -> list[tuple[str, Array]]:
            vectors = network()({"token_ids": np.stack([window for _, window in batch])})
            return [(text, vector) for (text, _), vector in zip(batch, vectors, strict=True)]

        read: dict[str, list[Array]] = defaultdict(list)
        for results in in_parallel(work, batches):
            for text, vector in results:
                read[text].append(vector)
                if len(read[text]) == counts[text]:
                    yield text, np.mean(read.pop(text), axis=0)


def _network(graph: Graph, precision: str, compute: Compute) -> Network:
    on_gpu = precision == "fp16"
    return _on_gpu(graph, compute, graph.facts["graph"]) if on_gpu else graph.network(precision)


@lru_cache(maxsize=1)
def _on_gpu(graph: Graph, compute: Compute, *_identity: object) -> Network:
    from outland.encoders.sentence_models import load_sentence_model
    from outland.encoders.torch_tools import torch_network

    module = load_sentence_model(graph.source(), configured=graph.facts["configured"])
    return torch_network(module, resolve_device(compute.device))


@lru_cache(maxsize=2)
def _tokenizer(graph: Graph, length: int | None, *_identity: object) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(graph.file(TOKENIZER)))
    if length:
        tokenizer.enable_truncation(length)
    return tokenizer
