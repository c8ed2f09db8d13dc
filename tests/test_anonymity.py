"""A saved model holds no item, and no mean of fewer than five, unless the user asks."""

from dataclasses import fields, is_dataclass

import numpy as np
import pytest
from pytest import approx

from outland import OpenSetClassifier
from outland.anonymity import means_of_several
from outland.model import transform
from outland.model.anchors import Amended, NearestAnchors
from outland.store.model_folder import load_model

pytestmark = pytest.mark.filterwarnings("ignore::outland.OutlandWarning")

# With more columns than items, a stored point shows exactly which items it was made from.
CENTRES = np.random.default_rng(0).normal(size=(7, 200))
SOURCE_SIZES, TARGET_SIZES = [20, 20, 2, 1], [20, 20, 3, 0, 12, 2, 1]


def draw(sizes, seed):
    y = np.repeat(np.arange(len(sizes)), sizes)
    x = CENTRES[y] + np.random.default_rng(seed).normal(size=(len(y), 200)) / 2
    x[y == 6] *= 8  # beyond the guard
    return x.astype(np.float32), y


def makers(points, items):
    """How many `items` each point is a weighted sum of; infinite if it is no such sum."""
    items, points = items.astype(float), points.astype(float)
    weights = np.linalg.lstsq(items.T, points.T, rcond=1e-6)[0].T
    is_sum = np.linalg.norm(weights @ items - points, axis=1) < 1e-3 * np.linalg.norm(
        points, axis=1
    )
    counts = np.sum(abs(weights) > 0.01 * abs(weights).max(axis=1, keepdims=True), axis=1)
    return np.where(is_sum, counts, np.inf)


def with_ones(vectors):
    return np.column_stack([vectors, np.ones(len(vectors))])


def anchors_in(value, steps=()):
    """Each set of anchors in a chain, with the steps from the model's features to its space."""
    if isinstance(value, Amended):
        yield value.anchors.anchors, value.space
        yield from anchors_in(value.classes)
    elif isinstance(value, NearestAnchors):
        yield value.anchors, steps
    elif is_dataclass(value):
        yield from anchors_in([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, list | tuple):
        for each in value:
            yield from anchors_in(each)


def fewest_behind(method, folder, *, answered, keep_items):
    """For each part of a saved model that stores points."""
    (source, labels), (target, truth) = draw(SOURCE_SIZES, 1), draw(TARGET_SIZES, 2)
    settings = {} if method == "auto" else {"epochs": 3}
    estimator = OpenSetClassifier(method, settings=settings, keep_items=keep_items)
    estimator.fit(source, labels, X_target=target)
    if answered:
        estimator.answer({int(row): truth[row] for row in np.flatnonzero(truth >= 5)})
    estimator.save(folder)
    saved, items = load_model(folder), np.vstack([source, target])
    model, sketch = saved.model, saved.sketch
    assert not sketch.warp.any()
    found = {
        "sketch": makers(with_ones(sketch.means * sketch.scale + sketch.centre), with_ones(items)),
        "guard": makers(
            with_ones(model.guard[0].points), with_ones(transform(model.scaling, items))
        ),
    }
    for number, (anchors, space) in enumerate(anchors_in(model.classes)):
        found[f"anchors {number}"] = makers(anchors, transform(space, model.features(target)))
    assert len(found) == 2 + answered + (method == "auto")
    return {part: counts.min() for part, counts in found.items()}


@pytest.mark.parametrize("answered", [False, True], ids=["as fitted", "answered"])
@pytest.mark.parametrize("method", ["auto", "sca-scm"])
def test_a_saved_model_holds_few_items_only_on_request(method, answered, tmp_path):
    usual = fewest_behind(method, tmp_path / "usual", answered=answered, keep_items=False)
    kept = fewest_behind(method, tmp_path / "kept", answered=answered, keep_items=True)
    assert min(usual.values()) >= 5, usual
    assert max(kept.values()) < 5, kept


@pytest.mark.parametrize("seed", range(5))
def test_clusters_hold_five_distinct_items_of_one_label(seed):
    rng = np.random.default_rng(seed)
    items = rng.standard_t(2, size=(150, 3)).astype(np.float32)  # with outliers
    labels, rows = rng.integers(4, size=150), rng.integers(150, size=400)
    means, names, clusters = means_of_several(items[rows], labels[rows], size=5)
    assert (names[clusters] == labels[rows]).all()
    assert len(means) > 10
    for cluster, mean in enumerate(means):
        members = np.unique(rows[clusters == cluster])
        assert len(members) >= 5
        assert mean == approx(items[members].mean(axis=0), abs=1e-4)


def test_a_tiny_class_gets_a_stand_in_as_far_away_as_items_lie_from_their_mean():
    x, y = draw([30, 1], 0)
    x, y = np.vstack([x, np.repeat(x[-1:], 9, axis=0)]), np.append(y, [1] * 9)  # copies count once
    stand_in = means_of_several(x, y, size=8)[0][-1]
    assert np.linalg.norm(stand_in - x[-1]) == approx(200**0.5 / 2, rel=0.05)
    assert means_of_several(x[::-1], y[::-1], size=8)[0][-1] == approx(stand_in, abs=1e-5)
    assert means_of_several(x, y, size=8, fewest=1)[0][-1] == approx(x[-1])
