"""An encoder's files: downloaded in part, changed, moved, damaged or too large."""

import json
import socket
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch
from mock_hub import serving
from pytest import approx
from safetensors.torch import load_file, save_file
from sklearn.datasets import load_sample_images

from outland import InputError, OpenSetClassifier
from outland.data.items import Images
from outland.encoders import choose_encoder, graphs, weights
from outland.encoders.base import Compute
from outland.encoders.torch_tools import allow_torchvision

pytestmark = pytest.mark.filterwarnings("ignore::outland.OutlandWarning")

FRESH = Compute("cpu", cache=False)
PICTURES = [each[:, 40 * k :] for each in load_sample_images().images for k in range(3)]
LABELS = ["temple"] * 3 + ["flower"] * 3
OLD_MODELS = Path(__file__).parent / "formats" / "1" / "encoders"
FETCH = """
from outland import InputError
from outland.encoders.weights import locate
try:
    print(locate("someone/model", "", ["*.json", "*.txt"]))
except InputError as error:
    print(error)
"""


def write_timm_folder(folder, num_classes=0):
    """A tiny transformer whose position embeddings must be resized, as DINOv2's are."""
    allow_torchvision()
    import timm

    name, shape = "vit_small_patch14_dinov2", {"embed_dim": 24, "depth": 1, "num_heads": 2}
    torch.manual_seed(0)
    model = timm.create_model(name, **shape)
    model.reset_classifier(num_classes)
    folder.mkdir()
    save_file(model.state_dict(), folder / "model.safetensors")
    preprocessing = {"fixed_input_size": True, "input_size": [3, 518, 518]}
    config = {"architecture": name, "num_classes": num_classes, "model_args": shape}
    (folder / "config.json").write_text(json.dumps(config | {"pretrained_cfg": preprocessing}))
    return folder


@pytest.fixture
def folder(tmp_path):
    return write_timm_folder(tmp_path / "encoder")


def encoder_of(folder, precision="fp32"):
    return choose_encoder(Images(PICTURES), None, str(folder), precision, FRESH)


def vectors_of(folder, precision="fp32"):
    graphs._load.cache_clear()  # as in a new process
    return encoder_of(folder, precision).encode(Images(PICTURES), FRESH).values


def change_weights(folder, change):
    file = folder / "model.safetensors"
    save_file({key: value.clone() for key, value in change(load_file(file)).items()}, file)


def shifted(tensors):
    return tensors | {"norm.bias": tensors["norm.bias"] + 1}


@pytest.mark.parametrize("kind", ["photos", "texts"])
def test_models_of_format_1_give_their_answers(kind):
    if kind == "texts" and not find_spec("sentence_transformers"):
        pytest.skip("needs the text extra")
    answers = json.loads((OLD_MODELS / "answers.json").read_text())[kind]
    items = answers.get("x") or [each[:, 20:] for each in load_sample_images().images]
    model = OpenSetClassifier.load(OLD_MODELS / kind)
    assert model.predict(items).tolist() == answers["labels"]
    assert model.unknown_score(items) == approx(answers["scores"], abs=1e-4)


def test_a_model_opens_on_another_kind_of_processor(outland, folder, tmp_path):
    model = OpenSetClassifier(encoder=folder, precision="fp32").fit(PICTURES, LABELS)
    model.save(tmp_path / "model")
    np.savez(tmp_path / "later.npz", x=np.stack(PICTURES[::3]))
    env = {"ATEN_CPU_CAPABILITY": "default", "OUTLAND_CACHE": str(tmp_path / "empty")}
    outland("predict", "model", "later.npz", "--out", "later.csv", cwd=tmp_path, env=env)
    _, first, second = (tmp_path / "later.csv").read_text().splitlines()
    assert "temple" in first
    assert "flower" in second


def test_a_folder_that_moved_is_named_again(outland, refusal, folder, tmp_path):
    model = OpenSetClassifier(encoder=folder, precision="fp32").fit(PICTURES, LABELS)
    model.save(saved := tmp_path / "model")
    np.savez(later := tmp_path / "later.npz", x=np.stack(PICTURES[::3]))
    before, moved = model.unknown_score(PICTURES), folder.rename(tmp_path / "moved")
    assert "--encoder" in refusal("predict", saved, later, "--out", tmp_path / "later.csv")
    loaded = OpenSetClassifier.load(saved, encoder=moved)
    assert loaded.unknown_score(PICTURES) == approx(before)
    outland("predict", saved, later, "--out", tmp_path / "later.csv", "--encoder", moved)
    outland("export", saved, "--out", tmp_path / "model.onnx", "--encoder", moved)
    assert "temple" in (tmp_path / "later.csv").read_text()
    assert (tmp_path / "model.onnx").stat().st_size


