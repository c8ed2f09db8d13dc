"""Long texts, shared passages and a model's own settings, also in an export."""

import json
import shutil

import numpy as np
import onnxruntime
import pytest
from pytest import approx
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer

from outland import InputError, OpenSetClassifier
from outland.data.items import Texts
from outland.encoders import choose_encoder
from outland.encoders.base import Compute
from outland.encoders.windows import Windows, shared_runs
from outland.export import to_onnx
from outland.store.model_folder import load_model

FRESH = Compute("cpu", cache=False)


def words(*numbers):
    return " ".join(f"w{k}" for k in numbers)


NOTICE = words(*range(60, 100))


def encoder_of(folder, source=("w1",), target=None, labels=None):
    target = target and Texts(target)
    return choose_encoder(Texts(source), target, str(folder), "fp32", FRESH, labels=labels)


def messages(count, seed):
    """Of three topics, each with ten words of its own."""
    rng, topics = np.random.default_rng(seed), np.arange(count) % 3
    return [words(*10 * k + rng.integers(10, size=rng.integers(4, 30))) for k in topics], topics


@pytest.fixture(scope="module")
def configured(sentence_folder, tmp_path_factory):
    folder = shutil.copytree(sentence_folder, tmp_path_factory.mktemp("configured") / "encoder")
    file = folder / "config_sentence_transformers.json"
    settings = {"prompts": {"ask": "w50 w51 "}, "default_prompt_name": "ask", "truncate_dim": 24}
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))
    return folder


@pytest.mark.parametrize("size", [0, 1, 5, 6, 10, 11, 64])
def test_windows_hold_every_token_between_their_marks(size):
    cut = Windows(length=8, head=2, tail=1).cut(np, np.array([-1, -2, *range(size), -3]))
    assert cut.shape[1] <= 8
    assert len(cut) == max(1, -(-size // 5))
    assert (cut[:, [0, 1, -1]] == [-1, -2, -3]).all()
    assert set(cut[:, 2:-1].ravel()) == set(range(size))


def test_a_long_text_is_the_mean_of_its_windows(sentence_folder):
    first, second = words(*range(14)), words(*range(30, 44))
    vectors = encoder_of(sentence_folder).vectors([first, second, f"{first} {second}"], FRESH)
    assert vectors[2] == approx(vectors[:2].mean(axis=0), abs=1e-5)


@pytest.mark.parametrize("form", ["{notice} {text}", "{text} {notice}", "{notice} {text} {notice}"])
def test_a_passage_that_the_target_shares_is_left_out(sentence_folder, form):
    (source, labels), (plain, _) = messages(30, 0), messages(30, 1)
    target = [form.format(notice=NOTICE, text=text) for text in plain]
    encoder = encoder_of(sentence_folder, source, target, labels)
    assert encoder.vectors(target, FRESH) == approx(encoder.vectors(plain, FRESH), abs=1e-5)
    alone = encoder_of(sentence_folder).vectors([NOTICE], FRESH)
    assert encoder.vectors([NOTICE], FRESH) == approx(alone, abs=1e-5)


def test_a_passage_that_marks_a_class_is_kept():
    rng, labels = np.random.default_rng(0), np.arange(30) % 2
    texts = [np.r_[np.arange(40 * label), rng.integers(100, 999, 9)] for label in labels]
    assert shared_runs(texts, labels, texts) == ()
    assert shared_runs(texts, np.arange(30) // 15, texts) != ()


def test_the_prompt_and_the_truncation_are_those_of_sentence_transformers(configured):
    from sentence_transformers import SentenceTransformer

    texts = ["w1 w2 w3", "w7", words(*range(12))]
    expected = SentenceTransformer(str(configured), device="cpu").encode(texts)
    assert expected.shape == (3, 24)
    assert encoder_of(configured).vectors(texts, FRESH) == approx(expected, abs=1e-5)


@pytest.mark.filterwarnings("ignore::outland.OutlandWarning")
def test_an_export_reads_texts_as_predict_does(configured, tmp_path):
    (source, labels), (target, _) = messages(45, 0), messages(30, 1)
    target = [f"{NOTICE} {text}" for text in target]
    model = OpenSetClassifier(encoder=configured, precision="fp32")
    model.fit(source, labels, X_target=target).save(tmp_path / "model")
    predictor = load_model(tmp_path / "model")
    assert predictor.encoder.shared
    session = onnxruntime.InferenceSession(to_onnx(predictor).SerializeToString())
    tokenizer = Tokenizer.from_str(session.get_modelmeta().custom_metadata_map["tokenizer"])
    tokenizer.enable_padding()
    later = [*target[:4], "w1", NOTICE, words(*range(45)), "w1 w11 w21", "nothing known"]
    ids = [np.where(each.attention_mask, each.ids, -1) for each in tokenizer.encode_batch(later)]
    scores, chances = session.run(["unknown_score", "probabilities"], {"token_ids": np.array(ids)})
    assert scores == approx(model.unknown_score(later), abs=1e-3)
    assert chances == approx(model.predict_proba(later), abs=1e-3)


def test_an_empty_text_is_skipped(sentence_folder):
    encoded = encoder_of(sentence_folder).encode(Texts(["", "w1", " \n"]), FRESH)
    assert (list(encoded.skipped), len(encoded)) == ([0, 2], 1)


def test_a_folder_without_its_vocabulary_is_refused(sentence_folder, tmp_path):
    ignored = shutil.ignore_patterns("tokenizer.json", "vocab.txt")
    with pytest.raises(InputError, match="not a whole sentence-transformers model"):
        encoder_of(shutil.copytree(sentence_folder, tmp_path / "encoder", ignore=ignored))


def test_weights_under_other_names_are_refused(sentence_folder, tmp_path):
    file = shutil.copytree(sentence_folder, tmp_path / "encoder") / "model.safetensors"
    save_file({f"wrapped.{key}": value for key, value in load_file(file).items()}, file)
    with pytest.raises(InputError, match="its weights lack"):
        encoder_of(file.parent)
