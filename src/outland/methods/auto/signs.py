"""Measures how each target item stands to its likeliest classes. Nothing here decides.

Every sign is a ratio, a cosine or a share, so it means the same on any kind of data.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import squareform
from scipy.special import softmax

from outland.arrays import Array
from outland.geometry import (
    TINY,
    NeighbourGraph,
    cluster_sums,
    evenly,
    peaks_of,
    typical_length,
    unit,
)
from outland.methods.auto.ridge import View, view_of
from outland.methods.auto.space import Space
from outland.model import transform
from outland.model.anchors import Sphere
from outland.model.layers import squared_distances

_CANDIDATES = 3
_CORE = 0.7  # a class's core is its target items above this share of its peak score
_CUTS = 8
_PAIRED = 0.2


@dataclass(frozen=True)
class Signs:
    values: dict[str, Array]  # each (N, candidates)
    candidates: Array  # (N, candidates) classes, the likeliest first
    cores: Array  # (N, K) weights of each class's surest items; a column sums to 1
    walk: sparse.csr_array  # (N, N) a step to an item's neighbours
    clusters: Array  # (N,)
    recalls: Array  # (K,) of the source's classes, each item left out in turn


def measure(source: Array, labels: Array, target: Array, space: Space) -> Signs:
    """The source is sorted by its labels. Both hold scaled vectors."""
    graph, sizes = space.graph, np.bincount(labels)
    known, points = transform(space.from_source, source), transform(space.from_target, target)
    views = {
        "plain": view_of(*_plain_view(source, labels, target)),
        "common": view_of(known, labels, points),
    }
    means = unit(cluster_sums(known, labels, len(sizes)))
    neighbourhoods = unit(points + graph.smooth(points))
    of_clusters, clusters = _of_clusters(neighbourhoods, means)
    blend = np.mean([view.target.scores for view in views.values()], axis=0)
    blend = (blend + graph.smooth(blend)) / 2
    peaks = peaks_of(blend)
    # A class that has moved far would otherwise lose its items to the others.
    blend = blend / np.sqrt(peaks) + _PAIRED * of_clusters["paired"]
    candidates = np.argsort(-blend, axis=1, kind="stable")[:, :_CANDIDATES]
    is_first = np.eye(len(sizes), dtype=np.float32)[candidates[:, 0]]
    levels = blend / peaks_of(blend)
    cores = is_first * np.maximum(levels - _CORE, 0) + 1e-6 * softmax(10 * levels, axis=0)
    cores = (cores / cores.sum(axis=0)).astype(np.float32)
    surest = cores @ (peaks**2 / np.sum(peaks**2))

    values: dict[str, Array] = {}

    def keep(signs: dict[str, Array], prefix: str = "") -> None:
        """Only the candidates' columns: with many classes, whole tables would fill the memory."""
        for name, table in signs.items():
            whole = np.broadcast_to(table, blend.shape)
            values[prefix + name] = np.take_along_axis(whole, candidates, axis=1)

    of_classes: dict[str, Array] = {
        "blend": blend,
        "level": levels,
        "lead": blend - np.take_along_axis(blend, candidates[:, :2], 1).mean(1, keepdims=True),
        "agreement": graph.steps @ is_first,
        "peak": peaks,
        "peak among classes": peaks / np.average(peaks, weights=peaks**2),
        "labelled": np.log(np.minimum(sizes, 100)),
        "claim": np.log(is_first.mean(axis=0) * len(sizes) + 0.05),
        "company": np.log(np.clip([len(target) / len(sizes)], 1, 100)),
        "few classes": np.array([1 / len(sizes)]),
    }
    keep(of_classes)
    for name, view in views.items():
        keep(_of_view(view, labels, graph, cores), f"{name} ")
    left_out = views["plain"].source.scores + views["common"].source.scores
    recalls = np.bincount(labels, np.argmax(left_out, axis=1) == labels) / sizes
    keep({"recall": recalls, "mean recall": recalls.mean(keepdims=True), **of_clusters})
    keep(_of_cores(neighbourhoods, means, graph, cores))
    keep(_of_distances(source, labels, target, graph, cores, surest))
    keep(_of_surroundings(known, points, graph, views["common"], surest))
    return Signs(values, candidates, cores, graph.steps, clusters, recalls)


