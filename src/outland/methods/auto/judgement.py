"""What the fitted networks make of the signs: chances, a cut, and the unknown share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy
from scipy.special import expit, softmax

from outland.arrays import Array, class_means
from outland.methods.auto.network import Inputs, run
from outland.methods.auto.signs import Signs
from outland.model.scores import chance_of_new

WEIGHTS = Path(__file__).with_name("weights.safetensors")
_NEARLY_ALL = 0.98
_JUST_REJECTED = 0.5  # in log odds, so that its confidence is low

Networks = Sequence[Mapping[str, Array]]


@dataclass(frozen=True)
class Judgement:
    chances: Array  # (N, K) of each class, given that the item is known
    odds: Array  # (N,) log odds that it is new
    lean: float  # added to the odds, it puts the best cut at 0
    quantiles: Array  # added to the odds, they give the share's lower bound, median and upper bound

    def scores(self, classes: Array, n_classes: int, novelty: Array) -> Array:
        """(N, n_classes + 1), as `Verdicts` holds them. The arrays are those of a `Sample`."""
        table = np.zeros((len(self.odds), n_classes + 1))
        table[:, classes] = self.chances
        known, background = table[:, :-1] + 1e-9, self.chances @ novelty
        new = 1 - expit(-self.odds) * (1 - background)
        unknown = chance_of_new(new, -self.lean)
        return np.column_stack([known / known.sum(axis=1, keepdims=True), unknown])

    def shares(self, unknown_scores: Array, novelty: Array) -> tuple[float, float, float]:
        """Of unknown items: a lower bound, the estimate and an upper bound.

        The offsets say how far this fit's odds may be off, and nothing of what earlier runs found.
        A suspect counts as far as they believed it, and may be all known or all new.
        """
        known, own = expit(-self.odds), self.chances @ novelty
        beliefs = novelty * (novelty > _NEARLY_ALL), novelty, np.ceil(novelty)
        found = []
        for offset, belief in zip(np.sort(self.quantiles), beliefs, strict=True):
            apart = 1 - expit(-self.odds - offset) * (1 - self.chances @ belief)
            together = chance_of_new(1 - known * (1 - own), -offset)
            whole = chance_of_new(unknown_scores, self.lean - offset).mean(dtype=np.float64)
            found.append(float(np.clip(whole + np.mean(apart - together), 0, 1)))
        low, share, high = found
        # A sum of chances never reaches 0 or 1, so the bounds are rounded outwards.
        return float(np.floor(100 * low) / 100), share, float(np.ceil(100 * high) / 100)

    def corroborated(self, source: Array, labels: Array, target: Array) -> Judgement:
        """Some shift makes any one cluster match. So where no second class agrees, a class may
        have moved by its own radius, or a quarter of the way to the next class, and no further."""
        is_accepted = self.odds + self.lean < 0
        claims = np.bincount(self.chances.argmax(axis=1), is_accepted)
        if claims.max() <= _NEARLY_ALL * claims.sum():
            return self
        means, lone = class_means(source, labels, labels.max() + 1), claims.argmax()
        members, accepted = source[labels == lone], target[is_accepted]
        squares = np.sort(np.sum((means - means[lone]) ** 2, axis=1))
        allowed = max(members.var(axis=0).sum(), squares[1] / 4**2)
        by_chance = 2 * allowed * (1 / len(members) + 1 / len(accepted))
        if np.sum((accepted.mean(axis=0) - means[lone]) ** 2) <= allowed + by_chance:
            return self
        return replace(self, odds=np.maximum(self.odds, _JUST_REJECTED - self.lean))

    def shift(self, source: Array, labels: Array, target: Array) -> Array:
        """How far the known items lie from their classes in the source. A few prove little."""
        means, known = class_means(source, labels, labels.max() + 1), expit(-self.odds) ** 2
        shift: Array = (known @ target - known @ self.chances @ means) / (known.sum() + 1)
        return shift.astype(np.float32)


@cache
def fitted_networks() -> Networks:
    networks: dict[str, dict[str, Array]] = {}
    for key, value in safetensors.numpy.load_file(WEIGHTS).items():
        number, name = key.split("/")
        networks.setdefault(number, {})[name] = value
    return [networks[number] for number in sorted(networks)]


def judge(signs: Signs) -> Judgement:
    return judge_inputs(Inputs.of(signs), fitted_networks())


def judge_inputs(inputs: Inputs, networks: Networks) -> Judgement:
    outputs = zip(*(run(np, weights, inputs) for weights in networks), strict=True)
    logits, odds, offsets = (np.array(each, np.float64).mean(axis=0) for each in outputs)
    shares, n_classes = softmax(logits, axis=1), inputs.core_means.shape[0]
    # The chance of any other class is spread evenly.
    chances = np.repeat(shares[:, -1:] / n_classes, n_classes, axis=1)
    chances[np.arange(len(odds))[:, None], inputs.candidates] += shares[:, :-1]
    return Judgement(chances, odds, float(offsets[0]), offsets[1:])
