import numpy as np
import pytest
from pytest import approx
from scipy.spatial.distance import pdist

from outland.blocks import Block
from outland.model import transform
from outland.scaling import fit_scaling


def scaled(x):
    """With one label for all, no column can be judged by it, and so each counts in full."""
    source, target = x[::2], x[1::2]
    steps = fit_scaling(source, np.zeros(len(source)), target, [Block("numbers", x.shape[1])])
    return transform(steps, x)


def embeddings():
    rng = np.random.default_rng(0)
    return rng.normal(size=(300, 128)) * rng.uniform(0.5, 2, size=128)


def pixels():
    rng = np.random.default_rng(0)
    return 255.0 * (rng.random((300, 64)) < np.geomspace(0.005, 0.5, 64))


def measurements():
    rng = np.random.default_rng(0)
    rare = np.arange(300) < 3
    return np.column_stack([rng.lognormal(10, 2, 300), rng.normal(0, 1e-3, 300), rare, ~rare])


@pytest.mark.parametrize("make", [embeddings, pixels])
def test_columns_in_one_unit_keep_their_geometry(make):
    x = make()
    before, after = pdist(x), pdist(scaled(x))
    assert after == approx(before * after.sum() / before.sum(), rel=1e-4)
    assert np.mean(scaled(x) ** 2) == approx(1, abs=0.1)


def test_measurements_count_alike_and_lose_their_tails():
    x = scaled(measurements())
    assert x[:, 0].std() == approx(x[:, 1].std(), abs=1e-3)
    assert np.abs(x).max() < 6 * x[:, 0].std()


def test_a_rare_category_is_no_outlier():
    x = scaled(measurements())
    assert np.ptp(x[:, 2:], axis=0) == approx(2 * x[:, 0].std(), abs=1e-3)


def test_heavy_tails_in_one_unit_are_compressed():
    assert np.abs(scaled(np.random.default_rng(0).standard_cauchy((2000, 5)))).max() < 8


@pytest.mark.parametrize("make", [embeddings, measurements])
@pytest.mark.parametrize("factor", [1e6, 1e-4])
def test_a_common_factor_and_a_constant_column_change_nothing(make, factor):
    x = make()
    changed = scaled(np.insert(x * factor, 0, 7.0, axis=1))
    assert changed[:, changed.any(axis=0)] == approx(scaled(x), abs=1e-4)


def test_identical_rows_and_no_target():
    x = np.full((4, 3), 5.0)
    assert not transform(fit_scaling(x, np.arange(4) % 2, x[:0], [Block("numbers", 3)]), x).any()
