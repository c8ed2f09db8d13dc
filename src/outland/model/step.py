"""The unit that a fitted model is made of."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, TypeAlias

import numpy as np

from outland.arrays import is_sparse

# A NumPy array when predicting, a symbolic ndonnx array when exporting.
Values: TypeAlias = Any
# The array API namespace that belongs to those values.
Namespace: TypeAlias = Any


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
