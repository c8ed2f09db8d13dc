"""The precision `mixed`. Whole networks are compared with their libraries in test_encoders.py."""

import shutil
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from pytest import approx
from sklearn.datasets import load_sample_images

import outland as api
from outland import InputError, OpenSetClassifier
from outland.data.items import Images
from outland.data.pixels import decode
from outland.encoders import choose_encoder, graphs
from outland.encoders.base import Compute
from outland.encoders.mixed.layers import Layers, whole_numbers
from outland.encoders.mixed.linear import Linear, rotated
from outland.encoders.mixed.merging import merged
from outland.encoders.mixed.writer import Writer
from outland.encoders.runtimes import has_openvino, onnxruntime_network, openvino_network

pytestmark = pytest.mark.filterwarnings("ignore::outland.OutlandWarning")

FRESH = Compute("cpu", cache=False)
PICTURES = [each[:, 40 * k :] for each in load_sample_images().images for k in range(3)]
LABELS = ["temple"] * 3 + ["flower"] * 3
TEXTS = [
    f"{ask} on {day}"
    for ask in ("Will it rain", "Wake me at six")
    for day in ("Monday", "Friday", "the day after that")
]


def cosines(a, b):
    return (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


def test_the_rotation_spreads_a_loud_channel_and_keeps_means_and_lengths():
    x = np.random.default_rng(0).normal(size=(5, 384))
    x[:, 7] = 1000
    assert np.abs(rotated(x)).max() < 250
    assert rotated(x).mean(axis=1) == approx(x.mean(axis=1), abs=1e-4)
    assert rotated(x) @ rotated(x).T == approx(x @ x.T, rel=1e-5)


def test_weights_are_rounded_row_by_row():
    codes, steps = whole_numbers(np.array([[-126, 3.1, 50], [0, 0, 0], [0.63, 0, -0.1]]), 63)
    assert codes.tolist() == [[-63, 2, 25], [0, 0, 0], [63, 0, -10]]
    assert steps == approx([2, 0, 0.01])


@pytest.mark.parametrize("product", ["of_any", "of_gelu"])
def test_a_loud_token_is_not_clipped_and_harms_no_other(product, tmp_path):
    rng, layers = np.random.default_rng(0), Layers(node := Writer(), 1, 1e-6)
    layer = Linear(rng.normal(size=(16, 64)).astype(np.float32), np.ones(16, np.float32))
    y = getattr(layers, product)(node.input("x", np.float32, ("tokens", 64)), layer)
    node.save(y, ("tokens", 16), tmp_path / "layer.onnx")
    network = onnxruntime_network(tmp_path / "layer.onnx")
    x = np.maximum(rng.normal(size=(3, 64)) * [[1], [1e4], [0]], -0.17).astype(np.float32)
    rounded, exact = network({"x": x}), x @ layer.weight.T + 1
    assert (np.linalg.norm(rounded - exact, axis=1) < 0.03 * np.linalg.norm(exact, axis=1)).all()
    assert np.array_equal(network({"x": x[:1]}), rounded[:1])


@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino"][: 1 + has_openvino()])
def test_merging_equal_tokens_changes_no_attention(runtime, tmp_path):
    rng, layers = np.random.default_rng(0), Layers(node := Writer(), 1, 1e-6)
    x = rng.normal(size=(5, 16)).astype(np.float32)[[0, 1, 2, 2, 3, 4, 2]]
    fewer, log_sizes = merged(layers, node.input("x", np.float32, (1, 7, 16)), (7, 16), 2)
    scores = node("Transpose", node("MatMul", fewer, np.eye(16, 1)), perm=[0, 2, 1])
    pooled = node("MatMul", replace(layers, log_sizes=log_sizes).softmax(scores), fewer)
    node.save(node("Concat", pooled, fewer, axis=1), (1, 6, 16), file := tmp_path / "merge.onnx")
    network = openvino_network(file, "fp32") if runtime == "openvino" else onnxruntime_network(file)
    pooled, *kept = network({"x": x[None]})[0]
    assert np.sort(np.array(kept)[:, 0]) == approx(np.unique(x[:, 0]), abs=1e-6)
    assert pooled == approx(np.exp(x[:, 0]) @ x / np.exp(x[:, 0]).sum(), abs=1e-5)


FIRST_USE = """
import sys, numpy as np, outland
pictures = np.random.default_rng(0).integers(256, size=(4, 9, 9, 3), dtype=np.uint8)
for items in pictures, ["It will rain.", "It is raining.", "Wake me up.", "Wake me now."]:
    outland.adapt(items, items, y=[0, 0, 1, 1], encoder="fast", device="cpu")
print("torch" in sys.modules)
"""


def test_a_first_use_needs_no_torch(python, tmp_path):
    assert python(FIRST_USE, env={"OUTLAND_CACHE": str(tmp_path)}) == "False"


@pytest.mark.skipif(not has_openvino(), reason="OpenVINO is installed only on x86")
def test_both_runtimes_give_the_same_vectors():
    encoder = choose_encoder(Images(PICTURES), None, "fast", "auto", FRESH)
    assert encoder.precision == "mixed"
    file, inputs = encoder.graph().onnx("mixed"), {"pixels": decode(PICTURES[0], 224, 1.0)[None]}
    ours, theirs = onnxruntime_network(file)(inputs), openvino_network(file, "bf16")(inputs)
    assert cosines(ours, theirs).min() > 0.98


@pytest.mark.parametrize("has_bf16", [False, True])
def test_openvino_is_used_only_with_bf16(has_bf16, monkeypatch):
    """Without it, ONNX Runtime is the faster by half."""
    graph = choose_encoder(Images(PICTURES), None, "fast", "auto", FRESH).graph()
    monkeypatch.setattr(graphs, "processor_has_bf16", lambda: has_bf16)
    monkeypatch.setattr(graphs, "openvino_network", lambda *_: "openvino")
    monkeypatch.setattr(graphs, "onnxruntime_network", lambda *_: "onnxruntime")
    assert graphs._load.__wrapped__(graph, "mixed") == ("openvino" if has_bf16 else "onnxruntime")


@pytest.mark.parametrize("product", ["of_normal", "of_any", "of_gelu"])
def test_the_largest_codes_do_not_saturate(product, tmp_path):
    """Without VNNI, pairs of products are summed in 16 bits. 8-bit weights would give half."""
    layers = Layers(node := Writer(), 1, 1e-6)
    layer = Linear(np.float32([[1], [-1]]).repeat(64, axis=1), np.zeros(2, np.float32))
    y = getattr(layers, product)(node.input("x", np.float32, (1, "tokens", 64)), layer)
    node.save(y, (1, "tokens", 2), tmp_path / "layer.onnx")
    found = onnxruntime_network(tmp_path / "layer.onnx")({"x": np.full((1, 8, 64), 4.5, "f4")})
    assert found[0] == approx(np.tile([288, -288], (8, 1)), rel=1e-4)


def test_other_encoders_are_refused():
    with pytest.raises(InputError, match="Only the built-in"):
        choose_encoder(Images(PICTURES), None, "resnet18.a1_in1k", "mixed", FRESH)


def test_a_model_finds_its_weights_in_a_folder(tmp_path):
    model = OpenSetClassifier(device="cpu").fit(PICTURES, LABELS)
    model.save(tmp_path / "model")
    encoder = choose_encoder(Images(PICTURES), None, "auto", "auto", FRESH)
    copy = shutil.copytree(encoder.graph().source(), tmp_path / "copy")
    moved = OpenSetClassifier.load(tmp_path / "model", encoder=copy)
    assert moved.unknown_score(PICTURES) == approx(model.unknown_score(PICTURES))
    (copy / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="not a whole copy"):
        moved.predict(PICTURES)


@pytest.mark.parametrize(("asked", "held"), [("auto", "mixed"), ("fp32", "fp32")])
def test_exported_pictures_get_the_runs_labels(asked, held, tmp_path):
    run = api.adapt(PICTURES, PICTURES, y=LABELS, device="cpu")
    run.export(tmp_path / "model.onnx", precision=asked)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    pixels = np.stack([decode(each, 224, None) for each in PICTURES])
    assert f'"precision": "{held}"' in session.get_modelmeta().custom_metadata_map["preprocessing"]
    assert session.run(["closest"], {"pixels": pixels})[0].tolist() == LABELS


def test_exported_texts_get_the_runs_labels(tmp_path):
    from tokenizers import Tokenizer

    topics = ["weather"] * 3 + ["alarm"] * 3
    api.adapt(TEXTS, TEXTS, y=topics, encoder="fast", device="cpu").export(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    tokenizer = Tokenizer.from_str(session.get_modelmeta().custom_metadata_map["tokenizer"])
    tokenizer.enable_padding(pad_id=2**31)
    ids = np.array([each.ids for each in tokenizer.encode_batch(TEXTS)])
    ids[ids == 2**31] = -1
    assert session.run(["closest"], {"token_ids": ids})[0].tolist() == topics
