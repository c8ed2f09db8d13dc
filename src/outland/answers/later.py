"""Carries the answers into the model, for items that come later."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from outland.anonymity import means_of_several
from outland.arrays import Array
from outland.geometry import cluster_sums, evenly, unit
from outland.model import Model
from outland.model.anchors import Amended, NearestAnchors
from outland.model.layers import Columns, Proportions
from outland.model.scores import Remoteness
from outland.model.step import Step

_ITEMS_PER_ANCHOR, _MOST_ANCHORS = 8, 400
_SHARPNESS = 48.0
_FULL_SAY = 0.25  # an anchor overrules the model where its items' scores moved by this much


def amended(
    model: Model, space: Sequence[Step], points: Array, before: Array, after: Array, fewest: int
) -> Model:
    """`before` and `after` hold each point's scores of the classes and of unknown, and sum to 1."""
    n_classes = after.shape[1] - 1
    labels = np.where(after[:, -1] > 0.5, n_classes, after[:, :-1].argmax(axis=1))
    size = max(_ITEMS_PER_ANCHOR, len(points) // _MOST_ANCHORS)
    means, _, clusters = means_of_several(points, labels, size, fewest)
    placing = np.eye(before.shape[1] - 1, n_classes, dtype=np.float32)
    moved = abs(after - np.column_stack([before[:, :-1] @ placing, before[:, -1]])).sum(axis=1) / 2
    sums = cluster_sums(np.column_stack([after, moved]), clusters, len(means))
    scores = sums / np.bincount(clusters)[:, None]
    values = scores * np.minimum(scores[:, -1:] / _FULL_SAY, 1)
    values[:, -1] = 0
    probe = evenly(len(points), 1000)
    distances = np.linalg.norm(points[probe] - unit(means)[clusters[probe]], axis=1)
    reach = max(1.3 * float(np.quantile(distances, 0.98)), 0.05)
    anchors = NearestAnchors(unit(means), values, _SHARPNESS, reach)
    step = Amended(tuple(model.classes), tuple(model.unknown), tuple(space), anchors, placing)
    return replace(
        model,
        classes=[step, Columns(0, n_classes), Proportions()],
        unknown=[step, Columns(n_classes, n_classes + 1)],
    )


def admitting(model: Model, scaled: Array, labels: Array, fewest: int) -> Model:
    """Remote items that now have a class are no longer remote, nor is anything near them."""
    if not len(labels):
        return model
    (guard,) = model.guard
    assert isinstance(guard, Remoteness)
    means, _, _ = means_of_several(scaled, labels, _ITEMS_PER_ANCHOR, fewest)
    return replace(model, guard=[replace(guard, points=np.vstack([guard.points, means]))])
