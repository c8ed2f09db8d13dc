"""A common space, in which a class lies at about the same place in both domains."""

from dataclasses import dataclass

import numpy as np

from outland.arrays import Array, class_means
from outland.geometry import (
    TINY,
    NeighbourGraph,
    nearest_neighbours,
    on_sphere,
    peaks_of,
    principal_axes,
    typical_length,
    unit,
)
from outland.methods.auto.settings import AutoSettings
from outland.model.anchors import Sphere
from outland.model.layers import Affine
from outland.model.step import Step


@dataclass(frozen=True)
class Space:
    """Two chains of steps, one for each domain, that end in comparable unit vectors."""

    from_source: list[Step]
    from_target: list[Step]
    graph: NeighbourGraph  # of the target


def fit_space(source: Array, labels: Array, target: Array, settings: AutoSettings) -> Space:
    origin = target.mean(axis=0)
    source, target = source - origin, target - origin
    weight = _principal_axes(source - source.mean(axis=0), target, settings.dimensions)
    if settings.whiten:
        weight = weight @ _whitening(source @ weight, labels, target @ weight)
    source, target = source @ weight, target @ weight
    graph = NeighbourGraph.link(on_sphere(target), settings.smoothing)
    means = class_means(source, labels, labels.max() + 1)
    smoothed = graph.smooth(target)
    shift = _matched_shift(means, smoothed) if settings.align else 0 * means[0]
    centre = _centre(means + shift, smoothed)

    def to_sphere(vectors: Array, offset: Array) -> list[Step]:
        radius = typical_length(vectors + offset)
        return [Affine(weight / radius, (offset - origin @ weight) / radius), Sphere()]

    return Space(to_sphere(source, shift - centre), to_sphere(target, -centre), graph)


def _centre(means: Array, target: Array) -> Array:
    """Where directions are measured from: the target's mean, which is the origin here, unless the
    target is so narrow that it would lie all around it. Then it is nearer the classes' middle."""
    middle = means.mean(axis=0)
    distance, spread = middle @ middle, np.mean(np.sum(target**2, axis=1))
    centre: Array = middle * distance / max(distance + spread, TINY)
    return centre


def _second_moments(vectors: Array) -> Array:
    moments: Array = vectors.T @ vectors / len(vectors)
    return moments.astype(np.float64)


def _principal_axes(source: Array, target: Array, count: int) -> Array:
    if source.shape[1] > 4 * count:
        both = np.vstack([source * len(source) ** -0.5, target * len(target) ** -0.5])
        return principal_axes(both, count, 0 * both[0])[1]
    variances, axes = np.linalg.eigh(_second_moments(source) + _second_moments(target))
    rank = max(int(np.sum(variances > 1e-6 * variances[-1])), 1)
    return axes[:, -min(count, rank) :].astype(np.float32)


def _whitening(source: Array, labels: Array, target: Array) -> Array:
    """Shrinks the directions in which items vary within a class or, unlabelled, a neighbourhood."""
    local_means = target[nearest_neighbours(on_sphere(target), 6)].mean(axis=1)
    means = class_means(source, labels, labels.max() + 1)
    spread = _second_moments(source - means[labels]) + _second_moments(target - local_means)
    variances, axes = np.linalg.eigh(spread)
    variances = np.maximum(variances, TINY) / max(variances.mean(), TINY)
    # The fewer items there are for each dimension in use, the less the estimate is trusted.
    dimensions = variances.sum() ** 2 / np.sum(variances**2)
    ridge = 0.04 + 4 * dimensions / (len(source) + len(target))
    whitening: Array = axes / np.sqrt(variances + ridge)
    return whitening.astype(np.float32)


def _matched_shift(means: Array, target: Array) -> Array:
    """How far the classes have moved, judged by the target items that resemble them most.

    The domains' means also differ because of new and absent classes. So their difference is only
    one of two first guesses, and the other is no shift at all.
    """

    def similarities(shift: Array) -> Array:
        centre = _centre(means + shift, target)
        cosines: Array = unit(target - centre) @ unit(means + shift - centre).T
        return cosines

    guesses: list[Array] = [-means.mean(axis=0), 0 * means[0]]
    guess = max(guesses, key=lambda guess: similarities(guess).max(axis=1).mean())
    # Once only: repeated, the estimate feeds on itself until all classes sit on one cluster.
    cosines = similarities(guess)
    peaks = peaks_of(cosines)
    is_nearest = cosines == cosines.max(axis=1, keepdims=True)
    weights = is_nearest * np.maximum(cosines / peaks - 0.3, 0)
    sizes = weights.sum(axis=0)
    if np.count_nonzero(sizes) < 2:
        return guess  # a shift taken from one match would make any match perfect
    shifts = weights.T @ target / np.maximum(sizes, TINY)[:, None] - means
    shift: Array = np.average(shifts, axis=0, weights=(sizes > 0) * peaks)
    return shift
