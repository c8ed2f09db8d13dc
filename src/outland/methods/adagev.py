"""ADAGEV: entropy marks the unknown, and probable unknowns count less in the alignment.

L_c = cross-entropy on the known source
L_e = −mean H(background)
w_i = exp(−H(t_i)) / Z, without gradient
L_d = −mean ln(1 − D(source)) − Σ w_i ln D(t_i), through a gradient reversal
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

import torch
from torch import Tensor

from outland.methods.adversary import Adversary, ramp
from outland.methods.trained import (
    Batch,
    ClassifierSettings,
    Draws,
    Method,
    entropy,
    sum_over_processes,
)
from outland.settings import setting


@dataclass(frozen=True)
class AdagevSettings(ClassifierSettings):
    reject: Literal["gev", "osvm", "confidence", "binary"] = setting(
        "gev", "gev, osvm, confidence, or binary for the paper's ablation"
    )
    lambda_c: float = setting(1.0, "weight of the source's cross-entropy")
    lambda_e: float = setting(1.0, "weight of the background's entropy")
    lambda_d: float = setting(0.5, "weight of the domain loss")
    weights: Literal["entropy", "none", "printed"] = setting(
        "entropy", "of target items: entropy is exp(−H), none is equal, printed is exp(+H)"
    )
    sharpness: float = setting(1.0, "β in exp(−βH); the print has 1")
    partition: Literal["batch", "second", "both"] = setting(
        "batch", "Z sums over this batch, a second one, or both"
    )
    reversal: float = setting(1.0, "strength of the gradient reversal")
    ramp: bool = setting(True, "let the gradient reversal rise from 0, as in DANN")


class Adagev(Method):
    paper = "Xu and Klabjan 2020, Open Set Domain Adaptation by Extreme Value Theory."
    Settings = AdagevSettings
    # With four classes the weights differ at most fourfold, so a full reversal would drag the
    # unknown digits onto the known ones. It drags them most towards a class that is more common
    # in the source than in the target, hence the balance.
    digit_settings: ClassVar = Method.digit_settings | {
        "epochs": 20,
        "reversal": 0.1,
        "balance": True,
        "weight_decay": 2e-4,
        "augment_target": 0.6,
    }
    # SVHN's network is unsure of many known items, so there such a cut would reject nothing.
    lenet_settings: ClassVar = {"block_size": 100}
    needs_background = True
    replayable = True

    def __init__(self, n_features: int, n_known: int, settings: AdagevSettings) -> None:
        super().__init__(n_features, n_known, settings)
        self.adversary = Adversary(n_features)

    @property
    def draws(self) -> Draws:
        return Draws(background=True, second_target=self.settings.partition != "batch")

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        settings = self.settings
        strength = settings.reversal * (ramp(batch.progress) if settings.ramp else 1.0)
        return {
            "source": settings.lambda_c * super().losses(batch)["source"],
            "background": -settings.lambda_e * entropy(self.head(batch.background_features)).mean(),
            "domain": settings.lambda_d * self.adversary(batch, strength, self.weights(batch)),
        }

    @torch.no_grad()
    def weights(self, batch: Batch) -> Tensor:
        rate: float = (
            self.settings.sharpness
            * {"entropy": -1, "none": 0, "printed": 1}[self.settings.weights]
        )

        def unnormalised(features: Tensor) -> Tensor:
            return (rate * entropy(self.head(features))).exp()

        first = summed = unnormalised(batch.target_features)
        if self.settings.partition != "batch":
            second = unnormalised(batch.second_target_features)
            summed = torch.cat([first, second]) if self.settings.partition == "both" else second
        return first / sum_over_processes(summed.sum())
