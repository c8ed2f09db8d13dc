"""Splits a class or a group into parts, so that each can be given a name."""

import numpy as np

from outland.arrays import Array, sample_rows
from outland.geometry import clusters_of
from outland.report.selection import Group
from outland.report.strips import Strips, target_features

_SAMPLE = 2000


def split(strips: Strips, rows: Array, count: int) -> list[Group]:
    """Largest first. Their sizes are those in a sample, if the rows are many."""
    rows = np.sort(rows[strips.outcome.numbers[rows] >= 0])
    rows = rows[sample_rows(len(rows), _SAMPLE)]
    if not len(rows):
        return []
    clusters = clusters_of(target_features(strips.run, rows), min(count, len(rows)))
    by_size = np.argsort(-np.bincount(clusters), kind="stable")
    return [
        Group.of(strips.run, strips.outcome, number, rows[clusters == cluster])
        for number, cluster in enumerate(by_size, 1)
    ]
