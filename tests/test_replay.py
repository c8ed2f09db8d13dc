"""A recorded step, repeated, does what single steps do."""

import numpy as np
import pytest
import torch
from pytest import approx

from outland import Method, OpenSetClassifier, TrainingError
from outland.methods import METHODS, find_method
from outland.training.loop import Loop
from outland.training.tape import replay_on_tape

REPLAYABLE = [name for name in METHODS if getattr(find_method(name), "replayable", False)]
NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture
def both_ways(monkeypatch):
    def with_progress_held(loop, rows, done):
        step, held = loop._step, float(np.mean(done))
        with monkeypatch.context() as patch:
            patch.setattr(loop, "_step", lambda *given: step(*given[:3], held, given[4]))
            return list(loop._one_by_one(rows, done))

    def run(model, x, y, target):
        replayed = model.fit(x, y, X_target=target).history_[-1]
        monkeypatch.setattr(Loop, "_replayed", with_progress_held)
        return replayed, model.fit(x, y, X_target=target).history_[-1]

    return run


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NO_GPU)])
@pytest.mark.parametrize("method", REPLAYABLE)
def test_a_replayed_run_ends_like_one_of_single_steps(method, device, clusters, both_ways):
    target, _ = clusters(["ant", "bee", "cat", "dog"], shift=0.3, seed=1)
    # A CUDA graph draws other random numbers than single steps do.
    settings = {"epochs": 8, "epoch_steps": 5, "noise": 0.2 * (device == "cpu")}
    model = OpenSetClassifier(method, background=["fox"], device=device, settings=settings)
    replayed, single = both_ways(model, *clusters(["ant", "bee", "cat", "fox"]), target)
    assert replayed == approx(single, rel=1e-3 if device == "cpu" else 0.02, abs=1e-3)


def test_a_tape_repeats_convolutions_and_augmentation(both_ways):
    x = np.random.default_rng(0).integers(0, 255, (24, 28, 28), dtype=np.uint8)
    settings = {"epochs": 8, "epoch_steps": 4, "batch_size": 4, "learning_rate": 1e-5}
    model = OpenSetClassifier("osbp", encoder="lenet", device="cpu", settings=settings)
    replayed, single = both_ways(model, x, np.arange(24) % 2, x[::-1])
    assert replayed == approx(single, rel=0.02)


@pytest.mark.parametrize("steps", [1, 2, 5])
def test_a_tape_takes_each_row_once(steps):
    total = torch.zeros(())
    results = replay_on_tape(lambda x: {"sum": total.add_(x) * 1}, torch.arange(1.0, steps + 1))
    assert [each["sum"].item() for each in results] == [1, 3, 6, 10, 15][:steps]


@pytest.mark.parametrize("term", [lambda x: x.mean() * x.max().item(), lambda x: x[x > 0].mean()])
def test_a_step_whose_course_depends_on_its_values_is_refused(term, clusters):
    class Branching(Method):
        replayable = True

        def losses(self, batch):
            return {"term": term(batch.source_features)}

    with pytest.raises(TrainingError, match="replayable = False"):
        OpenSetClassifier(Branching, device="cpu").fit(*clusters(["ant", "bee"]))
