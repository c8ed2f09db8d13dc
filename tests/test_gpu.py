"""Training and encoding on a CUDA GPU."""

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits, load_sample_images

from outland import OpenSetClassifier
from outland.data.items import Images, Texts
from outland.encoders import choose_encoder
from outland.encoders.base import Compute

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def likeness_to_the_processor(data, name):
    """The least cosine between an item's vectors from the GPU and from the processor."""
    a, b = (
        choose_encoder(data, None, name, precision, compute).encode(data, compute).values
        for precision, compute in (
            ("auto", Compute("cuda", False)),
            ("fp32", Compute("cpu", False)),
        )
    )
    assert not np.array_equal(a, b)
    return ((a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)).min()


def test_pictures_get_the_processors_vectors():
    assert likeness_to_the_processor(Images(load_sample_images().images), "auto") > 0.999


def test_texts_get_the_processors_vectors(sentence_folder):
    texts = Texts([" ".join(f"w{k}" for k in range(length)) for length in (1, 5, 5, 40)])
    assert likeness_to_the_processor(texts, str(sentence_folder)) > 0.999


@pytest.mark.parametrize("method", ["adagev", "sca-scm", "uniot"])
def test_a_network_trained_on_the_gpu_predicts_on_the_processor(method, tmp_path):
    digits = load_digits(n_class=4)
    x, y = np.round(digits.images / 16 * 255).astype(np.uint8), digits.target
    settings = {"epochs": 8, "epoch_steps": 15}
    model = OpenSetClassifier(
        method, encoder="lenet", background=[3], device="cuda", settings=settings
    )
    model.fit(x[:400], y[:400], X_target=x[400:]).save(tmp_path)
    known = y[400:] < 3
    guesses = OpenSetClassifier.load(tmp_path).predict_proba(x[400:][known]).argmax(axis=1)
    assert np.mean(guesses == y[400:][known]) > 0.85
