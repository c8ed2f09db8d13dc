"""What a rejection rule is given and gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from outland.anonymity import FEWEST
from outland.arrays import Array
from outland.model.layers import Affine, Columns, Softmax
from outland.model.scores import LastMargin, Sigmoid
from outland.model.step import Step
from outland.settings import setting

Rule = Literal["gev", "osvm", "confidence", "binary", "extra-class"]
Tail = Literal["block-maxima", "top-fraction", "all-known", "pooled"]


@dataclass(frozen=True)
class RejectionSettings:
    reject: Rule = setting("osvm", "gev, osvm, confidence, binary or extra-class")
    min_confidence: float = setting(0.8, "confidence: unknown below this", least=1e-3, below=1)
    min_inclusion: float = setting(0.1, "osvm: unknown below this", least=1e-6, below=1)
    tail: Tail = setting("block-maxima", "gev: or top-fraction, all-known, pooled")
    block_size: int = setting(20, "gev: entropies per block", least=1)
    top_fraction: float = setting(0.1, "gev: share of entropies in the tail", least=1e-3, below=1)
    held_out: float = setting(0.1, "gev: share of the source kept out of training", below=0.5)


@dataclass(frozen=True)
class Evidence:
    """Features of sampled items after training, in evaluation mode."""

    head: Affine  # from features to logits
    source: Array
    labels: Array
    held_out: Array  # known items that training never saw, where the rule asks for them
    background: Array
    seed: int
    target: Array = field(default_factory=lambda: np.empty((0, 0)))
    fewest: int = FEWEST  # items behind any point that the model stores


class Decision(NamedTuple):
    """Two chains from features: to class probabilities, and to the unknown score."""

    classes: Sequence[Step]
    unknown: Sequence[Step]


def last_output_is_unknown(logits: Sequence[Step], n_known: int) -> Decision:
    """The argmax over K + 1 outputs."""
    return Decision([*logits, Columns(0, n_known), Softmax()], [*logits, LastMargin(), Sigmoid()])
