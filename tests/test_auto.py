import subprocess
import sys

import numpy as np
import pytest
from pytest import approx

import outland
from outland import OpenSetClassifier
from outland.metrics import open_set_scores
from outland.model.anchors import NearestAnchors, Sphere

CENTRES = np.random.default_rng(0).normal(size=(14, 48)) * 1.3
SHIFT = np.random.default_rng(1).normal(size=48) * 0.8
CORNERS = [[0, 0], [8, 0], [0, 8]]


def draw(classes, each=40, *, centres=CENTRES, shift=0.0, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(list(classes), each))
    x = np.asarray(centres, dtype=float)[y]
    return x + rng.normal(size=x.shape) + shift, y


def draw_target(classes, each=40, seed=1):
    return draw(classes, each, shift=SHIFT, seed=seed)


def adapt(target, known=range(5), each=40, y_target=None, **options):
    return OpenSetClassifier(**options).fit(*draw(known, each), X_target=target, y_target=y_target)


def accuracy(labels, truth, known=range(5)):
    return np.mean(labels == np.where(np.isin(truth, list(known)), truth, -1))


@pytest.mark.parametrize(
    ("classes", "share"),
    [
        (range(9), 4 / 9),
        (range(5), 0),
        (range(14), 9 / 14),
        ([0, 1, 7, 8], 0.5),
        ([2], 0),
    ],
    ids=["some new", "nothing new", "mostly new", "absent classes", "one class"],
)
def test_one_set_of_defaults_labels_any_target_and_finds_its_share(classes, share):
    x, y = draw_target(classes)
    model = adapt(x)
    assert accuracy(model.target_labels_, y) > 0.97
    assert model.unknown_share_ == approx(share, abs=0.1)
    low, high = model.unknown_share_interval_
    assert low <= share <= high < low + 0.6
    assert not model.failures_


def test_absent_classes_claim_no_new_clusters():
    x, y = draw_target([0, 1, 2, 10, 11, 12, 13])
    assert accuracy(adapt(x, range(9)).target_labels_, y, range(9)) > 0.97


def test_five_labelled_items_a_class_and_unequal_class_sizes():
    x, y = draw_target(range(8), each=[150, 60, 30, 15, 10, 80, 20, 10])
    assert open_set_scores(y, adapt(x, each=5).target_labels_, range(5), -1).hos > 93


def test_lone_new_items_in_a_small_target_are_rejected():
    x, y = draw_target(range(14), each=[6] * 5 + [1] * 9)
    assert open_set_scores(y, adapt(x).target_labels_, range(5), -1).hos > 85


def test_later_items_are_judged_alone_and_unseen_classes_are_rejected():
    model = adapt(draw_target(range(8))[0])
    x, y = draw_target(range(11), seed=2)
    labels = model.predict(x)
    assert accuracy(labels[y < 8], y[y < 8]) > 0.96
    assert accuracy(labels[y >= 8], y[y >= 8]) > 0.85
    assert model.unknown_score(x[:1]) == approx(model.unknown_score(x)[:1], abs=1e-4)


def test_a_target_larger_than_the_sample_is_labelled_in_full():
    x, y = draw_target(range(8), each=200)
    model = adapt(x, settings={"sample": 400})
    assert accuracy(model.target_labels_, y) > 0.96
    assert model.unknown_share_ == approx(3 / 8, abs=0.07)


@pytest.mark.parametrize("new", [[30, 30], [40, 0], [16, 0], [8, 8]])
def test_a_new_blob_in_the_plane_is_rejected(new):
    centres = [*CORNERS, new, [-30, 5], [0, 18]]
    x, y = draw(range(4), centres=centres, shift=1.0, seed=1)
    model = OpenSetClassifier().fit(*draw(range(3), centres=centres), X_target=x)
    assert accuracy(model.target_labels_, y, range(3)) > 0.96
    x, y = draw(range(6), centres=centres, shift=1.0, seed=2)
    assert accuracy(model.predict(x), y, range(3)) > 0.96


def test_without_a_target_it_is_an_open_set_classifier():
    x, y = draw(range(9), seed=1)
    assert accuracy(adapt(None).predict(x), y) > 0.93


@pytest.fixture(scope="module")
def overlapping():
    """A task hard enough for any instability to show in its labels."""
    source, labels = draw(range(5), centres=CENTRES / 3)
    target, truth = draw(range(8), centres=CENTRES / 3, shift=SHIFT / 3, seed=1)
    model = OpenSetClassifier().fit(source, labels, X_target=target)
    assert 0.5 < accuracy(model.target_labels_, truth) < 0.97
    return source, labels, target, model


def test_neither_row_order_nor_seed_matters(overlapping):
    source, labels, target, model = overlapping
    again = OpenSetClassifier(random_state=7).fit(source[::-1], labels[::-1], X_target=target[::-1])
    assert again.target_unknown_score_[::-1] == approx(model.target_unknown_score_, abs=1e-3)


@pytest.mark.parametrize(
    "change",
    [lambda x: x * 1e6, lambda x: x * 1e-4, lambda x: np.insert(x, 3, 1000.0, axis=1)],
    ids=["large", "small", "constant column"],
)
def test_units_do_not_matter(overlapping, change):
    source, labels, target, model = overlapping
    again = OpenSetClassifier().fit(change(source), labels, X_target=change(target))
    assert (again.target_labels_ == model.target_labels_).all()


