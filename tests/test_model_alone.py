"""Adapting from a model, at a site that may not see the source."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import outland
from outland.fitting.anchors import examples_from_anchors
from outland.sketch import Sketch
from outland.store.model_folder import load_model

KNOWN = ["ant", "bee", "cat"]
FORMATS = Path(__file__).parent / "formats"


def accuracy(run, truth):
    return np.mean(run.labelled.labels == np.where(np.isin(truth, KNOWN), truth, "unknown"))


@pytest.mark.parametrize("method", ["auto", "source-only"])
def test_a_model_adapts_where_it_could_not_predict(clusters, tmp_path, method):
    x, y = clusters(KNOWN)
    outland.adapt(x, clusters(KNOWN, seed=1)[0], y=y, method=method, out=tmp_path / "run")
    shutil.move(tmp_path / "run/model", tmp_path / "sent")
    shutil.rmtree(tmp_path / "run")
    target, truth = clusters([*KNOWN, "dog"], shift=3, seed=2)
    frozen = load_model(tmp_path / "sent").model.judge(target)[1]
    assert np.mean(frozen[truth != "dog"] > 0.5) > 0.5
    assert accuracy(outland.adapt(tmp_path / "sent", target), truth) > 0.95


def test_a_wide_sparse_model_adapts(tmp_path):
    def counts(classes, seed):
        rng, y = np.random.default_rng(seed), np.repeat(classes, 60)
        rates = np.full((len(y), 6000), 0.003)
        for k, name in enumerate([*KNOWN, "dog"]):
            rates[y == name, 40 * k : 40 * k + 40] = 1
        return sparse.csr_array(rng.poisson(rates).astype(np.float32)), y

    outland.OpenSetClassifier().fit(*counts(KNOWN, 0)).save(tmp_path / "model")
    target, truth = counts([*KNOWN, "dog"], 1)
    assert accuracy(outland.adapt(tmp_path / "model", target), truth) > 0.9


@pytest.mark.parametrize("seed", range(5))
def test_a_sketch_gives_no_item_away(seed):
    rng = np.random.default_rng(seed)
    labels = np.repeat(range(4), [1, 3, 12, 60])
    vectors = (rng.normal(size=(76, 100)) + 3 * rng.normal(size=(4, 100))[labels]).astype("f")
    vectors[-1] += 40 * rng.normal(size=100)  # an outlier
    sketch = Sketch.of(vectors, labels, [], fewest=5)
    assert sketch.sizes[sketch.labels > 1].min() >= 5
    assert len(sketch.directions) <= len(vectors) / 5
    shown = np.vstack([sketch.means * sketch.scale + sketch.centre, sketch.draw()[0]])
    assert cdist(shown, vectors).min() > 5  # an item lies 10 from its class's mean


def test_a_sketch_keeps_units_signs_constants_and_sizes():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], [200, 100])
    columns = rng.lognormal(10 + labels, 0.3), rng.normal(labels, 0.1), np.full(300, 7.3)
    vectors = np.column_stack(columns).astype(np.float32)
    vectors[::17, 1] = np.nan
    drawn, names = Sketch.of(vectors, labels, [], fewest=5).draw()
    assert np.bincount(names).tolist() == [200, 100]
    assert (drawn[:, 2] == np.float32(7.3)).all()
    for label in 0, 1:
        ours, theirs = (np.log(x[:, 0]) for x in (drawn[names == label], vectors[labels == label]))
        assert (ours.mean(), ours.std()) == pytest.approx((theirs.mean(), theirs.std()), abs=0.05)


def test_anchors_are_taken_back_to_where_their_classes_lie(clusters):
    x, y = clusters(KNOWN)
    predictor = outland.adapt(
        x * np.geomspace(1, 1e4, 16), x * np.geomspace(1, 1e4, 16), y=y
    ).predictor
    vectors, labels = examples_from_anchors(replace(predictor, sketch=None))
    nearest = cdist(vectors / np.geomspace(1, 1e4, 16), x)
    assert np.array_equal(y[nearest.argmin(axis=1)], np.array(KNOWN)[labels])
    assert np.median(nearest.min(axis=1)) < 6


@pytest.mark.parametrize("version", ["1", "2"])
@pytest.mark.parametrize("source", ["run", "run/model"])
def test_an_earlier_release_s_model_adapts(version, source):
    table = FORMATS / version / "table"
    run = outland.adapt(table / source, table / "target.csv")
    before = pl.read_csv(table / "run/predictions.csv")["label"]
    assert (run.predictions["label"] == before).mean() > 0.9


def test_an_old_model_without_anchors_is_refused():
    with pytest.raises(outland.InputError, match="no anchors"):
        outland.adapt(FORMATS / "1/osbp", np.zeros((9, 8)))
