"""Training on a CUDA GPU."""

import numpy as np
import pytest
import torch
from pytest import approx

from outland import OpenSetClassifier
from outland.methods import METHODS, find_method
from outland.training.loop import Loop

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

REPLAYABLE = [name for name in METHODS if getattr(find_method(name), "replayable", False)]


@pytest.mark.parametrize("method", REPLAYABLE)
def test_a_replayed_run_ends_like_one_of_single_steps(method, clusters, monkeypatch):
    x, y = clusters(["ant", "bee", "cat", "fox"])
    target, _ = clusters(["ant", "bee", "cat", "dog"], shift=0.3, seed=1)

    def losses():
        settings = {"epochs": 8, "epoch_steps": 4, "guard": False, "noise": 0}
        model = OpenSetClassifier(method, background=["fox"], device="cuda", settings=settings)
        return model.fit(x, y, X_target=target).history_[-1]

    def with_progress_held(loop, rows, done):
        step, held = loop._step, float(np.mean(done))
        with monkeypatch.context() as patch:
            patch.setattr(loop, "_step", lambda *given: step(*given[:3], held, given[4]))
            return list(loop._one_by_one(rows, done))

    replayed = losses()
    monkeypatch.setattr(Loop, "_replayed", with_progress_held)
    assert replayed == approx(losses(), rel=0.02, abs=1e-3)
