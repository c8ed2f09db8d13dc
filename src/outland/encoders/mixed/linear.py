"""Linear layers as NumPy arrays: read from a checkpoint, and merged with their neighbours."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import safe_open

from outland.arrays import Array


class Linear(NamedTuple):
    weight: Array  # (outputs, inputs); of a layer norm, its scale
    bias: Array

    def scaled(self, factors: Array) -> Linear:
        """With each output multiplied by its factor."""
        return Linear(self.weight * factors[:, None], self.bias * factors)

    def after(self, norm: Linear) -> Linear:
        """With the scale and shift of the layer norm before it taken in."""
        weight = self.weight * norm.weight
        # Normalised values sum to 0, so a row's mean does nothing but use up its range.
        weight -= weight.mean(axis=1, keepdims=True)
        return Linear(weight, self.bias + self.weight @ norm.bias)

    def reading_rotated(self) -> Linear:
        return Linear(rotated(self.weight), self.bias)

    def writing_rotated(self) -> Linear:
        return Linear(rotated(self.weight.T).T, rotated(self.bias))


class Checkpoint:
    def __init__(self, folder: Path, prefix: str = "") -> None:
        self._file, self._prefix = safe_open(folder / "model.safetensors", "numpy"), prefix

    def __getitem__(self, name: str) -> Array:
        tensor: Array = self._file.get_tensor(self._prefix + name)
        return tensor

    def layer(self, *names: str) -> Linear:
        """Several layers that read the same input become one."""
        return Linear(
            *(np.concatenate([self[f"{n}.{part}"] for n in names]) for part in Linear._fields)
        )


def rotated(rows: Array) -> Array:
    """Spreads a few large channels over all, and commutes with a plain layer norm."""
    turned: Array = rows @ _rotation(rows.shape[-1])
    return turned


@cache
def _rotation(width: int) -> Array:
    """Flips half of the cosine waves, but never the constant one. It is its own inverse."""
    places = np.arange(width)
    waves = np.cos(np.pi / width * places[:, None] * (places + 0.5))
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    # This generator's numbers never change, so every machine builds the same network.
    signs = np.append(1, np.random.RandomState(0).choice([-1, 1], width)[1:])
    rotation: Array = (waves.T * signs @ waves).astype(np.float32)
    return rotation
