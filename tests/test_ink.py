"""How `svhn-cnn` reads a photographed digit."""

import numpy as np
import pytest
import torch

from outland import OpenSetClassifier
from outland.training.ink import Ink, width_ratio


def one(stroke, ground):
    image = np.full((1, 32, 32, 3), ground, dtype=np.uint8)
    image[:, 6:26, 14:18] = stroke
    return image


@pytest.mark.parametrize(
    ("stroke", "ground"), [(255, 0), (0, 255), (110, 120), ((200, 30, 30), (90, 200, 220))]
)
def test_a_stroke_of_any_colour_becomes_white_on_black(stroke, ground):
    read = Ink()(torch.from_numpy(one(stroke, ground))).numpy()
    # The ground of a thin stroke stays a little above black.
    assert np.abs(read - one(255, 0)[..., :1]).max() < 2


def test_a_blank_image_is_black():
    assert not Ink()(torch.from_numpy(one(77, 77))).any()


def test_only_photographs_beside_scans_are_widened():
    photo, scan = one((200, 30, 30), 90), one(255, 0)
    assert width_ratio(photo, scan) < 1 == width_ratio(photo, photo) < width_ratio(scan, photo)


@pytest.mark.parametrize("ink", [True, False])
def test_a_saved_model_holds_its_own_way_of_reading(ink, tmp_path):
    x = np.random.default_rng(0).integers(0, 255, (8, 32, 32, 3), dtype=np.uint8)
    settings = {"epochs": 1, "epoch_steps": 2, "batch_size": 4, "ink": ink}
    model = OpenSetClassifier("osbp", encoder="svhn-cnn", settings=settings)
    model.fit(x, np.arange(8) % 2, X_target=x).save(tmp_path)
    scores = OpenSetClassifier.load(tmp_path).unknown_score
    assert np.allclose(scores(x), scores(255 - x), atol=1e-5) == ink
