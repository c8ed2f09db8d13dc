"""Targets and sources of awkward shapes, and results that are worthless."""

import json

import numpy as np
import pytest
from pytest import approx

from outland import OpenSetClassifier
from outland.methods.auto.judgement import Judgement
from outland.methods.auto.names import name_evidence
from outland.methods.auto.ridge import view_of
from outland.model.scores import chance_of_new

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def task(source=(60,) * 4, target=(40,) * 6, width=12, apart=3.0, seed=0):
    """Sizes by class. The target's later classes are new."""
    rng = np.random.default_rng([seed, 7])
    centres = rng.normal(size=(max(len(source), len(target)), width)) * apart
    y, truth = (rng.permutation(np.repeat(range(len(s)), s)) for s in (source, target))
    x, items = (centres[each] + rng.normal(size=(len(each), width)) for each in (y, truth))
    return x, y, items + 0.5 * rng.normal(size=width), np.where(truth < len(source), truth, -1)


def adapt(x, y, target):
    return OpenSetClassifier().fit(x, y, X_target=target)


SHAPES = {
    "plain": {},
    "a flood of one new class": {"target": (10, 10, 10, 10, 800)},
    "nothing known": {"target": (0, 0, 0, 0, 100, 100)},
    "nothing new": {"target": (40,) * 4},
    "one large class": {"source": (20,) * 3, "target": (200, 15, 4, 20), "width": 16},
    "three labels a class": {"source": (3,) * 4},
    "a tiny target": {"target": (3, 3, 3, 3, 2), "width": 32},
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", SHAPES)
def test_well_separated_classes_are_right_in_any_shape(shape, seed):
    x, y, target, truth = task(**SHAPES[shape], seed=seed)
    is_right = adapt(x, y, target).target_labels_ == truth
    for part in truth < 0, truth >= 0:
        assert is_right[part].sum() >= 0.9 * part.sum()


@pytest.mark.parametrize(("moved", "label"), [(2, 0), (5.5, -1)])
def test_a_lone_cluster_matches_only_near_its_class(moved, label):
    x, y, _, _ = task(target=(1,) * 4)
    target = x[y == 0].mean(axis=0) + np.random.default_rng(1).normal(size=(80, 12))
    target[:, 0] += moved
    assert np.mean(adapt(x, y, target).target_labels_ == label) > 0.9


def test_copies_of_a_row_change_no_label_but_count_in_the_share():
    x, y, target, truth = task(apart=1.2)
    before = adapt(x, y, target)
    surest = np.argmin(before.target_unknown_score_)
    after = adapt(x, y, np.vstack([target, target[[surest] * len(truth)]]))
    assert np.mean(after.target_labels_[: len(truth)] == before.target_labels_) > 0.98
    assert after.unknown_share_ == approx(before.unknown_share_ / 2, abs=0.02)


def hopeless(kind):
    x, y, target, _ = task(width=40, apart=1)
    rng = np.random.default_rng(0)
    return {
        "shuffled labels": (x, rng.permutation(y), target),
        "mixed-up columns": (x, y, rng.permutation(target, axis=1)),
        "noise": (x, y, 1.4 * rng.normal(size=target.shape)),
    }[kind]


@pytest.mark.parametrize(
    ("kind", "cause"),
    [("shuffled labels", "do not explain"), ("mixed-up columns", "matches"), ("noise", "matches")],
)
def test_a_worthless_result_says_so_and_is_not_sure(kind, cause):
    with pytest.warns(UserWarning, match=cause):
        model = adapt(*hopeless(kind))
    assert cause in model.failures_[0]
    assert (model.target_confidence_[model.target_labels_ >= 0] < 0.9).all()


def test_a_tiny_class_that_claims_much_is_named():
    x, y, target, _ = task(source=(60, 60, 60, 2), target=(40, 40, 40, 60))
    model = adapt(x, y, target)
    assert "The class '3' claims 33%" in model.failures_[0]
    assert (model.target_confidence_[model.target_labels_ == 3] < 0.7).all()


def test_the_notice_tops_the_output_and_the_report(outland, tmp_path):
    x, y, target = hopeless("shuffled labels")
    np.savez(tmp_path / "s.npz", x=x, y=y)
    np.savez(tmp_path / "t.npz", x=target)
    output = outland("adapt", "s.npz", "t.npz", "--out", "run", cwd=tmp_path).stdout
    assert output.startswith("Do not trust this result. The features do not explain")
    assert "90% interval" in output
    page = (tmp_path / "run" / "report.html").read_text()
    assert page.index("Do not trust") < page.index("<h1>") < page.index("90% interval")
    assert len(json.loads((tmp_path / "run" / "summary.json").read_text())["failures"]) == 1


def test_confidence_is_the_chance_of_being_right():
    fits = [(adapt(*each[:3]), each[3]) for each in (task(apart=0.8, seed=k) for k in range(8))]
    is_right = np.concatenate([model.target_labels_ == truth for model, truth in fits])
    confidence = np.concatenate([model.target_confidence_ for model, _ in fits])
    assert is_right.mean() < 0.9
    assert confidence.mean() == approx(is_right.mean(), abs=0.08)
    assert is_right[confidence >= 0.9].mean() >= 0.9


def test_a_saved_model_keeps_its_interval_and_confidence(tmp_path):
    model = adapt(*task(apart=1)[:3])
    model.save(tmp_path / "model")
    loaded = OpenSetClassifier.load(tmp_path / "model")
    assert loaded.unknown_share_interval_ == model.unknown_share_interval_
    assert loaded.predictor_.lean == model.predictor_.lean != 0


def test_the_lean_by_hand():
    assert chance_of_new(np.array([0, 0.5, 0.75, 1]), np.log(3)) == approx([0, 0.25, 0.5, 1])


def test_left_out_scores_are_those_of_a_fit_without_the_item():
    angles = np.array([0, 0.3, 0.5, 1.6, 2.0, 2.1])
    points = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    labels = np.repeat([0, 1], 3)
    gaps = 1 - points @ points.T
    kernel = np.exp(-gaps / (gaps.mean() / 2))
    without = kernel[0, 1:] @ np.linalg.solve(
        kernel[1:, 1:] + 0.1 * np.eye(5), np.eye(2)[labels[1:]]
    )
    view = view_of(points, labels, points[[0, 4]])
    assert view.source.scores[0] == approx(without, abs=1e-4)
    assert view.demand == approx(np.eye(2), abs=1e-3)


@pytest.mark.parametrize("meaning", [1, -1], ids=["apt names", "swapped names"])
def test_names_count_as_far_as_they_explain_the_source(meaning):
    labels = np.repeat([0, 1], 20)
    source = 0.1 * meaning * np.eye(2)[labels] + np.random.default_rng(0).normal(0, 0.01, (40, 2))
    target = 0.1 * meaning * np.array([[1, 0], [0, 1], [0, 0]])
    first = Judgement(np.full((3, 2), 0.5), np.zeros(3), 0.0, np.zeros(3))
    chances, further = name_evidence(source, labels, target, first)
    if meaning > 0:
        assert (np.diag(chances) > 0.99).all()
        assert further[0] < -2 < 2 < further[2]
    else:
        assert chances == approx(0.5)
        assert further == approx(0)