def _plain_view(source: Array, labels: Array, target: Array) -> tuple[Array, Array, Array]:
    """The vectors as they are, for where the common space does more harm than good."""
    centre = source.mean(axis=0)
    radius = typical_length(source - centre)
    return Sphere()((source - centre) / radius), labels, Sphere()((target - centre) / radius)


def _usual(values: Array, labels: Array) -> Array:
    """Each class's mean. A class of a few items leans on the others'."""
    usual: Array = (np.bincount(labels, values) + 3 * values.mean()) / (np.bincount(labels) + 3)
    return usual.astype(np.float32)


def _deviation(values: Array, labels: Array) -> Array:
    deviations: Array = np.sqrt(_usual((values - _usual(values, labels)[labels]) ** 2, labels))
    return deviations + 0.01


def _of_view(view: View, labels: Array, graph: NeighbourGraph, cores: Array) -> dict[str, Array]:
    scores, gaps = view.target.scores, view.target.gaps
    is_own = np.eye(cores.shape[1], dtype=bool)[labels]
    own = _usual(view.source.gaps[is_own], labels)
    # What a new class would show: the source's own, if each were hidden in turn.
    hidden = _usual(np.where(is_own, 1, view.source.gaps).min(axis=1), labels)
    beyond = gaps - np.sum(cores * gaps, axis=0)
    demand = graph.smooth(view.demand)
    return {
        "score": scores,
        "smoothed score": graph.smooth(scores),
        "score in the source": _usual(view.source.scores[is_own], labels),
        "gap": gaps - own,
        "gap beyond a hidden class's": np.arcsinh((gaps - hidden) / np.maximum(hidden - own, 0.1)),
        "gap beyond the core's": beyond,
        "gap in deviations": np.arcsinh(beyond / _deviation(view.source.gaps[is_own], labels)),
        "score in deviations": np.arcsinh(
            (scores - np.sum(cores * scores, axis=0))
            / _deviation(view.source.scores[is_own], labels)
        ),
        "gap beyond the nearest": gaps - gaps.min(axis=1, keepdims=True),
        "demand": np.log(demand * demand.shape[0] / demand.shape[1] + 0.01),
        "demand beside the core's": np.log(demand / np.sum(cores * demand + TINY, axis=0) + 0.01),
    }


def _of_cores(points: Array, means: Array, graph: NeighbourGraph, cores: Array) -> dict[str, Array]:
    """Within the target the shift between the domains drops out."""
    prototypes = unit(cores.T @ points)
    cosines = points @ prototypes.T
    gaps = np.log(np.maximum(1 - cosines, 0) + 0.01)
    apart = np.where(np.eye(len(means), dtype=bool), 2, 1 - prototypes @ prototypes.T).min(axis=1)
    signs = {
        "gap beyond the next core's": gaps - np.log(np.maximum(apart, 0) + 0.01),
        "gap beyond the usual next core's": gaps - np.log(abs(np.median(apart)) + 0.01),
        "cosine": points @ means.T,
        "core's cosine": np.sum(prototypes * means, axis=1),
        "cosine to the core": cosines,
        "gap to the core": gaps - np.sum(cores * gaps, axis=0),
    }
    for name, damping in ("reach", 0.8), ("far reach", 0.97):
        reach = NeighbourGraph(graph.steps, damping).smooth(
            cores / cores.max(axis=0), turns=4 / (1 - damping)
        )
        signs[name] = np.log(reach / np.sum(cores * reach, axis=0) + 1e-3)
    return signs


