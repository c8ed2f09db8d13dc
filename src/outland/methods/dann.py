"""DANN: cross-entropy on the source, and a domain discriminator behind a rising reversal."""

from dataclasses import dataclass

from torch import Tensor

from outland.methods.adversary import Adversary, ramp
from outland.methods.trained import Batch, ClassifierSettings, Method
from outland.settings import setting


@dataclass(frozen=True)
class DannSettings(ClassifierSettings):
    domain_weight: float = setting(0.5, "of the summed source and target terms")


class Dann(Method):
    paper = "Ganin and Lempitsky 2015, Unsupervised Domain Adaptation by Backpropagation."
    Settings = DannSettings
    replayable = True

    def __init__(self, n_features: int, n_known: int, settings: DannSettings) -> None:
        super().__init__(n_features, n_known, settings)
        self.adversary = Adversary(n_features)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        domain = self.adversary(batch, ramp(batch.progress))
        return super().losses(batch) | {"domain": self.settings.domain_weight * domain}
