"""OSBP: the head has K known outputs and a last one for unknown, with probability q.

L_adv = mean over the target of −t ln q − (1 − t) ln(1 − q)
The head minimises it, holding q near t. The encoder maximises it, pushing q to 0 or 1.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor

from outland.methods.trained import Batch, Method, TrainingSettings, reverse_gradient
from outland.settings import setting


@dataclass(frozen=True)
class OsbpSettings(TrainingSettings):
    # In a layer narrower than its input, luck decides which new classes pass as known.
    width: int | None = setting(None, "of the layer; none is its input's, 100 to 512", least=2)
    learning_rate: float = setting(5e-4, "Adam's at the start; it decays as a cosine")
    boundary: float = setting(0.7, "t, at which the head holds the unknown probability", below=1)
    reversal: float = setting(1.0, "strength of the gradient reversal")
    offset_rate: float = setting(0.5, "of a plain gradient step on the unknown output's bias")


class Osbp(Method):
    paper = "Saito et al. 2018, Open Set Domain Adaptation by Backpropagation."
    Settings: ClassVar[type[Any]] = OsbpSettings
    digit_settings: ClassVar = Method.digit_settings | {
        "epochs": 22,
        "boundary": 0.65,
        "reversal": 0.7,
        "learning_rate": 6e-4,
        "weight_decay": 2e-3,
        "augment_target": 0.5,
    }
    unknown_output = True
    replayable = True

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        features = reverse_gradient(batch.target_features, self.settings.reversal)
        log_p = self.head(features).log_softmax(dim=1)
        # Summing the known classes keeps ln(1 − q) finite when q rounds to 1.
        log_known, log_unknown = log_p[:, :-1].logsumexp(dim=1), log_p[:, -1]
        t = self.settings.boundary
        adversarial = -(t * log_unknown + (1 - t) * log_known).mean()
        return super().losses(batch) | {"adversarial": adversarial}

    @torch.no_grad()
    def after_step(self) -> None:
        # Adam moves a bias by about its rate per step. That is too slow to hold q at t, and
        # the encoder then wins by pushing every item to "known".
        if (gradient := self.head.bias.grad) is not None:
            self.head.bias[-1] -= self.settings.offset_rate * gradient[-1]
