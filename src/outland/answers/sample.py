"""The items that answers are reasoned about, their space, and which of them stands for each row."""

from collections.abc import Sequence

import numpy as np

from outland.arrays import Array, blocks, sample_rows
from outland.data.items import take_rows
from outland.geometry import evenly, principal_axes, typical_length
from outland.model import Model, transform
from outland.model.anchors import Sphere
from outland.model.layers import Affine, Rescale
from outland.model.step import Step

_ITEMS, _INCLUDED, _WIDEST = 6000, 2000, 256
_LANDMARKS = 256  # of one label, among which the other rows find their nearest


def draw_rows(n_rows: int, include: Array) -> Array:
    include = np.unique(include).astype(np.int64)
    return np.union1d(sample_rows(n_rows, _ITEMS), include[sample_rows(len(include), _INCLUDED)])


def space_of(features: Array) -> tuple[Step, ...]:
    """Steps from a model's features to unit vectors of bounded width."""
    is_unit = np.allclose(np.sum(features**2, axis=1), 1, atol=1e-3)
    if is_unit and features.shape[1] <= _WIDEST + 1:
        return ()
    centre = features.mean(axis=0)
    if features.shape[1] <= _WIDEST:
        return Rescale(centre, np.full(len(centre), typical_length(features - centre))), Sphere()
    axes = principal_axes(features, _WIDEST, centre)[1]
    axes /= typical_length(features @ axes - centre @ axes)
    return Affine(axes, -centre @ axes), Sphere()


def nearest_items(
    model: Model,
    space: Sequence[Step],
    target: Array,
    labels: Array,
    others: Array,
    rows: Array,
    points: Array,
) -> Array:
    """For each of the `others`, a sampled item near it, with the same label if there is one."""
    steps, found = [*model.scaling, *model.trunk, *space], np.zeros(len(others), dtype=np.int32)
    landmarks = {}
    for label in np.unique(labels[others]):
        alike = np.flatnonzero(labels[rows] == label)
        alike = alike if len(alike) else np.arange(len(rows))
        landmarks[label] = alike[evenly(len(alike), _LANDMARKS)]
    for part in blocks(len(others), 16384):
        block, given = transform(steps, take_rows(target, others[part])), labels[others[part]]
        for label in np.unique(given):
            cosines = block[given == label] @ points[landmarks[label]].T
            found[part][given == label] = landmarks[label][cosines.argmax(axis=1)]
    return found
