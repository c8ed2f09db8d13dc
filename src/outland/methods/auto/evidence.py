"""Weighs the evidence that an item belongs to no known class, and estimates how many do not."""

import numpy as np
from scipy.special import expit, logit

from outland.arrays import Array, blocks, class_means
from outland.geometry import Graph, peaks_of, top_mean
from outland.methods.auto.matching import Matches
from outland.model.layers import squared_distances

# Log odds of unknown: a constant, then a weight for each column of `signs`. One set serves all
# data, since each sign is measured against the task's own best matches. See docs/auto.md.
_BASE_ODDS = 2.7
_WEIGHTS = np.array([-3.0, -3.5, -2.3, 1.8, 1.5])

# With fewer target items a class, a new class has no cluster, and only the last sign can show it.
_SPARSE = 20
_SPARSE_WEIGHT = 6.0

_LEAN_WEIGHT = 12.0  # of the second look
# Noise shrinks every cosine, so the allowed lean is a share of how close known items usually lie.
_LEAN_ALLOWED, _CLOSE = 0.62, 0.7
_SURE_ODDS = -1.5  # only items below this vouch for others, or doubtful ones would for each other

_USUAL_SHARE = 0.35  # of unknown items; with fewer, a rejection needs more evidence
_LEAST_SHARE = 0.03  # so that a glaring outlier is rejected even if it is the only one


def unknown_odds(matches: Matches, source: Array, labels: Array, target: Array) -> Array:
    """Log odds for each target item. The vectors are the scaled ones, not the common space's."""
    own = np.eye(len(matches.present), dtype=bool)[matches.fit.argmax(axis=1)]
    trust = peaks_of(matches.likeness) ** 2
    trust /= trust.sum()
    surest = matches.cores @ trust
    means = class_means(source, labels, labels.max() + 1)[matches.present]
    shift = trust @ (matches.cores.T @ target - means)
    distance = _log_distance(source, labels, target - shift, own @ matches.present)
    signs = [
        _above_chance(matches.cluster, own),
        _above_chance(matches.prototype, own),
        matches.paired[own],
        matches.oddness - surest @ matches.oddness,
        distance - surest @ distance,
    ]
    weights = _WEIGHTS.copy()
    weights[-1] += _SPARSE_WEIGHT * max(np.log(_SPARSE * len(matches.present) / len(target)), 0)
    odds: Array = _BASE_ODDS + weights @ np.clip(signs, -3, 3)
    return odds


def _above_chance(similarities: Array, own: Array) -> Array:
    """0 for a match as good as the usual runner-up's, 1 for the best match of the item's class."""
    chance = np.median(np.where(own, -1, similarities).max(axis=1)) if own.shape[1] > 1 else 0
    ratios: Array = (similarities - chance) / np.maximum(peaks_of(similarities) - chance, 0.02)
    return ratios[own]


def _log_distance(source: Array, labels: Array, target: Array, classes: Array) -> Array:
    """From each item alone to the nearest source items of its class.

    It catches what the other signs miss: a new item that has no others like it.
    """
    squares = np.zeros(len(target))
    for label in np.unique(classes):
        distances = squared_distances(np, source[labels == label], target[classes == label])
        squares[classes == label] = -top_mean(-distances, 3)
    return np.log(squares + 1e-3)


def background_odds(background: Array, known: Array, points: Array, graph: Graph) -> Array:
    """Further log odds for items that resemble the background more than any known class."""
    lead = top_mean(background @ points.T, 3) - top_mean(known @ points.T, 3)
    return 50 * np.maximum(graph.smooth(lead), 0)


def second_look(points: Array, classes: Array, odds: Array) -> Array:
    """Further log odds, from the first verdicts: is an item nearer to rejected items than to the
    accepted ones of its class? Both are in the target, so the shift between domains drops out."""
    rejected, sure = odds > 0, odds < _SURE_ODDS
    closeness, lean = np.empty((2, len(points)))
    for rows in blocks(len(points), 512):
        cosines = points[rows] @ points.T
        np.fill_diagonal(cosines[:, rows], 0)
        fellows = sure & (classes == classes[rows, None])
        closeness[rows] = top_mean((cosines * fellows).T, 3)
        lean[rows] = top_mean((cosines * rejected).T, 3) - closeness[rows]
    # Against the usual lean of the class's known items, or of all known ones if it has few.
    known = expit(-odds)
    overall = np.average(lean, weights=known)
    usual = (np.bincount(classes, known * lean) + overall) / (np.bincount(classes, known) + 1)
    allowed = _LEAN_ALLOWED * min(np.average(closeness, weights=known), _CLOSE)
    further: Array = _LEAN_WEIGHT * (lean - usual[classes] - allowed)
    return further


def estimate_share(odds: Array) -> float:
    """The share of unknown items that explains the odds best, by expectation maximisation."""
    share = 0.5
    for _ in range(100):
        share = float(expit(odds + logit(share)).mean())
    # The odds are cautious: summed as they are, many small doubts about clear cases would add up.
    return float(expit(2 * (odds + logit(share))).mean())


def caution(share: float) -> float:
    """Added to the log odds. A share above a half earns no more: known classes would suffer."""
    return float(np.log(np.clip(share, _LEAST_SHARE, 0.5) / _USUAL_SHARE))