def _of_clusters(points: Array, means: Array) -> tuple[dict[str, Array], Array]:
    """Nobody knows how many classes the target holds, so average from coarse to fine clusters,
    each time paired with the classes one to one."""
    n_items, n_classes = len(points), len(means)
    cuts: list[Array] = [np.zeros(n_items, dtype=np.int64)]
    if n_items > 1:
        distances = np.sqrt(np.maximum(2 - 2 * squareform(points @ points.T, checks=False), 0))
        tree = linkage(distances, "ward")
        finest = max(3 * n_classes + 4, np.sqrt(n_items))
        counts = np.geomspace(n_classes, finest, _CUTS).round()
        cuts = [fcluster(tree, count, "maxclust").astype(np.int64) - 1 for count in counts]
    likeness, paired = np.zeros((2, n_items, n_classes), dtype=np.float32)
    for clusters in cuts:
        cosines = unit(cluster_sums(points, clusters, clusters.max() + 1)) @ means.T
        pairs = np.zeros(cosines.shape)
        pairs[linear_sum_assignment(cosines, maximize=True)] = 1
        likeness += cosines[clusters] / len(cuts)
        paired += pairs[clusters] / len(cuts)
    signs: dict[str, Array] = {
        "cluster": likeness / peaks_of(likeness),
        "paired": paired,
        "taken": paired.sum(axis=1, keepdims=True),
    }
    return signs, cuts[len(cuts) // 2]


def _of_distances(
    source: Array, labels: Array, target: Array, graph: NeighbourGraph, cores: Array, surest: Array
) -> dict[str, Array]:
    """Logs of squared distances between scaled vectors, which directions alone do not show."""
    sizes = np.bincount(labels)
    means = cluster_sums(source, labels, len(sizes)) / sizes[:, None].astype(np.float32)
    between = squared_distances(np, means, means) + TINY
    apart = np.sort(between, axis=1)[:, min(1, len(sizes) - 1)]
    floor = 1e-3 * between.mean()
    offsets = source - means[labels]
    squares = np.sum(offsets**2, axis=1) * (sizes / (sizes - 0.99))[labels]
    spread = _usual(squares, labels) + floor
    places = (cores.T @ target).astype(np.float32)
    shift = (surest @ cores / np.sum(surest @ cores) @ (places - means)).astype(np.float32)

    def distance(points: Array) -> Array:
        ratios: Array = np.log((squared_distances(np, target, points) + floor) / spread)
        return ratios

    def moved(moves: Array) -> Array:
        ratios: Array = np.log(np.sum(moves**2, axis=-1) / (apart + floor) + 0.01)
        return ratios

    company = graph.smooth(graph.others @ target, turns=3)
    residuals = offsets[evenly(len(source), 300)]

    def departure(points: Array) -> Array:
        """How far an item lies out in the direction that its neighbours do, in deviations of the
        source's classes along that direction. Noise in all the other directions drops out."""
        along = np.sum(target * company, axis=1)[:, None] - (target + company) @ points.T
        along += np.sum(points**2, axis=1)
        variance = squared_distances(np, company @ residuals.T, points @ residuals.T)
        least = 1e-2 * spread.mean() / target.shape[1] * squared_distances(np, company, points)
        ratios: Array = np.arcsinh(along / np.sqrt(variance / len(residuals) + least + floor**2))
        return ratios

    shifted, away = distance(means + shift), departure(means + shift)
    return {
        "departure": departure(means),
        "shifted departure": away,
        "departure beyond the surest": away - surest @ away.min(axis=1),
        "departure from the core": departure(places),
        "distance": distance(means),
        "shifted distance": shifted,
        "distance beyond the surest": shifted - surest @ shifted.min(axis=1),
        "distance to the core": distance(places),
        "separation": np.log((apart + floor) / spread),
        "class moved": moved(places - means),
        "class moved on its own": moved(places - means - shift),
    }


def _of_surroundings(
    known: Array, points: Array, graph: NeighbourGraph, view: View, surest: Array
) -> dict[str, Array]:
    """Of the item, whatever its class."""
    variances, axes = np.linalg.eigh(known.T @ known / len(known))
    # How much of it lies along directions that the source hardly uses.
    oddness = np.log((points @ axes) ** 2 @ (1 / (variances + variances.mean())) + 1e-6)
    loneliness = np.log(
        np.maximum(1 - np.sum(points * unit(graph.others @ points), axis=1), 0) + 1e-3
    )
    novelty = view.target.gaps.min(axis=1) - loneliness
    signs = {"oddness": oddness, "loneliness": loneliness, "novelty": novelty}
    return {name: (sign - surest @ sign)[:, None] for name, sign in signs.items()}
