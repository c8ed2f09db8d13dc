"""Points of the common space, each with what is believed about it."""

from dataclasses import dataclass

import numpy as np

from outland.arrays import Array


@dataclass(frozen=True)
class Verdicts:
    points: Array  # (N, D) unit vectors
    scores: Array  # (N, K + 1): the class probabilities, then the unknown score

    @classmethod
    def given(cls, points: Array, labels: Array, n_classes: int) -> Verdicts:
        """From labels, in which `n_classes` stands for unknown."""
        scores = np.eye(n_classes + 1)[labels]
        scores[labels == n_classes, :-1] = 1 / n_classes
        return cls(points, scores)

    @property
    def rejected(self) -> Array:
        return np.asarray(self.scores[:, -1] > 0.5)

    @property
    def labels(self) -> Array:
        labels: Array = self.scores[:, :-1].argmax(axis=1)
        labels[self.rejected] = self.scores.shape[1] - 1
        return labels

    def __add__(self, other: Verdicts) -> Verdicts:
        return Verdicts(
            np.vstack([self.points, other.points]), np.vstack([self.scores, other.scores])
        )
