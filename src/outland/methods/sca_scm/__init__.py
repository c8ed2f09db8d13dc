"""SCA and SCM on top of OSBP: L = L_cls + L_adv + λ_s L_cct + λ_c L_cca + λ_t L_con.

The first stage trains on the source alone, and the second adds OSBP, which makes the first
pseudo-labels. In the third, each epoch starts by recomputing the centroids, and each step
moves them.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from outland.methods.osbp import Osbp, OsbpSettings
from outland.methods.sca_scm import losses
from outland.methods.sca_scm.centroids import Centroids
from outland.methods.trained import Batch, Method
from outland.settings import setting

_LOGGED_CENTROIDS = 6


@dataclass(frozen=True)
class ScaScmSettings(OsbpSettings):
    lambda_s: float = setting(0.02, "weight of the contrastive-centre loss")
    lambda_c: float = setting(1e-4, "weight of centroid alignment")
    lambda_t: float = setting(1e-4, "weight of contrastive mapping")
    sca: bool = setting(True, "false drops the first two, and still tracks centroids")
    scm: bool = setting(True, "false drops the third")
    omega: float = setting(0.5, "exponent of the similarity weights; 0 is no reweighting")
    margin: float | None = setting(None, "a static margin; none is the adaptive one")
    reliable: float | None = setting(None, "least top probability; none is 1/(K + 1)", below=1)
    pretrain: float = setting(0.05, "share of the epochs on the source alone", below=1)
    warm_up: float = setting(0.15, "share of the epochs before SCA and SCM begin", below=1)


class ScaScm(Osbp):
    paper = "Feng et al. 2019, Attract or Distract: Exploit the Margin of Open Set."
    Settings = ScaScmSettings
    replayable = True

    def __init__(self, n_features: int, n_known: int, settings: ScaScmSettings) -> None:
        super().__init__(n_features, n_known, settings)
        self.centroids = Centroids(n_known, n_features)
        self.pretraining = self.warming_up = False

    def start_epoch(self, survey: Callable[[], Batch], progress: float) -> dict[str, float]:
        self.pretraining = progress < self.settings.pretrain
        self.warming_up = progress < self.settings.warm_up
        if self.pretraining or self.warming_up:
            return {}
        every = survey()
        guesses = self.head(every.target_features).argmax(dim=1)
        centroids = self.centroids
        centroids.reset(every.source_features, every.source_labels, every.target_features, guesses)
        # From the first class's target centroid to the first source centroids, as in the paper.
        distances = (centroids.source[:_LOGGED_CENTROIDS] - centroids.target[0]).norm(dim=1)
        return {f"centroid/{k}": distance for k, distance in enumerate(distances.tolist())}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        if self.pretraining:
            return Method.losses(self, batch)
        settings, terms = self.settings, super().losses(batch)
        if self.warming_up:
            return terms
        source, labels, target = batch.source_features, batch.source_labels, batch.target_features
        with torch.no_grad():
            top, guesses = self.head(target).softmax(dim=1).max(dim=1)
        moved = self.centroids.update(source, labels, target, guesses)
        stored = self.centroids.source
        if settings.sca:
            terms["centre"] = settings.lambda_s * losses.contrastive_centre(source, labels, stored)
            terms["alignment"] = settings.lambda_c * losses.centroid_alignment(*moved)
        if settings.scm:
            least = 1 / (self.n_known + 1) if settings.reliable is None else settings.reliable
            margins = settings.margin
            if margins is None:
                margins = losses.adaptive_margins(stored, self.centroids.target)
            terms["mapping"] = settings.lambda_t * losses.contrastive_mapping(
                target, guesses, top > least, stored, margins, settings.omega
            )
        return terms