def test_changed_weights_are_converted_again_and_refused_by_an_earlier_model(folder):
    model, before = OpenSetClassifier(encoder=folder).fit(PICTURES, LABELS), vectors_of(folder)
    change_weights(folder, shifted)
    assert vectors_of(folder) == approx(before + 1, abs=1e-4)
    with pytest.raises(InputError, match="not those that the model was fitted with"):
        model.predict(PICTURES)


def test_int8_is_not_made_from_weights_that_changed_after_conversion(folder):
    graph = encoder_of(folder).graph()
    change_weights(folder, shifted)
    with pytest.raises(InputError, match="have changed since they were prepared"):
        graph.onnx("int8")
    assert not (graph.folder / "int8.onnx").exists()


@pytest.mark.parametrize(
    ("name", "precision"), [("fp32.onnx", "fp32"), ("int8.onnx", "int8"), ("facts.json", "fp32")]
)
@pytest.mark.parametrize("damage", ["cut", "zeros", "gone"])
def test_a_damaged_conversion_is_made_again(folder, name, precision, damage):
    before = vectors_of(folder, precision)
    file = encoder_of(folder).graph().folder / name
    content, half = file.read_bytes(), file.stat().st_size // 2
    file.unlink()
    if damage != "gone":
        file.write_bytes(content[:half] + (damage == "zeros") * (bytes(40) + content[half + 40 :]))
    assert np.array_equal(vectors_of(folder, precision), before)


@pytest.mark.parametrize(
    "change",
    [
        lambda tensors: {f"backbone.{key}": value for key, value in tensors.items()},
        lambda tensors: {key: value for key, value in tensors.items() if "mlp" not in key},
        lambda tensors: tensors | {"blocks.1.norm1.bias": tensors["norm.bias"]},
    ],
    ids=["renamed", "missing", "deeper"],
)
def test_mismatched_weights_are_refused(folder, change):
    change_weights(folder, change)
    with pytest.raises(InputError, match="is not a timm"):
        encoder_of(folder)


def test_a_fine_tuned_head_is_left_off(folder, tmp_path):
    tuned = write_timm_folder(tmp_path / "tuned", num_classes=7)
    assert np.array_equal(vectors_of(tuned), vectors_of(folder))


def test_a_folder_that_is_too_large_is_refused(folder, monkeypatch):
    monkeypatch.setattr(weights, "_LARGEST", 1000)
    with pytest.raises(InputError, match="choose a smaller one"):
        encoder_of(folder)


def test_an_encoder_over_2_gb_is_refused_before_its_download(python, folder, tmp_path):
    with serving(folder, tmp_path / "home") as hub:
        hub.claimed_sizes["model.safetensors"] = 2_240_000_000
        assert "takes 2.2 GB in fp32, and the limit is 2 GB" in python(FETCH, env=hub.env)
    assert "model.safetensors" not in dict(hub.sent)


def test_a_partial_download_is_finished(python, folder, tmp_path):
    (folder / "vocab.txt").write_text("some words")
    with serving(folder, tmp_path / "home") as hub:
        fetched = Path(python(FETCH, env=hub.env))
        (fetched / "vocab.txt").resolve().unlink()
        (fetched / "vocab.txt").unlink(missing_ok=True)
        python(FETCH, env=hub.env)
        assert (fetched / "vocab.txt").read_text() == "some words"

        (fetched / "model.safetensors").write_bytes(b"cut")
        assert "only in part" in python(FETCH, env=hub.env | {"HF_HUB_OFFLINE": "1"})
        python(FETCH, env=hub.env)
        assert weights.weights_hash(fetched) == weights.weights_hash(folder)

        hub.sent.clear()
        assert (python(FETCH, env=hub.env), hub.sent) == (str(fetched), [])


def test_no_network_and_no_weights_says_how_to_supply_them(refusal, tmp_path):
    np.savez(tmp_path / "pictures.npz", x=np.stack(PICTURES[::3]))
    with serving(tmp_path, tmp_path / "home") as hub, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # and not listening, so connections are refused
        env = hub.env | {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        message = refusal("embed", "pictures.npz", "--out", "x.npz", cwd=tmp_path, env=env)
    assert f"hf download {weights.SIGLIP}" in message
    assert "--encoder FOLDER" in message


def test_a_timeout_of_years_does_not_break_a_download(python, folder, tmp_path):
    with serving(folder, tmp_path / "home") as hub:
        found = python(FETCH, env=hub.env | {"HF_HUB_ETAG_TIMEOUT": "1500000000"})
    assert (Path(found) / "model.safetensors").is_file()
