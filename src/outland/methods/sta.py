"""STA: first separate known from unknown target items, then align only the known ones.

1. Train the classifier, and K one-against-rest heads, on the source.
2. Rank each target batch by those heads. Its extremes train a separator, v = P(known).
3. With the separator fixed, align the domains and sharpen predictions, weighting items by v.
4. Also train the unknown output on the items with the lowest v.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from outland.methods.adversary import Adversary, ramp
from outland.methods.trained import (
    Batch,
    Draws,
    Method,
    TrainingSettings,
    entropy,
    sum_over_processes,
)
from outland.settings import setting

# The released code's first 500 and next 400 steps of 2800, as shares of any schedule.
_SEPARATE, _ALIGN = 500 / 2800, 900 / 2800


@dataclass(frozen=True)
class StaSettings(TrainingSettings):
    learning_rate: float = setting(4e-3, "Adam's at the start; it decays as a cosine")
    width: int = setting(256, "of the layer above frozen vectors or a backbone", least=2)
    domain_weight: float = setting(0.3, "of the domain loss")
    entropy_weight: float = setting(0.1, "of the target's entropy")
    unknown_weight: float = setting(1.0, "of the unknown output's cross-entropy")
    reject_from: float = setting(0.0, "share of training before phase 4; the code's is 0.86")
    extremes: float = setting(0.25, "share of a batch taken as surely known, or unknown", below=0.5)


class Sta(Method):
    paper = (
        "Liu et al. 2019, Separate to Adapt: Open Set Domain Adaptation via Progressive Separation."
    )
    Settings = StaSettings
    unknown_output = True
    replayable = True

    def __init__(self, n_features: int, n_known: int, settings: StaSettings) -> None:
        super().__init__(n_features, n_known, settings)
        self.one_against_rest = nn.Linear(n_features, n_known)
        self.separator = nn.Linear(n_features, 1)
        self.adversary = Adversary(n_features)

    @property
    def draws(self) -> Draws:
        return Draws(teacher=True)

    def thresholds(self) -> list[Tensor]:
        return [self.one_against_rest.bias, self.separator.bias]

    def teacher_decay(self, progress: float) -> float:
        """The separator keeps the encoder that it was trained on: alignment would blind it."""
        return 0.0 if progress < _ALIGN else 1.0

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        extremes = max(1, round(self.settings.extremes * len(batch.target_features)))
        phase = self._separation if batch.progress < _ALIGN else self._adaptation
        return super().losses(batch) | phase(batch, extremes)

    def _separation(self, batch: Batch, extremes: int) -> dict[str, Tensor]:
        logits = self.one_against_rest(batch.source_features.detach())
        wanted = torch.zeros_like(logits).scatter_(1, batch.source_labels[:, None], 1.0)
        terms = {"heads": binary_cross_entropy_with_logits(logits, wanted)}
        if batch.progress >= _SEPARATE:
            target = batch.target_features.detach()
            scores, order = self.one_against_rest(target).amax(dim=1).sort()
            # An item that the heads like as much as a source item is not surely unknown.
            is_typical = scores[:extremes] >= logits.amax(dim=1).amin()
            known = torch.cat([is_typical.float(), scores.new_ones(extremes)])
            logits = self.separator(target[torch.cat([order[:extremes], order[-extremes:]])])[:, 0]
            terms["separator"] = binary_cross_entropy_with_logits(logits, known)
        return terms

    def _adaptation(self, batch: Batch, extremes: int) -> dict[str, Tensor]:
        settings, logits = self.settings, self.head(batch.target_features)
        with torch.no_grad():
            known = self.separator(batch.teacher_features)[:, 0].sigmoid()
            weights = known / sum_over_processes(known.sum()).clamp_min(1e-6)
        strength = ramp((batch.progress - _ALIGN) / (1 - _ALIGN))
        terms = {
            "domain": settings.domain_weight * self.adversary(batch, strength, weights),
            "entropy": settings.entropy_weight * sum_over_processes(weights @ entropy(logits)),
        }
        if batch.progress >= settings.reject_from:
            lowest, rows = known.topk(extremes, largest=False)
            unknown = -logits[rows].log_softmax(dim=1)[:, -1] * (lowest < 0.5)
            terms["unknown"] = settings.unknown_weight * unknown.mean()
        return terms
