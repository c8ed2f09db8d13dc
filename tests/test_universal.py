"""DANCE, OVANet and UniOT against arithmetic done by hand."""

import numpy as np
import torch
from pytest import approx
from scipy.special import softmax
from torch import tensor

from outland import Batch
from outland.methods import uniot
from outland.methods.dance import Dance, DanceSettings
from outland.methods.ovanet import Ovanet, OvanetSettings
from outland.methods.prototypes import Memory
from outland.methods.trained import as_affine
from outland.model import transform
from outland.rejection.base import Evidence


def set_weight(layer, weight):
    layer.load_state_dict({"weight": weight, "bias": torch.zeros(len(weight))})


def batch(target, rows):
    return Batch(tensor([[3.0, 0.0]]), tensor([0]), tensor(target), target_rows=tensor(rows))


def unknown_scores(method, features):
    features = np.array(features, dtype=np.float32)
    evidence = Evidence(as_affine(method.head), *[np.empty(0)] * 4, seed=0, target=features)
    return transform(method.decide(evidence).unknown, features)[:, 0]


def values(losses):
    return {name: value.item() for name, value in losses.items()}


def test_an_item_never_meets_itself_in_the_memory():
    memory = Memory(batch([[2.0, 0.0], [0.0, 2.0], [0.0, -2.0]], [1, 4, 8]))
    cosines = memory.cosines(tensor([[0.6, 0.8], [1.0, 0.0]]), tensor([4, 6]))
    assert memory.rows.tolist() == [1, 4, 6]
    assert cosines.flatten().tolist() == approx([0.6, -1, 0.6, 1, 0.6, -1])


def test_dance():
    method = Dance(2, 2, DanceSettings(temperature=1.0, target_weight=2.0, margin=0.3))
    set_weight(method.head, 5 * torch.eye(2))
    method.start_epoch(lambda: batch([[0.0, 1.0], [-1.0, 0.0]], [0, 1]), 0.0)
    # Cosines (1, 0) give the entropy 0.582203, which is within the margin of ρ = 0.346574.
    # The neighbours are (1, 0, −1, −1), with Z = 4.454041: ln Z − (e − 2/e)/Z = 1.048705.
    assert values(method.losses(batch([[4.0, 0.0]], [0]))) == approx(
        {"source": 0.313262, "clustering": 2 * 1.048705, "separation": 0}, abs=1e-5
    )
    between = method.losses(batch([[1.0, 1.0]], [0]))
    assert between["separation"].item() == approx(-2 * (0.693147 - 0.346574), abs=1e-5)
    # H/(H + ρ)
    assert unknown_scores(method, [[4, 0], [1, 1]]) == approx([0.626849, 2 / 3], abs=1e-5)


def test_ovanet():
    method = Ovanet(3, 3, OvanetSettings(open_weight=0.5, entropy_weight=0.1))
    set_weight(method.head, torch.eye(3))
    set_weight(method.one_against_all, torch.eye(3))
    odds = tensor([[4.0, 1.0, 3.0]]).log()  # p = 0.8, 0.5 and 0.75
    assert values(method.losses(Batch(odds, tensor([0]), odds))) == approx(
        {
            "source": 0.693147,
            "open": 0.5 * (0.223144 + 1.386294),  # −ln 0.8, and −ln 0.25 for the hardest other
            "entropy": 0.1 * (0.500402 + 0.693147 + 0.562335) / 3,
        },
        abs=1e-5,
    )
    # Only the nearest class is asked, though here it is the least sure of all.
    set_weight(method.one_against_all, -torch.eye(3))
    assert unknown_scores(method, odds.numpy()) == approx([0.8], abs=1e-4)


def test_balanced_transport_fills_the_clusters_equally():
    # Both items prefer the first cluster. The odds ratio e^(0.1/0.05) alone decides: e/(1 + e).
    cosines = np.array([[0.9, 0.1], [0.8, 0.1]])
    shares = softmax(cosines / 0.05 + uniot.spread(cosines), axis=1)
    assert shares == approx(np.array([[0.731059, 0.268941], [0.268941, 0.731059]]), abs=0.01)


def test_unbalanced_transport_keeps_the_items_with_more_than_the_mean_mass():
    cosines = np.array([[0.9, 0.0], [0.0, 0.9], [0.3, 0.0], [0.0, 0.3]])
    offsets, masses = uniot.transport(cosines, np.array([0.5, 0.5]))
    # Masses go as e^(cos/0.51): 5.839795 and 1.800808, whose mean is that of the cosine 0.683568.
    assert offsets == approx([-0.683568] * 2, abs=1e-4)
    assert masses == approx([0.5, 0.5])


def test_uniot_losses():
    settings = uniot.UniotSettings(temperature=1.0, target_weight=2.0, clusters=2, warm_up=0.5)
    method = uniot.Uniot(2, 2, settings)
    set_weight(method.head, torch.eye(2))
    set_weight(method.clusters, torch.eye(2))
    method.start_epoch(lambda: batch([[1.0, 0.0], [0.0, 1.0]], [0, 1]), 0.0)
    method.room = tensor([0.0, -20.0])  # the item's shares are then (1, 0), its neighbour's (½, ½)
    near, far = 0.313262, 1.313262  # −ln softmax(1, 0)
    discovery = near / 2 + far / 4 + (near + far) / 8
    item = batch([[2.0, 0.0]], [0])
    assert values(method.losses(item)) == approx(
        {"source": near, "discovery": 2 * discovery}, abs=1e-5
    )

    method.offsets, method.is_common = tensor([-0.5, -0.5]), tensor([True, True])
    assert method.losses(item)["detection"].item() == approx(2 * near, abs=1e-5)
    method.is_common[0] = False
    assert method.losses(item)["detection"].item() == 0
    method.offsets, method.is_common = tensor([-1.5, -1.5]), tensor([True, True])
    assert method.losses(item)["detection"].item() == 0
