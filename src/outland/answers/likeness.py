"""How far a fit's errors go together: the correlation between two items' errors."""

from dataclasses import dataclass

import numpy as np

from outland.arrays import Array
from outland.geometry import NeighbourGraph, evenly, unit


@dataclass(frozen=True)
class Likeness:
    points: Array
    width: float
    closest: Array

    @classmethod
    def of(cls, points: Array, closest: Array) -> "Likeness":
        smoothed = unit(NeighbourGraph.link(points, 0.8).smooth(points))
        probe = smoothed[evenly(len(points), 300)]
        return cls(smoothed, max(float(np.mean(1 - probe @ probe.T)) * 0.3, 1e-4), closest)

    def __call__(self, columns: Array) -> tuple[Array, Array]:
        """(n, columns) twice: for being new, and for being of a class."""
        near = np.exp((self.points @ self.points[columns].T - 1) / self.width)
        same = self.closest[:, None] == self.closest[columns]
        return 0.7 * near + np.float32(0.08) * same + 0.1, 0.85 * near