@pytest.mark.parametrize("width", [1, 2, 48])
@pytest.mark.parametrize(("labelled", "rows"), [(1, 1), (1, 30), (10, 1), (10, 21)])
def test_tiny_inputs(width, labelled, rows):
    centres = np.outer([0, 30], np.ones(width))
    x, y = draw(range(2), 15, centres=centres, seed=1)
    model = OpenSetClassifier().fit(*draw(range(2), labelled, centres=centres), X_target=x[:rows])
    assert np.mean(model.target_labels_ == y[:rows]) > 0.9


def test_duplicate_rows():
    y = np.repeat(range(3), 10)
    target = np.vstack([np.eye(3)[y], np.full((10, 3), 2)])
    model = OpenSetClassifier().fit(np.eye(3)[y], y, X_target=target)
    assert model.target_labels_.tolist() == [*y, *[-1] * 10]


def first_rows(truth, label, count=3):
    return np.flatnonzero(truth == label)[:count].tolist()


@pytest.mark.parametrize("label", [6, 0], ids=["a new class", "a known class"])
def test_corrections_name_their_whole_group_and_no_other(label):
    x, y = draw_target(range(8))
    model = adapt(x, y_target=dict.fromkeys(first_rows(y, 6), label))
    wanted = np.where(y == 6, label, y)
    assert accuracy(model.target_labels_, wanted, [*range(5), label]) > 0.97
    assert model.unknown_share_ == approx(2 / 8, abs=0.03)
    assert np.mean(model.predict(draw_target([6], seed=2)[0]) == label) > 0.9


def test_one_stray_correction_does_not_turn_a_class():
    x, y = draw_target(range(8))
    labels = adapt(x, y_target=dict.fromkeys(first_rows(y, 0, 1), 1)).target_labels_
    assert np.mean(labels[y == 0] == 0) > 0.8


def test_a_remote_group_can_be_named():
    centres = [*CORNERS, [60, 60]]
    x, y = draw(range(4), centres=centres, seed=1)
    source, corrections = draw(range(3), centres=centres), dict.fromkeys(first_rows(y, 3), 3)
    model = OpenSetClassifier().fit(*source, X_target=x, y_target=corrections)
    assert np.mean(model.target_labels_ == y) > 0.96
    assert np.mean(model.predict(x) == y) > 0.96


def test_background_rejects_a_lookalike():
    centres = np.vstack([CENTRES[:5], CENTRES[0] + 0.45 * CENTRES[5]])
    x, y = draw(range(6), centres=centres, shift=SHIFT, seed=1)
    model = OpenSetClassifier(background=[5]).fit(*draw(range(6), centres=centres), X_target=x)
    assert accuracy(model.target_labels_, y) > 0.93


def test_sphere_keeps_directions_and_tells_near_from_far():
    points = Sphere()(np.array([[0, 0], [0.6, 0.8], [3, 0]], dtype=np.float32))
    assert points == approx(np.array([[0, 0, -1], [0.6, 0.8, 0], [0.6, 0, 0.8]]), abs=1e-6)


def test_anchors_match_hand_arithmetic():
    step = NearestAnchors(np.eye(2), np.array([[1.0, 0.0], [0.0, 0.3]]), sharpness=2.0, reach=1.0)
    scores = step(np.array([[0.8, 0.6], [-1, 0]], dtype=np.float32))
    # Squared distances 0.4 and 0.8 give weights of 2/3 and 1/3, and a farness of 0.4 / 1.4.
    assert scores[0] == approx([2 / 3, 0.4 / 1.4], abs=1e-5)
    assert scores[1] == approx([1 / 3, 2 / 3], abs=1e-5)


def test_it_imports_neither_torch_nor_scikit_learn():
    code = "import sys, outland.methods.auto; assert not {'torch', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_amazon_to_webcam(shared_data):
    source, target = (
        np.load(shared_data / "features" / f"office31_{name}.npz") for name in ("amazon", "webcam")
    )
    classes = np.unique(source["y"])
    labelled, kept = np.isin(source["y"], classes[:10]), ~np.isin(target["y"], classes[10:20])
    x, y = target["x"][kept], target["y"][kept]
    model = OpenSetClassifier().fit(source["x"][labelled], source["y"][labelled], X_target=x)
    assert open_set_scores(y, model.target_labels_, classes[:10]).hos >= 93
    assert open_set_scores(y, model.predict(x), classes[:10]).hos >= 93


def test_a_later_item_is_not_certain_just_for_lying_near_the_source():
    rng, y = np.random.default_rng(0), np.repeat(["a", "b"], 600)
    x, target, later = (rng.normal(size=(1200, 4)) + 1.5 * (y == "b")[:, None] for _ in range(3))
    found = outland.adapt(x, target, y=y).predict(later).with_columns(truth=y)
    surest = found.sort("confidence").tail(300)
    assert (surest["label"] == surest["truth"]).mean() > surest["confidence"].mean() - 0.02
