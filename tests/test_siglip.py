"""The default encoder for pictures and its text half, with small random weights."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from mock_hub import serving
from PIL import Image
from pytest import approx
from safetensors.numpy import load_file, save_file
from sklearn.datasets import load_sample_images
from tiny_siglip import write_checkpoint
from tokenizers import Tokenizer

from outland import InputError, OpenSetClassifier
from outland.data.items import Images
from outland.encoders import choose_encoder, images, name_vectors, siglip, suggest_names
from outland.encoders.base import Compute, VectorInput
from outland.encoders.halves import half_folder
from outland.encoders.vocabulary import FILE, load_vocabulary
from outland.encoders.weights import IMAGE_HALF, SIGLIP, weights_hash
from outland.progress import show_progress
from outland.store.model_folder import load_model

FRESH = Compute("cpu", cache=False)
PHOTOS = Images(load_sample_images().images)
FETCH = "import sys; from outland.encoders.halves import fetch_half; print(fetch_half(sys.argv[1]))"


def encoder_of(name="auto", precision="fp32"):
    return choose_encoder(PHOTOS, None, str(name), precision, FRESH)


@pytest.fixture
def whole(tmp_path):
    return write_checkpoint(tmp_path / "whole")


@pytest.fixture
def notes(capsys):
    show_progress()
    yield lambda: capsys.readouterr().err
    show_progress(False)


def test_both_halves_give_the_vectors_of_transformers(whole):
    encoder = encoder_of()
    library = pytest.importorskip("transformers")
    processor = library.SiglipImageProcessorPil(resample=Image.Resampling.BILINEAR)  # as published
    pixels = processor(PHOTOS.values, return_tensors="pt").pixel_values
    prompts = ["this is a photo of a back pack.", "this is a photo of a desk lamp."]
    tokens = Tokenizer.from_file(str(whole / "tokenizer.json")).encode_batch(prompts)
    with torch.no_grad():
        model = library.SiglipModel.from_pretrained(whole)
        theirs = model(torch.tensor([each.ids for each in tokens]), pixels)
    assert encoder.name == SIGLIP
    assert encoder.encode(PHOTOS, FRESH).values == approx(theirs.image_embeds.numpy(), abs=1e-5)
    ours = name_vectors(encoder, ["Back_Pack", "desk-lamp"], FRESH)
    assert ours == approx(theirs.text_embeds.numpy(), abs=1e-5)


@pytest.mark.parametrize("precision", ["int8", "bf16", "mixed"])
def test_quicker_precisions_keep_the_vectors(precision):
    quick, exact = (encoder_of(precision=p).encode(PHOTOS, FRESH) for p in (precision, "fp32"))
    assert (quick.values * exact.values).sum(axis=1) == approx(1, abs=0.01)


def test_only_the_half_is_fetched_and_it_has_the_hash_of_the_whole(python, whole, tmp_path):
    wanted = {k: v for k, v in load_file(whole / "model.safetensors").items() if IMAGE_HALF in k}
    with serving(whole, tmp_path / "home") as hub:
        half = Path(python(FETCH, IMAGE_HALF, env=hub.env))
        sent = sum(size for name, size in hub.sent if name == "model.safetensors")
        assert 0 < sent - sum(each.nbytes for each in wanted.values()) < 10_000  # the header
        assert "tokenizer.json" not in dict(hub.sent)
        file = half / "model.safetensors"
        assert load_file(file).keys() == wanted.keys()
        assert weights_hash(half) == weights_hash(whole)
        assert weights_hash(half) != weights_hash(write_checkpoint(tmp_path / "other", seed=1))

        file.write_bytes(file.read_bytes()[:-100])
        assert weights_hash(Path(python(FETCH, IMAGE_HALF, env=hub.env))) == weights_hash(whole)


@pytest.mark.parametrize("fault", [{"serves_parts": False}, {"longest_part": 20_000}])
def test_a_hub_that_fails_with_parts_gives_the_whole_file(python, whole, tmp_path, fault):
    with serving(whole, tmp_path / "home") as hub:
        vars(hub).update(fault)
        folder = Path(python(FETCH, IMAGE_HALF, env=hub.env))
    assert weights_hash(folder) == weights_hash(whole)
    assert not list((tmp_path / "home" / "assets").rglob("*.safetensors"))


@pytest.mark.filterwarnings("ignore::outland.OutlandWarning")
def test_a_folder_with_the_whole_checkpoint_stands_in_for_the_default(whole, tmp_path):
    pictures = [each[:, 40 * k :] for each in PHOTOS.values for k in range(3)]
    model = OpenSetClassifier().fit(pictures, ["temple"] * 3 + ["flower"] * 3)
    model.save(tmp_path / "model")
    loaded = OpenSetClassifier.load(tmp_path / "model", encoder=whole)
    assert loaded.unknown_score(pictures) == approx(model.unknown_score(pictures))


@pytest.mark.parametrize("damage", ["a missing tensor", "a cut file"])
def test_a_damaged_folder_is_refused(whole, damage):
    file = whole / "model.safetensors"
    if damage == "a cut file":
        file.write_bytes(file.read_bytes()[:-100])
    else:
        save_file({k: v for k, v in load_file(file).items() if "post_layernorm" not in k}, file)
    with pytest.raises(InputError, match="not a timm or SigLIP folder"):
        encoder_of(whole)


def test_only_a_long_job_hears_of_the_fast_encoder(notes, monkeypatch):
    monkeypatch.setattr(images, "cores", lambda: 2)
    encoder_of()
    assert "--encoder fast" not in notes()
    many = Images(PHOTOS.values * 300)
    choose_encoder(many, many, "auto", "fp32", FRESH)
    assert notes().count("--encoder fast") == 1


@pytest.mark.parametrize(
    "names",
    [[0, 1], ["c1", "c2"], ["class_0", "class_1"], ["type A", "type B"], ["n0144", "n0153", "dog"]],
)
def test_codes_have_no_vectors(names):
    assert name_vectors(encoder_of(), names, FRESH) is None


def test_other_encoders_have_no_words():
    for encoder in VectorInput(32), encoder_of("none"), replace(encoder_of(), crop=1.0):
        assert name_vectors(encoder, ["dog", "flower"], FRESH) is None
        assert suggest_names(encoder, np.ones((1, 32)), []) is None


@pytest.mark.filterwarnings("ignore::outland.OutlandWarning")
def test_a_table_has_words_only_if_pictures_are_all_it_has(tmp_path):
    for k in range(6):
        Image.fromarray(PHOTOS.values[k % 2][:, 30 * k :]).save(tmp_path / f"{k}.jpg")
    paths = [str(tmp_path / f"{k}.jpg") for k in range(6)]
    table = pl.DataFrame({"photo": paths, "size": [0.5, 2.1, 0.7, 1.9, 0.4, 2.6]})

    def vectors(frame):
        model = OpenSetClassifier(image_columns=["photo"]).fit(frame, ["temple", "flower"] * 3)
        model.save(tmp_path / "model")
        return name_vectors(load_model(tmp_path / "model").encoder, ["temple", "flower"], FRESH)

    assert vectors(table.select("photo")).shape == (2, 32)
    assert vectors(table) is None


def test_names_are_cached(monkeypatch):
    first = name_vectors(encoder_of(), ["dog", "temple"], Compute())
    monkeypatch.setattr(siglip, "text_vectors", lambda *_: pytest.fail("it was computed again"))
    assert np.array_equal(name_vectors(encoder_of(), ["temple", "dog"], Compute()), first[::-1])


def test_a_missing_text_half_costs_only_the_names(notes, tmp_path):
    ignored = shutil.ignore_patterns("tokenizer.json")
    folder = shutil.copytree(half_folder(IMAGE_HALF), tmp_path / "half", ignore=ignored)
    assert name_vectors(encoder_of(folder), ["dog", "temple"], FRESH) is None
    assert "names of the classes are not used" in notes()


def test_everyday_names_need_no_text_half(monkeypatch):
    everyday = load_vocabulary(FILE)
    encoder = replace(encoder_of(), weights=everyday.weights)
    monkeypatch.setattr(siglip, "text_vectors", lambda *_: pytest.fail("the text half was run"))
    vectors = name_vectors(encoder, ["Backpack", "desk_lamp", "sofa"], FRESH)
    assert np.linalg.norm(vectors, axis=1) == approx(1)
    assert suggest_names(encoder, vectors / 2, []) == ["backpack", "desk lamp", "sofa"]
    others = suggest_names(encoder, vectors, ["Back_Packs", "desk-lamp"])
    assert others[0] != "backpack"
    assert others[1:] == ["lamp", "sofa"]


def test_the_vocabulary_is_built_from_its_list():
    text = (Path(__file__).parents[1] / "scripts" / "everyday_names.txt").read_text()
    lines = [line for line in text.splitlines() if line and line[0] != "#"]
    assert load_vocabulary(FILE).names == sorted(set(", ".join(lines).split(", ")))
