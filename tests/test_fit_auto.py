"""The script that fits the weights of `auto`."""

import math
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import torch
from pytest import approx

from outland.methods.auto.judgement import fitted_networks, judge_inputs


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "scripts" / "fit_auto")
    with torch.random.fork_rng([]):
        yield import_module("cases"), import_module("training")


def test_the_loss_by_hand(script):
    candidates, truth = torch.tensor([[0], [0]]), torch.tensor([0, -1])
    offsets = torch.tensor([0, -math.log(3), 0, math.log(3)])
    found = script[1].loss(torch.zeros(2, 2), torch.zeros(2), offsets, candidates, truth)
    # Recalls of 1/4 and 1/2 give an HOS of 1/3. The shares are 1/4, 1/2 and 3/4, and 1/2 is true.
    pinball = 0.04 / 4 + 0 + 0.04 / 4
    assert found.item() == approx(math.log(2) + math.log(2) / 2 - 1 / 3 + 2 * pinball, abs=1e-5)


def test_a_short_fit_learns_weights_of_the_shipped_shapes(script, monkeypatch, tmp_path):
    cases, training = script
    monkeypatch.setattr(training, "_STEPS", 60)
    made = list(cases.cases_of(cases.MADE_UP, 24, tmp_path, tmp_path))
    network = training.fit_network(made, seed=0)
    for shipped in fitted_networks():
        assert {k: v.shape for k, v in shipped.items()} == {k: v.shape for k, v in network.items()}
    odds = np.concatenate([judge_inputs(case.inputs, [network]).odds for case in made])
    is_new = np.concatenate([case.truth < 0 for case in made])
    assert odds[is_new].mean() > odds[~is_new].mean() + 2
