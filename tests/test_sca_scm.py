"""OSBP, SCA and SCM against arithmetic done by hand."""

import torch
from pytest import approx
from torch import tensor

from outland import Batch
from outland.methods.osbp import Osbp, OsbpSettings
from outland.methods.sca_scm import ScaScm, ScaScmSettings, losses
from outland.methods.sca_scm.centroids import Centroids

CENTROIDS = tensor([[1.0, 0.0], [0.0, 2.0]])


def test_osbp_head_seeks_the_boundary_and_the_encoder_flees_it():
    method = Osbp(3, 2, OsbpSettings(boundary=0.3, reversal=1.0))
    method.head.load_state_dict({"weight": torch.eye(3), "bias": torch.zeros(3)})
    target = tensor([[0.2, 0.2, 0.6]]).log().requires_grad_()
    terms = method.losses(Batch(tensor([[0.1, 0.7, 0.2]]).log(), tensor([1]), target))
    assert terms["source"].item() == approx(0.356675, abs=1e-5)  # −ln 0.7
    assert terms["adversarial"].item() == approx(0.794651, abs=1e-5)  # −0.3 ln 0.6 − 0.7 ln 0.4
    head, encoder = torch.autograd.grad(terms["adversarial"], [method.head.bias, target])
    assert [head[2].item(), encoder[0, 2].item()] == approx([0.3, -0.3], abs=1e-5)  # ±(q − t)


def test_contrastive_centre():
    features = tensor([[1.0, 1.0], [0.0, 0.0]], requires_grad=True)
    loss = losses.contrastive_centre(features, tensor([0, 1]), CENTROIDS)
    assert loss.item() == approx((1 / 2 + 4 / 1) / 2, abs=1e-4)
    # ½ [2(0, 1)/2 − 1 · 2(1, −1)/4]: descent goes towards its centroid and away from the other.
    assert torch.autograd.grad(loss, features)[0][0].tolist() == approx([-0.25, 0.75], abs=1e-4)


def test_centroids_move_by_their_likeness_to_the_old_source_centroid():
    centroids = Centroids(2, 2)
    centroids.source, centroids.target = CENTROIDS.clone(), tensor([[3.0, 3.0], [5.0, 5.0]])
    source = tensor([[0.0, 1.0], [0.0, 3.0]], requires_grad=True)  # mean (0, 2): ρ = 0.5
    target = tensor([[3.0, 4.0], [9.0, 9.0]], requires_grad=True)  # cos 0.6: ρ = 0.8; an unknown
    moved = centroids.update(source, tensor([0, 0]), target, tensor([0, 2]))
    assert centroids.source.flatten().tolist() == approx([0.5, 1, 0, 2])
    assert centroids.target.flatten().tolist() == approx([3, 3.8, 5, 5])
    assert not centroids.source.requires_grad

    loss = losses.centroid_alignment(*moved)
    assert loss.item() == approx(2.5**2 + 2.8**2 + 5**2 + 3**2)
    of_source, of_target = torch.autograd.grad(loss, [source, target])
    assert of_source[0].tolist() == approx([-1.25, -1.4])  # 2(−2.5, −2.8) · 0.5 / 2 items
    assert of_target.flatten().tolist() == approx([4, 4.48, 0, 0])  # 2(2.5, 2.8) · 0.8


def test_a_class_without_target_items_starts_at_its_source_centroid():
    centroids = Centroids(2, 2)
    centroids.reset(CENTROIDS, tensor([0, 1]), tensor([[4.0, 4.0], [7.0, 7.0]]), tensor([0, 2]))
    assert centroids.target.tolist() == [[4, 4], [0, 2]]


def test_adaptive_margins():
    target = tensor([[0.0, 5.0], [4.0, 4.0]])
    # ‖(4, 4) − (1, 0)‖ / 2 and ‖(0, 5) − (0, 2)‖ / 2
    assert losses.adaptive_margins(CENTROIDS, target).tolist() == approx([2.5, 1.5])


def test_mapping_attracts_known_items_and_repels_unknown_ones():
    features = tensor([[0.0, 1.0], [0.0, 1.0], [9.0, 9.0]], requires_grad=True)
    guesses, reliable = tensor([0, 2, 1]), tensor([True, True, False])
    margins = tensor([1.0, 3.0])
    loss = losses.contrastive_mapping(features, guesses, reliable, CENTROIDS, margins, omega=0.5)
    # Known: √(1 − 0.5) · 2. Unknown: beyond the first margin, and ½ · √1 · (3 − 1)² for the second.
    assert loss.item() == approx((1.414214 + 2) / 2, abs=1e-5)
    (gradient,) = torch.autograd.grad(loss, features)
    assert gradient.flatten().tolist() == approx([-0.707107, 0.707107, 0, 1, 0, 0], abs=1e-4)
    nobody = torch.zeros(3, dtype=torch.bool)
    assert losses.contrastive_mapping(features, guesses, nobody, CENTROIDS, 2.0, 0.5).item() == 0


def test_stages_and_ablations_choose_the_terms():
    torch.manual_seed(0)
    batch = Batch(torch.randn(8, 4), torch.arange(8) % 2, torch.randn(8, 4))

    def terms(progress, **settings):
        method = ScaScm(4, 2, ScaScmSettings(pretrain=0.1, warm_up=0.2, **settings))
        method.start_epoch(lambda: batch, progress)
        return set(method.losses(batch))

    base = {"source", "adversarial"}
    assert terms(0.05) == {"source"}
    assert terms(0.15) == base
    assert terms(0.5) == base | {"centre", "alignment", "mapping"}
    assert terms(0.5, sca=False) == base | {"mapping"}
    assert terms(0.5, scm=False) == base | {"centre", "alignment"}
