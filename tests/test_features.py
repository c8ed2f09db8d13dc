"""Columns keep their role, and count by what they say."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse

from outland import OpenSetClassifier
from outland.relevance import discoveries, judge_means

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def tables(width=8, apart=3.0, known=4, new=2, each=50):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(known + new, width)) * apart + 20

    def draw(count):
        y = rng.permutation(np.repeat(range(count), each))
        return pd.DataFrame(centres[y] + rng.normal(size=(len(y), width))).add_prefix("f"), y

    (source, y), (target, truth) = draw(known), draw(known + new)
    return source, y, target, np.where(truth < known, truth, -1)


def adapt(source, y, target):
    return OpenSetClassifier().fit(source, y, X_target=target)


NOISE = {
    "a price": lambda rng, n: rng.uniform(0, 1e6, n),
    "a long tail": lambda rng, n: rng.lognormal(0, 3, n),
    "a tiny unit": lambda rng, n: rng.normal(0, 1e-9, n),
    "a range that moves": lambda rng, n: rng.normal(n, 1, n),
    "a category": lambda rng, n: rng.choice(["web", "app"], n),
    "unseen values": lambda rng, n: rng.choice(list("abcdef")[: n // 50], n),
    "many values": lambda rng, n: [f"shop {k}" for k in rng.integers(40, size=n)],
}


@pytest.mark.parametrize("noise", NOISE)
@pytest.mark.parametrize(("width", "apart"), [(8, 1.5), (64, 0.6)], ids=["numbers", "embedding"])
def test_a_column_that_says_nothing_changes_nothing(noise, width, apart):
    source, y, target, _ = tables(width, apart)
    clean = adapt(source, y, target)
    source, target = (
        table.assign(extra=NOISE[noise](np.random.default_rng(len(table)), len(table)))
        for table in (source, target)
    )
    noisy = adapt(source, y, target)
    assert noisy.target_unknown_score_ == approx(clean.target_unknown_score_, abs=0.01)


def test_a_number_that_says_everything_is_heard_beside_an_embedding_that_says_nothing():
    source, y, target, truth = tables(width=64, apart=0, new=0)
    rng = np.random.default_rng(1)
    source["size"], target["size"] = (1e-3 * rng.normal(k, 0.05) for k in (y, truth))
    assert np.mean(adapt(source, y, target).target_labels_ == truth) > 0.95


@pytest.mark.parametrize("code", [-999, -9999, 99999, -999.25, -1, np.nan])
def test_a_code_for_a_missing_value_is_a_gap(code):
    source, y, target, truth = tables()
    source, target = (
        table.mask(np.random.default_rng(len(table)).random(table.shape) < 0.03, code)
        for table in (source, target)
    )
    model = adapt(source, y, target)
    assert np.mean(model.target_labels_ == truth) > 0.95
    assert np.mean(model.predict(target) == truth) > 0.95


def test_a_value_among_its_like_is_no_code():
    source, y, target, _ = tables()
    source["f0"], target["f0"] = (-50 * table.f0.round() + 1 for table in (source, target))
    assert (source.f0 == -999).any()
    model = adapt(source, y, target)
    rows = pd.concat([target[:1]] * 2).assign(f0=[-999, -999.001]).to_numpy(np.float32)
    first, second = model.predictor_.model.features(rows)
    assert first == approx(second, abs=1e-4)


def test_a_category_of_thousands_of_values():
    rng = np.random.default_rng(0)
    y, truth = rng.integers(4, size=12_000), rng.integers(4, size=500)
    source, target = (
        pd.DataFrame({"product": [f"p{4 * rng.integers(500) + k}" for k in each]})
        for each in (y, truth)
    )
    model = OpenSetClassifier(settings={"sample": 500}).fit(source, y, X_target=target)
    assert np.mean(model.target_labels_ == truth) > 0.95


@pytest.mark.parametrize("alarm", [500, 1, -0.01])
def test_a_column_that_is_constant_only_in_the_source_marks_new_items(alarm):
    source, y, target, truth = tables(new=0)
    is_faulty = np.arange(len(target)) < 40
    model = adapt(source.assign(alarm=0), y, target.assign(alarm=alarm * is_faulty))
    assert np.mean(model.target_labels_ == np.where(is_faulty, -1, truth)) > 0.95


@pytest.mark.parametrize("legs", [40, 8, 1000])
def test_a_feature_with_one_value_for_each_class(legs):
    source, y, target, truth = tables(width=2, apart=0, known=3, new=1)
    source["legs"], target["legs"] = 2 * y + 2, np.where(truth < 0, legs, 2 * truth + 2)
    assert np.mean(adapt(source, y, target).target_labels_ == truth) > 0.95


def test_columns_that_speak_only_together_are_kept():
    rng = np.random.default_rng(0)
    x = rng.choice([-3, 3], size=(600, 2)) + rng.normal(size=(600, 2)) * 0.5
    y = (x[:, 0] * x[:, 1] > 0).astype(int)
    assert np.mean(adapt(x[:300], y[:300], x[300:]).target_labels_ == y[300:]) > 0.9


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
def test_wide_input_needs_no_square_of_its_columns(form):
    rng = np.random.default_rng(0)
    rates = 0.01 + 0.5 * (rng.random((4, 30_000)) < 0.02)
    y, truth = np.repeat(range(3), 30), np.repeat(range(4), 30)
    source, target = (form(rng.poisson(rates[k]).astype(np.float32)) for k in (y, truth))
    tracemalloc.start()
    model = adapt(source, y, target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.mean(model.target_labels_ == np.where(truth < 3, truth, -1)) > 0.95
    assert peak < 400e6  # the square would take 3,600e6


def test_the_analysis_of_variance_by_hand():
    # Between the groups 13.5 and within them 4, so F(1, 4) = 13.5.
    chance, share = judge_means(np.arange(1.0, 7)[:, None], np.repeat([0, 1], 3))
    assert chance == approx([0.02131], abs=1e-5)
    assert share == approx([1 - (4 / 4) / (17.5 / 5)])


def test_discoveries_by_hand():
    # The bounds for four columns are 0.0025, 0.005, 0.0075 and 0.01.
    assert discoveries(np.array([0.004, 0.5, 0.003, 0.008])).tolist() == [True, False, True, False]
