"""How far a fit's errors go together: the correlation between the errors at two items."""

from dataclasses import dataclass

import numpy as np

from outland.arrays import Array
from outland.geometry import NeighbourGraph, evenly, unit

_WIDTH = 0.3  # of the mean gap between two items, at which the correlation has fallen to 1 / e
# The parts of an error that are shared with near items, with a class and with all items.
_NEAR, _OF_A_CLASS, _OF_ALL = 0.83, 0.1, 0.05


@dataclass(frozen=True)
class Likeness:
    """Each table is (all items, the given `items`)."""

    points: Array  # drawn together along the neighbour graph, so that a cluster acts as one
    width: float
    classes: Array  # roots of the class probabilities, which makes them unit vectors

    @classmethod
    def of(cls, points: Array, probabilities: Array) -> "Likeness":
        smoothed = unit(NeighbourGraph.link(points, smoothing=0.8).smooth(points))
        probe = smoothed[evenly(len(points), 300)]
        width = max(_WIDTH * float(np.mean(1 - probe @ probe.T)), 1e-3)
        return cls(smoothed, width, unit(np.sqrt(probabilities, dtype=np.float32)))

    def in_novelty(self, items: Array) -> Array:
        """Of the errors in whether an item is new."""
        same_class = self.classes @ self.classes[items].T
        links: Array = _NEAR * self._nearness(items) + _OF_A_CLASS * same_class + _OF_ALL
        return links

    def in_class(self, items: Array) -> Array:
        """Of the errors in whether an item is of some one class."""
        return 0.95 * self._nearness(items)

    def _nearness(self, items: Array) -> Array:
        gaps = (1 - self.points @ self.points[items].T) / self.width
        nearness: Array = np.exp(-np.clip(gaps, 0, 15))  # denormal numbers would slow the products
        return nearness
