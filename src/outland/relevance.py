"""How much a column, or a block of them, says about which class or cluster an item is in."""

import numpy as np
from scipy.special import fdtrc

from outland.arrays import Array, blocks
from outland.geometry import cluster_sums, clusters_of, ordered_sample
from outland.model.layers import squared_distances

ROWS = 2000  # that a test looks at
_FALSE_DISCOVERIES = 0.01
_NEIGHBOURS = 5


def judge_columns(values: Array, labels: Array) -> tuple[Array, Array]:
    """For each column, a p-value, and the share of its variance that the labels explain.

    It goes by ranks, so units and outliers do not matter, and it finds labels that differ in
    their middle as well as labels that differ in their spread.
    """
    chances, shares = np.ones(values.shape[1]), np.zeros(values.shape[1])
    for columns in blocks(values.shape[1], 1024):
        ranks = _centred_ranks(values[:, columns])
        middle, spread = judge_means(ranks, labels), judge_means(np.abs(ranks), labels)
        chances[columns] = np.minimum(np.minimum(1.25 * middle[0], 5 * spread[0]), 1)
        shares[columns] = np.maximum(middle[1], spread[1])
    return chances, shares


def judge_means(values: Array, labels: Array) -> tuple[Array, Array]:
    """The same by an analysis of variance. `values` may be sparse."""
    sizes = np.bincount(labels)
    n_between, n_within = np.count_nonzero(sizes) - 1, len(labels) - np.count_nonzero(sizes)
    if not n_between or not n_within:
        return np.ones(values.shape[1]), np.zeros(values.shape[1])
    values = values.astype(np.float64)
    sums = cluster_sums(values, labels, len(sizes))
    mean_part = sums.sum(axis=0) ** 2 / len(labels)
    between = (1 / np.maximum(sizes, 1)) @ (sums * sums) - mean_part
    squares = (values * values).sum(axis=0)
    total = squares - mean_part
    share = np.where(total > 1e-9 * squares, between / np.maximum(total, 1e-300), 0).clip(0, 1)
    ratio = share / n_between / np.maximum((1 - share) / n_within, 1e-12)
    return fdtrc(n_between, n_within, ratio), 1 - (1 - share) * (len(labels) - 1) / n_within


def discoveries(chances: Array) -> Array:
    """Benjamini and Hochberg's rule: the more columns tell something, the less proof each needs."""
    ordered = np.sort(chances)
    passed = ordered[ordered <= _FALSE_DISCOVERIES * np.arange(1, len(chances) + 1) / len(chances)]
    return chances <= (passed[-1] if len(passed) else -1)


def judge_by_clusters(values: Array, telling: Array, n_classes: int) -> tuple[Array, Array]:
    """`judge_columns` on the clusters that the `telling` features form among the same rows.

    A column that tells no source class from another may still mark a new one. Noise cannot.
    """
    rows = ordered_sample(telling, ROWS)
    count = min(2 * n_classes + 4, len(rows) // 10)
    if count < 2:
        return np.ones(values.shape[1]), np.zeros(values.shape[1])
    return judge_columns(values[rows], clusters_of(telling[rows], count))


def merit(vectors: Array, labels: Array) -> float:
    """How often neighbours share their class, from 0 for chance or near it to 1 for always."""
    if len(labels) < 2:
        return 0.0
    distances = squared_distances(np, vectors.astype(np.float64), vectors.astype(np.float64))
    np.fill_diagonal(distances, np.inf)
    count = min(_NEIGHBOURS, max(1, len(labels) // (labels.max() + 1) - 1))
    reach = np.partition(distances, count - 1, axis=1)[:, [count - 1]]
    is_near = distances <= reach + 1e-9  # with all that tie, as a category's rows do
    agreement = (is_near & (labels[:, None] == labels)).sum(axis=1) / is_near.sum(axis=1)
    return above_chance(agreement, labels, count)


def above_chance(agreement: Array, labels: Array, comparisons: int) -> float:
    """`agreement` holds, for each item, the share of about `comparisons` others of its class."""
    sizes = np.bincount(labels)
    chance = float(sizes @ (sizes - 1)) / (len(labels) * (len(labels) - 1))
    if chance == 1:
        return 0.0
    error = np.sqrt(2 * chance * (1 - chance) / (len(labels) * comparisons))
    gain = float(agreement.mean()) - chance
    return gain / (1 - chance) if gain > 3 * error else 0.0


def _centred_ranks(values: Array) -> Array:
    """Equal values get their mean rank."""
    columns = np.ascontiguousarray(values.T)
    order = np.argsort(columns, axis=1)
    ordered, places = np.take_along_axis(columns, order, axis=1), np.arange(len(values))
    is_edge = np.pad(ordered[:, 1:] != ordered[:, :-1], ((0, 0), (1, 1)), constant_values=True)
    first = np.maximum.accumulate(is_edge[:, :-1] * places, axis=1)
    from_end = np.maximum.accumulate(is_edge[:, :0:-1] * places, axis=1)[:, ::-1]
    ranks = np.empty(columns.shape, dtype=np.float32)
    np.put_along_axis(ranks, order, first - from_end, axis=1)
    return ranks.T
