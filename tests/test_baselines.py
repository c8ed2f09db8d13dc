"""The baselines' own arithmetic."""

import numpy as np
import torch
from pytest import approx
from torch import nn, tensor

from outland import Batch
from outland.methods.ati import map_source
from outland.methods.d_froda import group_lasso
from outland.methods.dan import squared_mmd
from outland.methods.dann import Dann, DannSettings
from outland.methods.kase import Kase, KaseSettings
from outland.methods.source_only import SourceOnly
from outland.methods.sta import Sta, StaSettings
from outland.methods.trained import ClassifierSettings


def set_linear(layer, weight):
    layer.load_state_dict({"weight": weight, "bias": torch.zeros(len(weight))})
    return layer


def test_mmd():
    # Squared distances 0, 4, 4, 0 have mean 2, so k(s, t) = e⁻⁸ + e⁻⁴ + e⁻² + e⁻¹ + e⁻⁰·⁵.
    target = tensor([[2.0]], requires_grad=True)
    mmd = squared_mmd(tensor([[0.0]]), target)
    assert mmd.item() == approx(5 + 5 - 2 * 1.128396, abs=1e-5)
    assert torch.autograd.grad(mmd, target)[0].item() > 0  # descent brings the two together
    same = torch.randn(6, 3, generator=torch.Generator().manual_seed(0))
    assert squared_mmd(same, same.flip(0)).item() == approx(0, abs=1e-5)


def test_dann_reverses_with_a_rising_strength():
    method = Dann(1, 2, DannSettings(domain_weight=1.0, reject="confidence"))
    method.adversary.logit = set_linear(nn.Linear(1, 1), torch.ones(1, 1))
    source = torch.zeros(1, 1, requires_grad=True)
    loss = method.losses(Batch(source, tensor([0]), torch.zeros(1, 1), progress=0.1))["domain"]
    assert loss.item() == approx(2 * 0.693147, abs=1e-5)
    assert torch.autograd.grad(loss, source)[0].item() == approx(-0.5 * 0.462117, abs=1e-5)


def test_background_can_be_an_extra_class():
    method = SourceOnly(3, 2, ClassifierSettings(reject="extra-class"))
    set_linear(method.head, torch.eye(3))
    known, other = tensor([[0.5, 0.3, 0.2]]).log(), tensor([[0.5, 0.4, 0.1]]).log()
    loss = method.losses(Batch(known, tensor([0]), background_features=other))["source"]
    assert loss.item() == approx((0.693147 + 2.302585) / 2, abs=1e-5)


def test_sta_phases():
    method = Sta(3, 2, StaSettings(reject_from=0.86, extremes=0.1, unknown_weight=0.3))
    set_linear(method.head, torch.eye(3))
    set_linear(method.one_against_rest, torch.eye(2, 3))
    set_linear(method.separator, torch.eye(1, 3))  # v = p / (1 + p), of the first class
    source, target = tensor([[0.5, 0.25, 0.25]]), tensor([[0.2, 0.3, 0.5], [0.8, 0.1, 0.1]])

    def losses(progress):
        batch = Batch(
            source.log(),
            tensor([0]),
            target.log(),
            teacher_features=target.log(),
            progress=progress,
        )
        return {name: value.item() for name, value in method.losses(batch).items()}

    assert losses(0.1) == approx({"source": 0.693147, "heads": 0.660878}, abs=1e-5)  # ln 3, ln 1.25
    # The second item ranks as known and the first as unknown: −ln(4/9) and −ln(5/6).
    assert losses(0.2)["separator"] == approx((0.810930 + 0.182322) / 2, abs=1e-5)
    # The first is no longer unknown if a source item ranks as low: −ln(1/6).
    source[0] = tensor([0.25, 0.25, 0.5])
    assert losses(0.2)["separator"] == approx((0.810930 + 1.791759) / 2, abs=1e-5)
    assert set(losses(0.5)) == {"source", "domain", "entropy"}
    # Weights 3/11 and 8/11, on entropies 1.029653 and 0.639032.
    assert losses(0.5)["entropy"] == approx(0.1 * 0.745565, abs=1e-5)
    assert losses(0.9)["unknown"] == approx(0.3 * 0.693147, abs=1e-5)


def test_kase_losses_and_teacher():
    method = Kase(2, 2, KaseSettings())
    set_linear(method.head, torch.eye(2))
    set_linear(method.teacher_head, torch.eye(2))
    set_linear(method.detector[-1], torch.zeros(1, 24))
    sure, unsure = tensor([[0.9, 0.1]]).log(), tensor([[0.7, 0.3]]).log()
    batch = Batch(sure, tensor([0]), unsure, background_features=sure, teacher_features=sure)
    assert {name: value.item() for name, value in method.losses(batch).items()} == approx(
        {
            "source": 0.105361,
            "background": -5 * 0.325083 / 2,
            "consistency": 10 * 0.722467 * 0.2**2,
            "balance": 0.1 * 0.780324,  # −½ ln 0.7 − ½ ln 0.3
            "detector": 10 * 0.693147,
        },
        abs=1e-5,
    )
    method.head.bias.data += 1
    method.after_step()
    assert method.teacher_head.bias.tolist() == approx([0.01, 0.01])


def test_ati_maps_class_means_onto_their_assigned_items():
    source, labels = np.array([[2.0, 0.0], [0.0, 2.0]]), np.array([0, 1])
    target = np.array([[3.0, 1.0], [3.0, 0.0], [0.0, 3.0], [40.0, 0.0]])
    assert map_source(source, labels, target, 1, None) == approx(
        np.array([[46 / 3, 1 / 3], [0, 3]])
    )
    # ATI-λ leaves the far item out.
    assert map_source(source, labels, target, 1, 0.5) == approx(np.array([[3, 0.5], [0, 3]]))


def test_group_lasso_shrinks_groups_and_drops_small_ones():
    # With an orthonormal basis each group loses λ/2 of its length.
    codes = group_lasso(np.array([[3.0, 4.0, 0.3, 0.4]]), np.eye(4), sparsity=2.0, d=2)
    assert codes[0] == approx([2.4, 3.2, 0, 0], abs=1e-4)
