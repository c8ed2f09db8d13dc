"""The rule for items that the fit did not see: they take their nearest anchors' scores."""

from dataclasses import replace

import numpy as np

from outland.anonymity import means_of_several
from outland.arrays import Array
from outland.geometry import cluster_sums, distinct_rows, unit
from outland.methods.auto.sample import Sample
from outland.methods.auto.space import Space
from outland.methods.auto.verdicts import Verdicts
from outland.methods.base import Task
from outland.methods.guard import fit_guard
from outland.model import Model
from outland.model.anchors import NearestAnchors
from outland.model.layers import Columns, Proportions
from outland.model.scores import Remoteness

_ITEMS_PER_ANCHOR = 8  # a mean is a steadier guide than one item, and there are fewer to search
_SHARPNESS = 48.0


def model_of(
    space: Space, guard: Remoteness, source: Verdicts, target: Verdicts | None, fewest: int
) -> Model:
    kept, reach = _condense(source, target, fewest)
    anchors = NearestAnchors(kept.points, kept.scores, _SHARPNESS, reach)
    n_classes = kept.scores.shape[1] - 1
    return Model(
        space.from_target,
        classes=[anchors, Columns(0, n_classes), Proportions()],
        unknown=[anchors, Columns(n_classes, n_classes + 1)],
        guard=[guard],
    )


def guard_for(sample: Sample, fewest: int) -> Remoteness:
    """Rejects what is very far from every class."""
    nothing, n_classes = sample.source[:0], len(sample.classes)
    task = Task(sample.source, sample.labels, nothing, sample.target, n_classes, fewest=fewest)
    (guard,) = fit_guard(task)
    assert isinstance(guard, Remoteness)
    return replace(guard, reach=1.5 * guard.reach)  # the anchors judge nearer items better


def _condense(source: Verdicts, target: Verdicts | None, fewest: int) -> tuple[Verdicts, float]:
    """The means of small clusters of one label each, and how far from them a known item can lie."""
    items = source if target is None else _as_sure_as(target, source) + target
    labels, is_target = items.labels, np.arange(len(items.points)) >= len(source.points)
    # The domains are kept apart, as they differ, unless a label is too rare in one of them.
    parts = 2 * labels + is_target
    for part in np.unique(parts):
        if len(distinct_rows(items.points[parts == part])[0]) < fewest:
            parts[labels == part // 2] = part
    means, _, clusters = means_of_several(items.points, parts, _ITEMS_PER_ANCHOR, fewest)
    scores = cluster_sums(items.scores, clusters, len(means)) / np.bincount(clusters)[:, None]
    anchors = Verdicts(unit(means), scores)

    # Later items are more like the target, if any of it was accepted.
    domain = is_target if np.any(is_target & ~items.rejected) else ~is_target
    accepted = domain & ~items.rejected
    points, own = items.points[accepted], clusters[accepted]
    cosines = points @ anchors.points.T
    # A later item will have had no part in its anchor, so leave each item out of its own.
    others = cluster_sums(items.points, clusters, len(means))[own] - points
    cosines[np.arange(len(points)), own] = np.sum(points * unit(others), axis=1)
    used = np.unique(clusters[domain])
    return anchors, _reach(cosines[:, used], labels[accepted, None] == anchors.labels[used])


def _as_sure_as(target: Verdicts, source: Verdicts) -> Verdicts:
    """A source item's label is certain, and that of a later item near it is not. It gets the mean
    scores of the target's items with that label, which another domain's anchor cannot better."""
    labels, n_labels = target.labels, target.scores.shape[1]
    sizes = np.bincount(labels, minlength=n_labels)
    means = cluster_sums(target.scores, labels, n_labels) / np.maximum(sizes, 1)[:, None]
    # A class that the target lacks is as doubtful as the others are on average.
    absent = source.scores.copy()
    absent[~source.rejected, -1] = target.scores[~target.rejected, -1].sum() / max(
        sizes[:-1].sum(), 1
    )
    scores = np.where(sizes[source.labels, None] > 0, means[source.labels], absent)
    return Verdicts(source.points, np.where(source.rejected[:, None], source.scores, scores))


def _reach(cosines: Array, same_class: Array) -> float:
    """Far enough for nearly all known items, and at least half way to another class."""
    distances = np.sqrt(np.maximum(2 - 2 * cosines, 0))
    to_any, to_others = distances.min(axis=1), np.where(same_class, 2, distances).min(axis=1)
    return float(max(np.quantile(to_any, 0.98), np.median(to_any + to_others) / 2, 0.05))
