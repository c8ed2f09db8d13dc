"""KASE: a student agrees with its own moving average, the teacher, on probably known items.

Background predictions are driven towards uniform, and a small network learns to tell known from
background by the class probabilities alone. The teacher makes the final predictions.
"""

from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy, softplus

from outland.methods.trained import Batch, Draws, Method, TrainingSettings, as_affine, entropy
from outland.model.layers import LeakyRelu, Softmax
from outland.model.scores import Sigmoid
from outland.model.step import Step
from outland.rejection.base import Decision, Evidence
from outland.settings import setting

_CONFIDENT = 0.6


@dataclass(frozen=True)
class KaseSettings(TrainingSettings):
    noise: float = setting(0.2, "added to frozen vectors, to give two views of them")
    augment_target: float = setting(0.5, "strength of the changes that give two views of images")
    background_weight: float = setting(5.0, "of the background's entropy, divided by K")
    consistency_weight: float = setting(10.0, "of the gap between student and teacher")
    balance_weight: float = setting(0.1, "of the pull towards equally frequent classes")
    detector_weight: float = setting(10.0, "of the known-against-background loss")
    teacher_decay: float = setting(0.99, "of the moving average", below=1)


class Kase(Method):
    paper = "Lian et al. 2019, Known-class Aware Self-ensemble for Open Set Domain Adaptation."
    Settings = KaseSettings
    needs_background = True
    replayable = True
    teacher_predicts = True

    def __init__(self, n_features: int, n_known: int, settings: KaseSettings) -> None:
        super().__init__(n_features, n_known, settings)
        self.teacher_head = deepcopy(self.head).requires_grad_(False)
        self.detector = nn.Sequential(
            nn.Linear(n_known, 48), nn.ReLU(), nn.Linear(48, 24), nn.ReLU(), nn.Linear(24, 1)
        )

    @property
    def draws(self) -> Draws:
        return Draws(background=True, teacher=True)

    def teacher_decay(self, progress: float) -> float:
        return float(self.settings.teacher_decay)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        settings, uniform = self.settings, 1 / self.n_known
        background = self.head(batch.background_features)
        student = self.head(batch.target_features).softmax(dim=1)
        teacher_logits = self.teacher_head(batch.teacher_features)
        teacher = teacher_logits.softmax(dim=1)
        gaps = (student - teacher).square().mean(dim=1)
        consistency = ((-entropy(teacher_logits)).exp() * gaps).mean()
        shares = student.mean(dim=0).clamp(1e-6, 1 - 1e-6)
        balance = binary_cross_entropy(shares, torch.full_like(shares, uniform))
        confident = (teacher.amax(dim=1) > _CONFIDENT).float().mean()
        known = self.detector(self.head(batch.source_features).detach().softmax(dim=1))
        other = self.detector(background.detach().softmax(dim=1))
        detection = (softplus(known).mean() + softplus(-other).mean()) / 2
        return super().losses(batch) | {
            "background": -settings.background_weight * uniform * entropy(background).mean(),
            "consistency": settings.consistency_weight * consistency,
            "balance": settings.balance_weight * confident * balance,
            "detector": settings.detector_weight * detection,
        }

    @torch.no_grad()
    def after_step(self) -> None:
        for average, new in zip(
            self.teacher_head.parameters(), self.head.parameters(), strict=True
        ):
            average.lerp_(new, 1 - self.settings.teacher_decay)

    def decide(self, evidence: Evidence) -> Decision:
        classes = [as_affine(self.teacher_head), Softmax()]
        detector: list[Step] = [
            as_affine(layer) if isinstance(layer, nn.Linear) else LeakyRelu(0.0)
            for layer in self.detector
        ]
        return Decision(classes, [*classes, *detector, Sigmoid()])
