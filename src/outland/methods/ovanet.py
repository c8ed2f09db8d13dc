"""OVANet: one head names the nearest class, and that class's one-against-all head may reject it.

With p_k the probability that an item is of class k and not of another,
L_ova = −ln p_y − min over k ≠ y of ln(1 − p_k), on the source
L_ent = the binary entropy of p_k, averaged over classes and target items
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from outland.methods.trained import Batch, Method, TrainingSettings, as_affine
from outland.model.layers import Affine, Softmax
from outland.rejection.base import Decision, Evidence
from outland.settings import setting

_HARDNESS = 100.0  # of the softmax that stands for an argmax


@dataclass(frozen=True)
class OvanetSettings(TrainingSettings):
    open_weight: float = setting(0.5, "of the one-against-all loss, as in the released code")
    entropy_weight: float = setting(0.1, "λ, of the target's open-set entropy")


class Ovanet(Method):
    paper = "Saito and Saenko 2021, OVANet: One-vs-All Network for Universal Domain Adaptation."
    Settings = OvanetSettings
    replayable = True

    def __init__(self, n_features: int, n_known: int, settings: OvanetSettings) -> None:
        super().__init__(n_features, n_known, settings)
        # One logit per class is the difference of the paper's two.
        self.one_against_all = nn.Linear(n_features, n_known)

    def thresholds(self) -> list[Tensor]:
        return [self.one_against_all.bias]

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        logits, own = self.one_against_all(batch.source_features), batch.source_labels[:, None]
        hardest = logits.scatter(1, own, -torch.inf).amax(dim=1, keepdim=True)
        open_loss = (softplus(-logits.gather(1, own)) + softplus(hardest)).mean()
        target = self.one_against_all(batch.target_features)
        entropy = (softplus(target) - target * target.sigmoid()).mean()
        return super().losses(batch) | {
            "open": self.settings.open_weight * open_loss,
            "entropy": self.settings.entropy_weight * entropy,
        }

    def decide(self, evidence: Evidence) -> Decision:
        """Outputs "of class k" and "not of class k", among which the nearest class's two win."""
        closed, inlier = evidence.head, as_affine(self.one_against_all)
        pairs = Affine(
            np.hstack([_HARDNESS * closed.weight + inlier.weight / sign for sign in (2, -2)]),
            np.hstack([_HARDNESS * closed.bias + inlier.bias / sign for sign in (2, -2)]),
        )
        outliers = Affine(np.repeat([[0.0], [1.0]], self.n_known, axis=0), np.zeros(1))
        return Decision([closed, Softmax()], [pairs, Softmax(), outliers])
