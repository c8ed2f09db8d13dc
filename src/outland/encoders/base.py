"""What every encoder does: items in, one row of numbers per readable item out."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from outland.arrays import Array
from outland.blocks import Block
from outland.data.items import Data, Vectors
from outland.errors import InputError


@dataclass(frozen=True)
class Compute:
    """How to run encoders and training on this machine. No saved model depends on it."""

    device: str = "auto"
    cache: bool = True


@dataclass(frozen=True)
class Encoded:
    values: Array  # the readable items only, in order
    skipped: dict[int, str] = field(default_factory=dict)  # row to reason

    def __len__(self) -> int:
        return int(self.values.shape[0])

    @property
    def rows(self) -> Array:
        """The row of each value among all items."""
        return np.delete(np.arange(len(self) + len(self.skipped)), list(self.skipped))


@dataclass(frozen=True)
class Encoder(ABC):
    """Its fields are JSON values, other encoders, or bytes, and are saved with the model."""

    # Items that `predict` and `embed` hold at once.
    chunk_size: ClassVar[int] = 16_384

    @abstractmethod
    def encode(self, data: Data, compute: Compute) -> Encoded: ...

    @abstractmethod
    def blocks(self) -> list[Block]:
        """What the columns of its vectors are, in their order."""


def expect[D](kind: type[D], data: Data) -> D:
    if not isinstance(data, kind):
        wanted = getattr(kind, "kind", kind.__name__)
        raise InputError(f"The model reads {wanted}, but was given {data.kind}; give it {wanted}.")
    return data


@dataclass(frozen=True)
class VectorInput(Encoder):
    width: int

    def blocks(self) -> list[Block]:
        return [Block("numbers", self.width)]

    def encode(self, data: Data, compute: Compute) -> Encoded:
        values = expect(Vectors, data).values
        if values.shape[1] != self.width:
            raise InputError(
                f"The source's vectors have {self.width} features but these have "
                f"{values.shape[1]}; make both with the same encoder."
            )
        return Encoded(values)


@dataclass(frozen=True)
class ObsmInput(VectorInput):
    obsm: str  # where an AnnData holds these vectors
