"""The small network that weighs the signs. `scripts/fit_auto` fits its weights.

The same lines run in NumPy for a user's fit, and in torch when the weights are fitted.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from outland.methods.auto.signs import Signs
from outland.model.step import Namespace, Values

ROUNDS = 2


@dataclass(frozen=True)
class Inputs:
    signs: Values  # (N, candidates, signs)
    candidates: Values
    clusters: Values
    # Sparse means of the items: for each item's neighbours, each cluster, and each class twice.
    walk: Any
    cluster_means: Any
    core_means: Any
    member_means: Any

    @classmethod
    def of(cls, signs: Signs) -> Inputs:
        def means(weights: Any) -> sparse.csr_array:
            return sparse.csr_array((weights / (weights.sum(axis=0) + 1e-9)).T, dtype=np.float32)

        def members(labels: Any, count: int) -> Any:
            return labels[:, None] == np.arange(count)

        return cls(
            np.stack(list(signs.values.values()), axis=-1).astype(np.float32),
            signs.candidates,
            signs.clusters,
            signs.walk,
            means(members(signs.clusters, signs.clusters.max() + 1)),
            means(signs.cores * (signs.cores > 1e-3 * signs.cores.max(axis=0))),
            means(members(signs.candidates[:, 0], signs.cores.shape[1])),
        )


def run(xp: Namespace, weights: Mapping[str, Values], inputs: Inputs) -> tuple[Values, ...]:
    """Logits of each item's candidates and of any other known class (N, candidates + 1), its log
    odds of being new (N,), and four offsets of those odds for the whole target."""

    def layer(name: str, values: Values) -> Values:
        return values @ weights[name] + weights[f"{name} bias"]

    def rectified(values: Values) -> Values:
        return values.clip(min=0)

    def overall(values: Values) -> Values:
        """The second part speaks for a few items that stand out, which a mean would drown."""
        smoothed = inputs.walk @ values
        return xp.concatenate([values.mean(0), ((smoothed**4).mean(0) + 1e-4) ** 0.25])

    signs = ((inputs.signs - weights["centre"]) * weights["gain"]).clip(-4, 4)
    # Each sign once more, against its own spread in this target.
    excess = signs - signs[:, 0].mean(0)
    excess = excess / xp.sqrt((excess[:, 0] ** 2).mean(0) + 0.1)
    pairs = rectified(layer("pair", signs) + layer("excess", excess.clip(-4, 4)))
    for turn in range(ROUNDS):
        first = pairs[:, 0]
        around = [first, pairs.mean(1), inputs.walk @ first]
        around.append((inputs.cluster_means @ first)[inputs.clusters])
        of_class = [inputs.core_means @ first, inputs.member_means @ first]
        pairs = pairs + rectified(
            layer(f"own {turn}", pairs)
            + layer(f"item {turn}", xp.concatenate(around, 1))[:, None]
            + layer(f"class {turn}", xp.concatenate(of_class, 1))[inputs.candidates]
            + layer(f"target {turn}", overall(first))
        )
    items = xp.concatenate([pairs[:, 0], pairs.mean(1)], 1)
    other, odds = layer("verdict", items).T
    chances = 0.5 + 0.5 * xp.tanh(odds / 2)[:, None]
    summary = [overall(pairs[:, 0]), (chances * items).sum(0) / (chances.sum() + 1)]
    summary.append(xp.log(chances.mean(0) + 0.01))
    logits = xp.concatenate([layer("candidate", pairs)[:, :, 0], other[:, None]], 1)
    return logits, odds, layer("offsets", xp.concatenate(summary))
