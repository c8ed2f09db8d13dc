"""Well-separated classes stay right whatever the target's mix, or a method says it failed."""

import numpy as np
import pytest

from outland import OpenSetClassifier
from outland.methods import METHODS

PUBLISHED = [name for name in METHODS if name != "auto"]
CENTRES = 4 * np.random.default_rng(3).normal(size=(10, 24))


def draw(classes, seed, shift=0.0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(classes, 50))
    return (CENTRES[y] + rng.normal(size=(len(y), 24)) + shift).astype(np.float32), y


def accuracy(method, present, shift=0.0, **settings):
    target, truth = draw(present, seed=1, shift=shift)
    model = OpenSetClassifier(method, background=[8, 9], settings=settings)
    return np.mean(model.fit(*draw(range(10), seed=0), X_target=target).target_labels_ == truth)


@pytest.mark.parametrize("present", [range(2), range(8)], ids=["two", "all"])
@pytest.mark.parametrize("method", PUBLISHED)
def test_well_separated_classes_are_kept(method, present):
    assert accuracy(method, present) >= 0.85


def test_a_shift_of_the_whole_target_still_gets_its_own_statistics():
    assert accuracy("dann", range(8), shift=5.0, guard=False) > 0.95


def test_a_collapse_gets_a_notice():
    with pytest.warns(UserWarning, match="This method has failed here"):
        assert accuracy("osbp", range(2), statistics="domain") < 0.8
