"""Answers that choose one of several labels.

Each label's log chance is corrected by a Gaussian process, and the likeliest correction is taken.
"""

import numpy as np
from scipy.special import softmax

from outland.arrays import Array

_VARIANCE = 9.0  # of a correction
_SHARED = 0.95  # the part of it that items at the same place share
_LEAST_CHANCE = 3e-5
_TURNS, _CURVATURE = 20, 0.3

_UNRELATED = 0.19  # the closeness of two items that have nothing in common
_USUAL, _LEAST_USUAL = 0.6, 0.45  # the closeness of two items of one name
_EDGE, _STEEPNESS = 0.55, 10.0


def corrected(chances: Array, nearness: Array, items: Array, labels: Array) -> Array:
    """`chances` (n, L), given the `labels` of some `items`, and the `nearness` of all to those."""
    if not len(items):
        return chances
    logs, wanted = np.log(chances + _LEAST_CHANCE), np.eye(chances.shape[1])[labels]
    among = _VARIANCE * _SHARED * nearness[items].astype(np.float64)
    np.fill_diagonal(among, _VARIANCE)
    # Newton's method with one curvature throughout, so that one inverse serves all labels.
    step, weights = np.linalg.inv(np.eye(len(items)) + _CURVATURE * among), 0 * wanted
    for _ in range(_TURNS):
        weights += step @ (wanted - softmax(logs[items] + among @ weights, axis=1) - weights)
    moves = nearness @ (_VARIANCE * _SHARED * weights).astype(np.float32)
    moved: Array = softmax(logs + moves, axis=1)
    return moved


def first_names(nearness: Array, items: Array, names: Array, n_names: int) -> Array:
    """(n, n_names + 1) chances of each name and of none, for a new item.

    No fit knows the names, and people give examples of a name rather than of its limits. So a name
    reaches the items that are about as close to its examples as these are to each other.
    """
    logits = np.zeros((len(nearness), n_names + 1), dtype=np.float32)
    for name in range(n_names):
        closeness, count = np.sqrt(nearness[:, names == name]), np.sum(names == name)
        among = closeness[items[names == name]].sum() - count
        usual = max((among + _USUAL) / (count * (count - 1) + 1), _LEAST_USUAL)
        reached = (closeness.sum(axis=1) / max(count, 1) - _UNRELATED) / (usual - _UNRELATED)
        logits[:, name] = _STEEPNESS * (reached - _EDGE)
    chances: Array = softmax(logits, axis=1)
    return chances
