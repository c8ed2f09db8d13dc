"""ADAGEV against arithmetic done by hand.

The head is the identity, so features are logits, and the log of a probability row gives that row.
H(0.5, 0.5) = 0.693147 and H(0.9, 0.1) = 0.325083, so exp(−H) is 0.5 and 0.722467.
"""

import pytest
import torch
from pytest import approx
from torch import nn

from outland import Batch, InputError, OpenSetClassifier
from outland.methods.adagev import Adagev, AdagevSettings
from outland.methods.adversary import ramp
from outland.options import Options


def adagev(**settings):
    method = Adagev(2, 2, AdagevSettings(**{"ramp": False, "reversal": 1.0} | settings))
    method.head.load_state_dict({"weight": torch.eye(2), "bias": torch.zeros(2)})
    # The discriminator's logit is the first feature, ln p, so D = p / (1 + p).
    method.adversary.logit = nn.Linear(2, 1)
    method.adversary.logit.load_state_dict({"weight": torch.eye(1, 2), "bias": torch.zeros(1)})
    return method


def logs(*rows):
    return torch.tensor(rows).log().requires_grad_()


@pytest.fixture
def batch():
    return Batch(
        source_features=logs([0.8, 0.2]),
        source_labels=torch.tensor([0]),
        target_features=logs([0.5, 0.5], [0.9, 0.1]),
        background_features=logs([0.9, 0.1]),
        second_target_features=logs([0.5, 0.5], [0.5, 0.5]),
    )


def test_losses(batch):
    losses = adagev(lambda_c=2, lambda_e=3).losses(batch)
    assert losses["source"].item() == approx(2 * 0.223144, abs=1e-5)  # −ln 0.8
    assert losses["background"].item() == approx(-3 * 0.325083, abs=1e-5)
    # −ln(1/1.8) − 0.409009 ln(1/3) − 0.590991 ln(9/19) = 0.587787 + 0.449342 + 0.441597
    assert losses["domain"].item() == approx(0.5 * 1.478726, abs=1e-5)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [0.409009, 0.590991]),  # Z = 1.222467
        ({"partition": "second"}, [0.5, 0.722467]),  # Z = 1
        ({"partition": "both"}, [0.224975, 0.325075]),  # Z = 2.222467
        ({"weights": "none"}, [0.5, 0.5]),
        ({"weights": "printed"}, [0.590991, 0.409009]),  # 2 and 1.384146 over their sum
    ],
)
def test_weights(batch, settings, expected):
    assert adagev(**settings).weights(batch).tolist() == approx(expected, abs=1e-5)


def test_discriminator_descends_and_encoder_ascends_the_domain_loss(batch):
    method = adagev()
    bias, source, target, head = torch.autograd.grad(
        method.losses(batch)["domain"],
        [
            method.adversary.logit.bias,
            batch.source_features,
            batch.target_features,
            method.head.bias,
        ],
        allow_unused=True,
    )
    # By the logit: λ_d D = 0.5 · 4/9 for the source, and −λ_d w (1 − D) for the targets.
    assert bias.item() == approx(0.222222 - 0.136336 - 0.155524, abs=1e-5)
    assert source[0].tolist() == approx([-0.222222, 0], abs=1e-5)
    assert target.flatten().tolist() == approx([0.136336, 0, 0.155524, 0], abs=1e-5)
    assert head is None  # nothing flows through the weights


def test_background_is_pushed_towards_uniform(batch):
    loss = adagev().losses(batch)["background"]
    (gradient,) = torch.autograd.grad(loss, batch.background_features)
    # p (ln p + H) = 0.9 (−0.105361 + 0.325083): descent lowers the larger logit.
    assert gradient[0].tolist() == approx([0.197750, -0.197750], abs=1e-5)


def test_ramp():
    assert [ramp(0), ramp(0.1), ramp(1)] == approx([0, 0.462117, 0.999909], abs=1e-5)


@pytest.mark.parametrize(
    ("encoder", "given", "expected"),
    [("lenet", {}, 100), ("svhn-cnn", {}, 20), ("lenet", {"block_size": 7}, 7)],
)
def test_the_block_size_follows_the_network(encoder, given, expected):
    options = Options("adagev", encoder, settings=given, background=[2])
    assert options.method_settings.block_size == expected


def test_refuses_without_background(clusters):
    x, y = clusters(["ant", "bee"])
    with pytest.raises(InputError, match="--background CLASS"):
        OpenSetClassifier("adagev").fit(x, y, X_target=x)
