"""What a model keeps of its classes, so that it can be adapted without any of their items."""

from collections.abc import Sequence
from dataclasses import dataclass

from outland.arrays import Array
from outland.model.step import Step


@dataclass(frozen=True)
class Sketch:
    labels: Array

    @classmethod
    def of(cls, vectors: Array, labels: Array, scaling: Sequence[Step], fewest: int) -> "Sketch":
        return cls(labels)

    def draw(self) -> tuple[Array, Array]:
        return self.labels, self.labels
