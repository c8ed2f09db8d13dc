"""The loop: pixels, checkpoints, and several processes."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import tiny_siglip
import torch
from PIL import Image
from pytest import approx
from sklearn.datasets import load_digits

from outland import InputError, OpenSetClassifier
from outland.training.augment import Augmentation, size_ratio
from outland.training.ink import Ink, width_ratio
from outland.training.networks import SOURCE, TARGET, DomainNorm, lay_out_channels
from outland.training.sampling import draw_balanced_rows, draw_rows, split_held_out


@pytest.fixture(scope="module")
def digits():
    data = load_digits()
    images = np.round(data.images / 16 * 255).astype(np.uint8)
    return images[data.target < 4], data.target[data.target < 4]


def test_lenet_learns_from_pixels_and_predicts_after_loading(digits, tmp_path):
    x, y = digits
    model = OpenSetClassifier("dann", encoder="lenet", settings={"epochs": 3, "epoch_steps": 15})
    model.fit(x[:400], y[:400], X_target=x[400:]).save(tmp_path / "model")
    assert np.mean(model.predict_proba(x[400:]).argmax(axis=1) == y[400:]) > 0.85
    loaded = OpenSetClassifier.load(tmp_path / "model")
    assert loaded.predict([Image.fromarray(each) for each in x[400:]]).tolist() == (
        model.target_labels_.tolist()
    )


@pytest.mark.parametrize(
    ("method", "encoder", "settings"),
    [
        *((name, "lenet", {}) for name in ("sca-scm", "osbp", "sta", "kase", "dan", "source-only")),
        ("adagev", "svhn-cnn", {"partition": "both"}),
        ("dann", "resnet18.a1_in1k", {"finetune": True}),
        ("dann", "google/siglip2-base-patch16-224", {"finetune": True}),
    ],
)
def test_every_kind_of_network_trains(digits, method, encoder, settings):
    x, y = digits
    brief = {"epochs": 2, "epoch_steps": 2, "batch_size": 4} | settings
    model = OpenSetClassifier(method, encoder=encoder, background=[3], settings=brief)
    model.fit(x[:24], y[:24], X_target=x[24:30])
    assert [epoch["epoch"] for epoch in model.history_] == [1, 2]
    assert model.unknown_score(x[24:30]) == approx(model.target_unknown_score_, abs=1e-3)


@pytest.mark.parametrize(
    ("method", "encoder"), [("auto", "auto"), ("sta", "none"), ("adagev", "lenet")]
)
def test_a_fit_leaves_the_callers_generators_alone(digits, method, encoder, tmp_path, monkeypatch):
    def draws():
        return random.random(), np.random.rand(), torch.rand(1).item()  # noqa: NPY002

    def seed():
        random.seed(5), np.random.seed(5), torch.manual_seed(5)  # noqa: NPY002

    monkeypatch.setenv("OUTLAND_CACHE", str(tmp_path))  # so that the encoder is converted too
    (x, y), brief = digits, {} if method == "auto" else {"epochs": 1, "epoch_steps": 2}
    seed()
    expected = draws()
    seed()
    model = OpenSetClassifier(method, encoder=encoder, background=[3], settings=brief)
    model.fit(x[:60], y[:60], X_target=x[60:90])
    assert draws() == expected


def test_batch_norm_gets_no_channels_last_on_mps():
    norm, layouts = DomainNorm(3), []
    lay_out_channels(norm, "mps")
    norm.register_forward_hook(lambda _, inputs, __: layouts.append(inputs[0].is_contiguous()))
    norm(torch.rand(2, 4, 4, 3).permute(0, 3, 1, 2))
    assert layouts == [True]


def test_augmented_photographs_go_on_as_their_edges_do():
    grey = torch.full((16, 12, 12, 3), 200, dtype=torch.uint8)
    assert Augmentation(1.0, photographs=True)(grey).numpy() == approx(200, abs=0.01)


def test_a_direct_method_cannot_train_an_encoder(digits):
    with pytest.raises(InputError, match="frozen vectors"):
        OpenSetClassifier("auto", encoder="lenet").fit(*digits)


def test_domains_keep_their_own_statistics():
    norm = DomainNorm(1)
    for norm.domain, centre in (SOURCE, 10.0), (TARGET, -20.0):
        norm(torch.tensor([[centre - 1], [centre + 1]]))
    assert norm.means[:, 0].tolist() == approx([1, -2])


def test_augmentation_brings_source_digits_to_the_targets_size():
    large, small = np.zeros((2, 64, 28, 28, 1), dtype=np.uint8)
    large[:, 4:24, 4:24], small[:, 9:19, 7:21] = 255, 255
    ratio = size_ratio(large, small)
    assert ratio == approx((20 / 14, 2), abs=0.02)
    torch.manual_seed(0)
    changed = Augmentation(0.3, photographs=False, shrink=ratio)(torch.tensor(large)).numpy()
    assert size_ratio(changed, small) == approx((1, 1), abs=0.1)
    assert not np.array_equal(changed[0], changed[1])


@pytest.mark.parametrize("n_items", [1, 7, 33, 500])
def test_batches_are_full_and_cover_the_items_evenly(n_items):
    rows = draw_rows(n_items, 5, 32, np.random.default_rng(0))
    assert rows.shape == (5, 32)
    assert np.ptp(np.bincount(rows.ravel(), minlength=n_items)) <= 1


def test_balanced_batches_hold_rare_classes_as_often_as_common_ones():
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat([0, 1, 3], [1, 40, 7]))
    rows = draw_balanced_rows(labels, 50, 30, rng)
    assert rows.shape == (50, 30)
    assert np.bincount(labels[rows].ravel()).tolist() == [500, 500, 0, 500]
    assert len(np.unique(rows)) == len(labels)


def test_holding_out_never_empties_a_class():
    labels = np.repeat([0, 1, 2], [1, 9, 50])
    assert np.bincount(labels[split_held_out(labels, 0.1, seed=0)]).tolist() == [0, 0, 5]


def test_a_killed_run_goes_on_and_ends_like_an_unbroken_one(outland, digits, tmp_path):
    x, y = digits
    np.savez(tmp_path / "source.npz", x=x[:100], y=y[:100])
    np.savez(tmp_path / "target.npz", x=x[100:200])
    command = ["adapt", "source.npz", "target.npz", "--method", "sca-scm", "--encoder", "lenet"]
    command += ["--set", "epochs=12", "--set", "epoch_steps=6", "--set", "batch_size=16"]
    env = {"OUTLAND_CACHE": str(tmp_path / "cache"), "OUTLAND_CHECKPOINT_SECONDS": "0"}
    outland(*command, "--out", "unbroken", "--no-cache", cwd=tmp_path, env=env)

    arguments = [sys.executable, "-m", "outland", *command, "--out", "resumed"]
    with subprocess.Popen(arguments, cwd=tmp_path, env=os.environ | env) as process:
        while process.poll() is None and not list(tmp_path.glob("cache/checkpoints/[!.]*")):
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert "Going on after epoch" in outland(*arguments[3:], cwd=tmp_path, env=env).stderr
    unbroken, resumed = (tmp_path / run / "predictions.csv" for run in ("unbroken", "resumed"))
    assert resumed.read_text() == unbroken.read_text()
    assert not list(tmp_path.glob("cache/checkpoints/[!.]*"))


def torchrun(*arguments):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    loopback = ["--standalone", "--local-addr", "127.0.0.1"]
    command = [*launcher, *loopback, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done


def test_two_processes_match_one_on_the_joined_batch(tmp_path):
    from two_processes import measure

    torchrun(Path(__file__).parent / "two_processes.py", tmp_path / "two.json")
    two, one = json.loads((tmp_path / "two.json").read_text()), measure()
    assert set(one) == set(two)
    for name, values in one.items():
        assert np.abs(values).max() > 0, name
        assert two[name] == approx(values, rel=1e-4, abs=1e-6), name


def test_adapt_under_torchrun_writes_one_run(outland, vector_files, tmp_path):
    arguments = "--out", tmp_path / "run", "--method", "sca-scm", "--set", "epochs=6"
    assert (
        torchrun("-m", "outland", "adapt", *vector_files, *arguments).stdout.count("Labels:") == 1
    )
    scores = outland("evaluate", tmp_path / "run", "--truth", vector_files[1], "--json").stdout
    assert json.loads(scores)["hos"] > 80


def test_sharded_embedding_equals_that_of_one_process(outland, digits, tmp_path):
    (tmp_path / "images").mkdir()
    for number, pixels in enumerate(digits[0][:5]):
        Image.fromarray(pixels).save(tmp_path / "images" / f"{number}.png")
    (tmp_path / "images" / "3-empty.png").touch()
    outland("embed", tmp_path / "images", "--out", tmp_path / "one.npz", "--no-cache")
    torchrun(
        "-m", "outland", "embed", tmp_path / "images", "--out", tmp_path / "two.npz", "--no-cache"
    )
    one, two = np.load(tmp_path / "one.npz"), np.load(tmp_path / "two.npz")
    assert one["x"].shape == (5, tiny_siglip.WIDTH)
    assert all(np.array_equal(one[name], two[name]) for name in one)


def test_ink_is_light_on_black_whatever_the_colours():
    stroke = np.zeros((32, 32), dtype=bool)
    stroke[6:26, 14:18] = True
    colours = [((250, 250, 250), (0, 0, 0)), ((20, 30, 90), (200, 180, 40)), ((90,) * 3, (99,) * 3)]
    pixels = np.array([np.where(stroke[..., None], *pair) for pair in colours], dtype=np.uint8)
    for ink in Ink()(torch.tensor(pixels)).numpy()[..., 0]:
        assert ink[stroke].min() == 255
        assert ink[~stroke].max() < 20
    assert Ink()(torch.full((1, 32, 32, 3), 77)).max() == 0
    assert [width_ratio(pixels, pixels[:1]), width_ratio(pixels, pixels)] == [0.7, 1]
