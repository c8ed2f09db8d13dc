"""Each precision in each runtime, on one core: python precisions.py DATA [images] [texts] [limit]

It prints the time of a call, and the cosines between its vectors and those of fp32. `limit` times
a lone matrix product, which bounds what any graph can reach. DATA holds office31/, pacs/ and
banking77/.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from timing import seconds
from tokenizers import Tokenizer

from outland.data.pixels import decode
from outland.encoders import runtimes
from outland.encoders.graphs import TOKENIZER
from outland.encoders.images import DEFAULT_IMAGE_ENCODER, FAST_IMAGE_ENCODER, image_graph
from outland.encoders.mixed.layers import Layers
from outland.encoders.mixed.linear import Linear
from outland.encoders.mixed.writer import Writer
from outland.encoders.texts import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, text_graph

OPENVINO_FLOATS = "bf16" if runtimes.processor_has_bf16() else "fp32"
RUNTIMES = {
    "ONNX Runtime": runtimes.onnxruntime_network,
    f"OpenVINO with {OPENVINO_FLOATS}": lambda file: runtimes.openvino_network(
        file, OPENVINO_FLOATS
    ),
}


def compare(name, graph_of, calls):
    exact = None
    for precision in "fp32", "mixed":
        for runtime, load in RUNTIMES.items():
            network = load(graph_of(name, precision).onnx(precision))
            vectors = np.concatenate([network(each) for each in calls])
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            exact = vectors if exact is None else exact
            cosines = (vectors * exact).sum(axis=1)
            taken = seconds(lambda network=network: network(calls[0]), repeats=3)
            print(
                f"| {Path(name).name} | {precision} | {runtime} | {taken * 1e3:.0f} ms "
                f"| {cosines.mean():.4f} | {cosines.min():.4f} |",
                flush=True,
            )


def images(data):
    domains = "office31/amazon", "office31/webcam", "pacs/photo", "pacs/cartoon"
    paths = [path for each in domains for path in sorted((data / each).glob("*/*"))[:600:200]]
    for name in DEFAULT_IMAGE_ENCODER, FAST_IMAGE_ENCODER:
        crop = image_graph(name, "mixed").facts["crop"]
        pixels = [decode(path.read_bytes(), 224, crop)[None].copy() for path in paths]
        compare(name, image_graph, [{"pixels": each} for each in pixels])


def texts(data):
    """Calls of 32 texts with 12 tokens each."""
    import polars as pl

    english = pl.read_csv(data / "banking77" / "train.csv")["text"].to_list()
    for name in ENGLISH_ENCODER, MULTILINGUAL_ENCODER:
        tokenizer = Tokenizer.from_file(str(text_graph(name, "mixed").file(TOKENIZER)))
        ids = [each.ids for each in tokenizer.encode_batch(english) if len(each) == 12]
        calls = np.array(ids[:: len(ids) // 96][:96]).reshape(3, 32, 12)
        compare(name, text_graph, [{"token_ids": each} for each in calls])


def limit(_, shape=(1, 196, 768), outputs=3072):
    rng = np.random.default_rng(0)
    layer = Linear(rng.normal(size=(outputs, shape[2])).astype("f4"), np.zeros(outputs, "f4"))
    inputs = {"x": rng.normal(size=shape).astype(np.float32)}
    for precision, product in ("fp32", Layers.exact), ("int8", Layers.of_normal):
        with TemporaryDirectory() as scratch:
            layers, file = Layers(node := Writer(), 1, 1e-6), Path(scratch, "product.onnx")
            y = product(layers, node.input("x", np.float32, shape), layer)
            node.save(y, (*shape[:2], outputs), file)
            network = runtimes.onnxruntime_network(file)
        rate = np.prod(shape) * outputs / seconds(lambda run=network: run(inputs), repeats=50)
        print(f"| {precision} | {rate / 1e9:.0f} billion multiplications a second |")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (images, texts, limit)}
    for name in sys.argv[2:] or jobs:
        jobs[name](Path(sys.argv[1]))
