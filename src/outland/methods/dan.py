"""DAN: cross-entropy on the source, and the maximum mean discrepancy between the domains.

MMD² = mean k(s, s′) + mean k(t, t′) − 2 mean k(s, t)
k(a, b) = Σ exp(−‖a − b‖² / (2αm)) over α in {⅛, ¼, ½, 1, 2}, m the mean squared distance
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from outland.methods.trained import Batch, ClassifierSettings, Method
from outland.settings import setting

_BANDWIDTHS = (0.125, 0.25, 0.5, 1.0, 2.0)


@dataclass(frozen=True)
class DanSettings(ClassifierSettings):
    mmd_weight: float = setting(0.1, "of the discrepancy; at 1 it aligns the unknown items too")


class Dan(Method):
    paper = "Long et al. 2015, Learning Transferable Features with Deep Adaptation Networks."
    Settings = DanSettings
    replayable = True

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        mmd = squared_mmd(batch.source_features, batch.target_features)
        return super().losses(batch) | {"mmd": self.settings.mmd_weight * mmd}


def squared_mmd(source: Tensor, target: Tensor) -> Tensor:
    both = torch.cat([source, target])
    lengths = both.square().sum(dim=1)
    squared = torch.addmm(lengths[:, None] + lengths, both, both.T, alpha=-2)
    exponents = -0.5 * squared / squared.detach().mean().clamp_min(1e-12)
    kernel = torch.stack([exponents / alpha for alpha in _BANDWIDTHS]).exp().sum(dim=0)
    signs = both.new_full((len(both),), -1 / len(target))
    signs[: len(source)].fill_(1 / len(source))
    return signs @ kernel @ signs
