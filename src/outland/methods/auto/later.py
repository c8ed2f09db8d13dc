"""The rule for items that the fit did not see: they take their nearest anchors' scores."""

import math
from dataclasses import dataclass, replace

import numpy as np

from outland.arrays import Array, blocks
from outland.geometry import cluster_sums, k_means, unit
from outland.methods.auto.sample import Sample
from outland.methods.auto.space import Space
from outland.methods.auto.verdicts import Verdicts
from outland.methods.base import Task
from outland.methods.guard import fit_guard
from outland.model import Model
from outland.model.anchors import NearestAnchors
from outland.model.layers import Columns, Proportions
from outland.model.scores import Remoteness
from outland.model.step import Step, run_steps

_ITEMS_PER_ANCHOR = 8  # a mean is a steadier guide than one item, and there are fewer to search
_SHARPNESS = 48.0


@dataclass(frozen=True)
class LaterRule:
    trunk: list[Step]
    anchors: NearestAnchors
    guard: Remoteness

    @classmethod
    def fit(
        cls,
        space: Space,
        guard: Remoteness,
        source: Verdicts,
        target: Verdicts | None,
        corrected: Verdicts,
    ) -> "LaterRule":
        kept, reach = _condense(source)
        if target is not None:
            from_target, target_reach = _condense(target)
            kept, reach = kept + from_target, target_reach or reach
        kept += corrected
        return cls(
            space.from_target, NearestAnchors(kept.points, kept.scores, _SHARPNESS, reach), guard
        )

    def model(self) -> Model:
        n_classes = self.anchors.values.shape[1] - 1
        return Model(
            self.trunk,
            classes=[self.anchors, Columns(0, n_classes), Proportions()],
            unknown=[self.anchors, Columns(n_classes, n_classes + 1)],
            guard=[self.guard],
        )

    def scores(self, vectors: Array) -> Array:
        """The model's answers as (N, K + 1), with one search of the anchors instead of two."""
        scores = np.empty((len(vectors), self.anchors.values.shape[1]), dtype=np.float32)
        for rows in blocks(len(vectors), 1024):
            block = vectors[rows]
            scores[rows] = self.anchors(run_steps(self.trunk, block))
            scores[rows, -1] = np.maximum(scores[rows, -1], self.guard(block)[:, 0])
        return scores


def guard_for(sample: Sample) -> Remoteness:
    """Rejects what is very far from every class."""
    nothing = sample.answers[:0]
    task = Task(sample.source, sample.labels, nothing, sample.target, len(sample.classes), nothing)
    (guard,) = fit_guard(task)
    assert isinstance(guard, Remoteness)
    return replace(guard, reach=1.5 * guard.reach)  # the anchors judge nearer items better


def admit(guard: Remoteness, named: Array) -> Remoteness:
    """What the user has given a class is no longer remote, nor is anything near it."""
    return replace(guard, points=np.vstack([guard.points, named[guard(named)[:, 0] > 0]]))


def _condense(items: Verdicts) -> tuple[Verdicts, float]:
    """The means of small clusters of one label each, and how far from them a known item can lie."""
    labels, random = items.labels, np.random.default_rng(0)
    clusters = np.full(len(labels), -1)
    for label in np.unique(labels):
        points = items.points[labels == label]
        count = math.ceil(len(points) / _ITEMS_PER_ANCHOR)
        clusters[labels == label] = clusters.max() + 1 + k_means(points, count, random)
    sizes = np.bincount(clusters)
    sums = cluster_sums(items.points, clusters, len(sizes))
    anchors = Verdicts(
        unit(sums), cluster_sums(items.scores, clusters, len(sizes)) / sizes[:, None]
    )
    accepted = ~items.rejected
    if not accepted.any():
        return anchors, 0.0
    points, clusters = items.points[accepted], clusters[accepted]
    cosines = points @ anchors.points.T
    # A later item will have had no part in its anchor, so leave each item out of its own.
    cosines[np.arange(len(points)), clusters] = np.sum(points * unit(sums[clusters] - points), 1)
    return anchors, _reach(cosines, labels[accepted, None] == anchors.labels)


def _reach(cosines: Array, same_class: Array) -> float:
    """Far enough for nearly all known items, and at least half way to another class."""
    distances = np.sqrt(np.maximum(2 - 2 * cosines, 0))
    to_any, to_others = distances.min(axis=1), np.where(same_class, 2, distances).min(axis=1)
    return float(max(np.quantile(to_any, 0.98), np.median(to_any + to_others) / 2, 0.05))
