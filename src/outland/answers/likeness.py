"""How far a fit's errors go together: the correlation between the errors at two items."""

from dataclasses import dataclass

import numpy as np

from outland.arrays import Array
from outland.geometry import NeighbourGraph, evenly, unit

_WIDTH = 0.3  # of the mean gap between two items, at which the nearness has fallen to 1 / e
# The parts of an error that are shared with near items, with a class and with all items.
_NEAR, _OF_A_CLASS, _OF_ALL = 0.85, 0.09, 0.04


@dataclass(frozen=True)
class Likeness:
    """Each table is (all items, the given `items`)."""

    points: Array  # drawn together along the neighbour graph, so that a cluster acts as one
    width: float
    classes: Array  # roots of the class probabilities, which makes them unit vectors

    @classmethod
    def of(cls, points: Array, probabilities: Array) -> Likeness:
        smoothed = unit(NeighbourGraph.link(points, smoothing=0.8).smooth(points))
        probe = smoothed[evenly(len(points), 300)]
        width = max(_WIDTH * float(np.mean(1 - probe @ probe.T)), 1e-3)
        return cls(smoothed, width, unit(np.sqrt(probabilities, dtype=np.float32)))

    def nearness(self, items: Array) -> Array:
        """1 at the same place, and nearly 0 between unrelated items."""
        table: Array = self.points @ (self.points[items].T / self.width)
        table -= 1 / self.width
        np.clip(table, -15, 0, out=table)  # denormal numbers would slow the products
        return np.exp(table, out=table)

    def in_novelty(self, items: Array, nearness: Array) -> Array:
        """Of the errors in whether an item is new."""
        links: Array = self.classes @ (_OF_A_CLASS * self.classes[items].T)
        links += _NEAR * nearness + _OF_ALL
        return links
