"""Which classes occur in the target, and how well each item resembles each of them."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import expit, logit, softmax

from outland.arrays import Array
from outland.geometry import Graph, group_sums, k_means, peaks_of, top_mean, unit
from outland.methods.auto.settings import AutoSettings

_CORE = 0.6  # a class's core is the target items above this share of its peak similarity


@dataclass(frozen=True)
class Matches:
    """The tables have a row for each target item and a column for each class that is present."""

    present: Array  # those classes
    likeness: Array  # of the item's neighbourhood to the class in the source
    cluster: Array  # of the item's cluster to the class in the source
    prototype: Array  # of the item and its neighbourhood to the class's core in the target
    paired: Array  # how often the item's cluster is the class's partner, one to one
    cores: Array  # weights of the class's surest items; each column sums to 1
    fit: Array  # the three similarities as one score, whose largest names the item's class
    oddness: Array  # per item: how little its neighbourhood resembles anything in the source


def match(
    source: Array, labels: Array, target: Array, graph: Graph, settings: AutoSettings
) -> Matches:
    smoothed = graph.smooth(target)
    neighbourhoods = unit(smoothed)
    means = unit(group_sums(source, labels, labels.max() + 1))
    present = np.arange(len(means))
    if settings.find_absent:
        present = _present_classes(peaks_of(neighbourhoods @ means.T))
    means = means[present]
    to_items = np.stack([top_mean(source[labels == k] @ target.T, 3) for k in present], axis=1)
    likeness = (neighbourhoods @ means.T + graph.smooth(to_items)) / 2
    cores = _cores(likeness)
    points = unit(smoothed + target)
    prototype = points @ unit(cores.T @ target).T
    cluster, paired = _match_clusters(target, points, means, settings.clusterings)
    fit = (2 * _levelled(likeness) + _levelled(cluster) + _levelled(prototype)) / 4
    oddness = _oddness(source, neighbourhoods)
    return Matches(present, likeness, cluster, prototype, paired, cores, fit, oddness)


def _levelled(similarities: Array) -> Array:
    """Classes that moved further between the domains would otherwise lose their items."""
    levelled: Array = similarities / peaks_of(similarities) ** 0.75
    return levelled


def _present_classes(peaks: Array) -> Array:
    """A class whose best match is under half as good as usual is suspect.

    One weak class among strong ones has probably just changed a lot, while many weak ones are
    probably missing. So the other classes' verdicts give each class its prior odds.
    """
    usual = max(np.average(peaks, weights=peaks**2), 0.3)
    evidence = 16 * (0.5 - peaks / usual)
    absent = expit(evidence - 2)
    for _ in range(10):
        absent = expit(evidence + logit((absent.sum() - absent + 0.02) / (len(peaks) + 1)))
    return np.flatnonzero((absent < 0.5) | (peaks == peaks.max()))


def _cores(likeness: Array) -> Array:
    levelled = _levelled(likeness)
    is_nearest = levelled == levelled.max(axis=1, keepdims=True)
    cores = is_nearest * np.maximum(likeness / peaks_of(likeness) - _CORE, 0)
    cores += 1e-6 * softmax(10 * likeness, axis=0)  # for a class that is nobody's nearest
    weights: Array = cores / cores.sum(axis=0)
    return weights


def _match_clusters(target: Array, points: Array, means: Array, runs: int) -> tuple[Array, Array]:
    """Nobody knows how many classes the target holds, so average from coarse to fine clusters."""
    random = np.random.default_rng(0)  # the rows come in a fixed order, so the answer is fixed too
    n_items, n_classes = len(target), len(means)
    finest = max(3 * n_classes + 4, 1.5 * np.sqrt(n_items))
    similarity, paired = np.zeros((2, n_items, n_classes))
    for count in np.geomspace(1.3 * n_classes + 1, finest, runs):
        clusters = k_means(points, min(int(count), n_items), random)
        cosines = unit(group_sums(target, clusters, clusters.max() + 1)) @ means.T
        pairs = np.zeros(cosines.shape)
        pairs[linear_sum_assignment(cosines, maximize=True)] = 1
        similarity += cosines[clusters]
        paired += pairs[clusters]
    return similarity / runs, paired / runs


def _oddness(source: Array, points: Array) -> Array:
    """The log of how much of each point lies along directions that the source hardly uses."""
    variances, axes = np.linalg.eigh(source.T @ source / len(source))
    oddness: Array = np.log((points @ axes) ** 2 @ (1 / (variances + variances.mean())) + 1e-6)
    return oddness
