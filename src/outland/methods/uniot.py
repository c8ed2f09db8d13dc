"""UniOT: optimal transport finds the target's known items, and clusters all of it.

Unbalanced transport moves the target onto the class prototypes. An item that sends more than the
mean mass is known. Balanced transport spreads it evenly over cluster prototypes, as shares q.
Both are solved once an epoch, on a memory of the target; their scalings then place any item.

L_ccd = cross-entropy of known items, in classes that receive at least the mean mass
L_pcd = ½ CE(q, item) + ¼ CE(q, its nearest neighbour) + ¼ CE(the neighbour's q, item)
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import ot
import torch
from scipy.special import logsumexp
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from outland.arrays import Array
from outland.methods.prototypes import Memory, Prototypes
from outland.methods.trained import Batch, Method, TrainingSettings, sum_over_processes
from outland.model.layers import Affine, Normalise, Softmax
from outland.model.scores import Maximum, Sigmoid
from outland.rejection.base import Decision, Evidence
from outland.settings import setting

_BLUR, _SLACK = 0.01, 0.5  # ε and κ of the unbalanced transport
_CLUSTER_BLUR, _CLUSTER_ROUNDS = 0.05, 3


@dataclass(frozen=True)
class UniotSettings(TrainingSettings):
    temperature: float = setting(0.2, "τ, which divides the cosines", least=0.01)
    target_weight: float = setting(0.1, "λ, of both losses on the target")
    clusters: int = setting(50, "prototypes of the target", least=2)
    likeness: float = setting(0.5, "γ: a larger cosine to a class counts as known", below=1)
    momentum: float = setting(0.7, "μ, of the classes' shares", below=1.01)
    warm_up: float = setting(0.15, "share of the epochs before known items are sought", below=1)


class Uniot(Method):
    paper = (
        "Chang et al. 2022, Unified Optimal Transport Framework for Universal Domain Adaptation."
    )
    Settings = UniotSettings
    replayable = True
    head: Prototypes
    shares: Tensor

    def __init__(self, n_features: int, n_known: int, settings: UniotSettings) -> None:
        super().__init__(n_features, n_known, settings)
        self.head = Prototypes(n_features, n_known)
        self.clusters = Prototypes(n_features, settings.clusters)
        self.register_buffer("shares", torch.full((n_known,), 1 / n_known))
        self.offsets: Tensor | None = None

    def start_epoch(self, survey: Callable[[], Batch], progress: float) -> dict[str, float]:
        self.memory = Memory(survey())
        self.room = self.shares.new_tensor(spread(_array(self.clusters(self.memory.features))))
        if progress >= self.settings.warm_up:
            offsets, masses = map(self.shares.new_tensor, self._detect(self.memory.features))
            self.offsets, self.is_common = offsets, masses >= 1 / self.n_known
            self.shares.lerp_(masses, 1 - self.settings.momentum)
        return {}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        weight, sharpen = self.settings.target_weight, 1 / self.settings.temperature
        source, target = normalize(batch.source_features), normalize(batch.target_features)
        terms = {
            "source": cross_entropy(sharpen * self.head(source), batch.source_labels),
            "discovery": weight * self._discovery(target, batch.target_rows),
        }
        if self.offsets is not None:
            cosines = self.head(target)
            excess, guesses = (cosines.detach() + self.offsets).max(dim=1)
            chosen = (excess > 0) & self.is_common[guesses]
            each = cross_entropy(sharpen * cosines, guesses, reduction="none")
            count = sum_over_processes(chosen.sum()).clamp_min(1)
            terms["detection"] = weight * sum_over_processes((each * chosen).sum()) / count
        return terms

    def decide(self, evidence: Evidence) -> Decision:
        target = normalize(self.shares.new_tensor(evidence.target))
        offsets, temperature = self._detect(target)[0], self.settings.temperature
        excess = Affine(self.head.as_logits(1).weight, offsets)
        known = [Normalise(), Affine(excess.weight / temperature, excess.bias / temperature)]
        negate = Affine(-np.ones((1, 1)), np.zeros(1))
        return Decision([*known, Softmax()], [*known, Maximum(), negate, Sigmoid()])

    def _discovery(self, target: Tensor, rows: Tensor) -> Tensor:
        nearest = self.memory.cosines(target.detach(), rows).argmax(dim=1)
        cosines = self.clusters(torch.cat([target, self.memory.features[nearest]]))
        own, neighbours = (cosines.detach() / _CLUSTER_BLUR + self.room).softmax(dim=1).chunk(2)
        wanted = torch.cat([own / 2 + neighbours / 4, own / 4])
        return cross_entropy(cosines / self.settings.temperature, wanted) * 2

    @torch.no_grad()
    def _detect(self, target: Tensor) -> tuple[Array, Array]:
        """First fills the target up until it has as many known-like items as others."""
        cosines, shares = self.head(target), _array(self.shares)
        surplus = 2 * int((cosines.amax(dim=1) > self.settings.likeness).sum()) - len(target)
        if surplus > 0:
            farthest = normalize(self.head.weight)[cosines.argmin(dim=1)]
            spare = self.head(normalize(target + farthest))
        else:
            offsets = cosines.new_tensor(transport(_array(cosines), shares)[0])
            spare = cosines[(cosines + offsets).amax(dim=1) > 0]
        if len(spare):
            cosines = torch.cat([cosines, spare[torch.randint(len(spare), (abs(surplus),))]])
        return transport(_array(cosines), shares)


def transport(cosines: Array, shares: Array) -> tuple[Array, Array]:
    """Offsets with which a cosine above 0 marks a known item, and each class's share of the mass.

    An item's mass is proportional to (Σ_k v_k exp(cos_k/ε))^(ε/(ε + κ)). With the sum taken as its
    largest term, the plan's scalings v judge any further item alone.
    """
    plan, log = ot.unbalanced.sinkhorn_knopp_unbalanced(
        *(ot.unif(len(cosines)), shares, -cosines, _BLUR, _SLACK),
        c=np.ones_like(cosines),
        numItermax=100,
        log=True,
    )
    offsets, reach = _BLUR * log["logv"], _BLUR + _SLACK
    cut = reach * logsumexp((cosines + offsets).max(axis=1) / reach, b=1 / len(cosines))
    return offsets - cut, plan.sum(axis=0) / plan.sum()


def spread(cosines: Array) -> Array:
    """What to add to each cluster's logit, cos/ε, so that all of them are about equally full."""
    items, clusters = map(ot.unif, cosines.shape)
    options = {"numItermax": _CLUSTER_ROUNDS, "warn": False, "log": True}
    return np.asarray(
        np.log(ot.sinkhorn(items, clusters, -cosines, _CLUSTER_BLUR, **options)[1]["v"])
    )


def _array(values: Tensor) -> Array:
    return np.asarray(values.detach().cpu().numpy(), dtype=np.float64)
