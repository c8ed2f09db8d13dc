"""The unit that a fitted model is made of."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import takewhile
from typing import Any

import numpy as np

from outland.arrays import is_sparse

# A NumPy array when predicting, a symbolic ndonnx array when exporting.
type Values = Any
# The array API namespace that belongs to those values.
type Namespace = Any


@dataclass(frozen=True, eq=False)
class Step(ABC):
    """A function of each row alone, whose fields are arrays, plain numbers and other steps.

    `apply` keeps to the array API standard, so the same lines run in NumPy and trace to ONNX.
    """

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, np.generic):
                object.__setattr__(self, field.name, value.item())
            elif isinstance(value, np.ndarray):
                # safetensors scrambles arrays that are not in C order.
                dtype = np.float32 if value.dtype.kind == "f" else value.dtype
                object.__setattr__(self, field.name, np.array(value, dtype=dtype, order="C"))

    def __call__(self, x: Values) -> Values:
        return self.apply(np if is_sparse(x) else x.__array_namespace__(), x)

    @abstractmethod
    def apply(self, xp: Namespace, x: Values) -> Values: ...


def run_steps(steps: Iterable[Step], x: Values) -> Values:
    for step in steps:
        x = step(x)
    return x


def run_both(first: Sequence[Step], second: Sequence[Step], x: Values) -> tuple[Values, Values]:
    """Two chains on the same rows. The steps that both start with run once."""
    shared = len(list(takewhile(bool, map(_is_same, first, second, strict=False))))
    x = run_steps(first[:shared], x)
    return run_steps(first[shared:], x), run_steps(second[shared:], x)


def _is_same(one: Any, other: Any) -> bool:
    """By content, since a saved model opens with a copy of a step for each chain."""
    if one is other or type(one) is not type(other):
        return one is other
    if isinstance(one, Step):
        return all(_is_same(getattr(one, f.name), getattr(other, f.name)) for f in fields(one))
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(_is_same, one, other, strict=True))
    return np.array_equal(one, other)
