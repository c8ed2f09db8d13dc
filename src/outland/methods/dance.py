"""DANCE: target items cluster with their neighbours or a class, and entropy marks the unknown.

p = softmax(cos(f, class prototypes)/τ), with entropy H and the boundary ρ = ln(K)/2
L_nc = mean entropy of softmax(cos(f, other target items and the prototypes)/τ)
L_es = −mean |H − ρ|, where an item with |H − ρ| ≤ m counts as 0
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from outland.methods.prototypes import Memory, Prototypes
from outland.methods.trained import Batch, Method, TrainingSettings, entropy
from outland.model.layers import Affine, Normalise, Softmax
from outland.model.scores import LogEntropy, Sigmoid
from outland.rejection.base import Decision, Evidence
from outland.settings import setting


@dataclass(frozen=True)
class DanceSettings(TrainingSettings):
    temperature: float = setting(0.15, "τ, which divides the cosines", least=0.01)
    target_weight: float = setting(0.05, "λ, of clustering and of entropy separation")
    margin: float = setting(0.5, "m: entropies this near the boundary are left alone")


class Dance(Method):
    paper = "Saito et al. 2020, Universal Domain Adaptation through Self Supervision."
    Settings = DanceSettings
    replayable = True
    head: Prototypes

    def __init__(self, n_features: int, n_known: int, settings: DanceSettings) -> None:
        super().__init__(n_features, n_known, settings)
        self.head = Prototypes(n_features, n_known)
        self.boundary = math.log(n_known) / 2

    def start_epoch(self, survey: Callable[[], Batch], progress: float) -> dict[str, float]:
        self.memory = Memory(survey())
        return {}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        settings, sharpen = self.settings, 1 / self.settings.temperature
        source, target = normalize(batch.source_features), normalize(batch.target_features)
        classes = self.head(target)
        neighbours = torch.cat([classes, self.memory.cosines(target, batch.target_rows)], dim=1)
        gaps = (entropy(sharpen * classes) - self.boundary).abs()
        return {
            "source": cross_entropy(sharpen * self.head(source), batch.source_labels),
            "clustering": settings.target_weight * entropy(sharpen * neighbours).mean(),
            "separation": -settings.target_weight * (gaps * (gaps > settings.margin)).mean(),
        }

    def decide(self, evidence: Evidence) -> Decision:
        logits = [Normalise(), self.head.as_logits(self.settings.temperature)]
        excess = Affine(np.ones((1, 1)), -np.log([self.boundary]))
        return Decision([*logits, Softmax()], [*logits, LogEntropy(), excess, Sigmoid()])
