import numpy as np
import pytest

from outland.groups import find_groups
from outland.metrics import nmi


def blobs(sizes, width=32, spread=3.0):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centres = spread * rng.normal(size=(len(sizes), width))
    return (centres[y] + rng.normal(size=(len(y), width))).astype(np.float32), y


def test_groups_are_numbered_from_one_largest_first():
    x, y = blobs([80, 50, 30, 12])
    assert (find_groups(x) == y + 1).all()


@pytest.mark.parametrize(("count", "width", "spread"), [(2, 32, 3), (12, 32, 3), (4, 2, 40)])
def test_their_number_comes_from_the_data(count, width, spread):
    x, y = blobs([30] * count, width, spread)
    groups = find_groups(x)
    assert groups.max() == count
    assert nmi(groups, y) > 99


@pytest.mark.parametrize("width", [2, 32, 200])
def test_one_cloud_is_one_group(width):
    assert (find_groups(blobs([150], width)[0]) == 1).all()


def test_rows_beyond_the_sample_join_their_group():
    x, y = blobs([9000, 6000, 3000])
    assert (find_groups(x) == y + 1).all()


def test_neither_row_order_nor_seed_matters():
    x, _ = blobs([40] * 5, spread=0.7)
    assert (find_groups(x[::-1])[::-1] == find_groups(x)).all()


@pytest.mark.parametrize("x", [np.ones((0, 3)), np.ones((1, 3)), np.eye(3), np.ones((20, 3))])
def test_too_little_to_divide(x):
    assert find_groups(x).tolist() == [1] * len(x)
