"""A transformer's layers as ONNX nodes, with their products in int8.

Each token is rounded alone, so no vector depends on its batch. No range is calibrated: neurons
that were silent on the calibration data fire on a user's, and clipping them ruins the vectors.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from outland.arrays import Array
from outland.encoders.mixed.linear import Linear
from outland.encoders.mixed.writer import Value, Writer

_LARGEST_WEIGHT = 63  # 7 bits cannot overflow the 16-bit sums of processors without VNNI
_LARGEST_NORMAL = 4.5  # standard deviations
_LEAST_GELU, _GELU_ZERO = 0.17, 24  # it is never below −0.17, so most codes go to values above 0

Product = Callable[[Value, Linear], Value]


@dataclass(frozen=True)
class Layers:
    node: Writer
    heads: int
    epsilon: float
    gelu: str = "none"  # its approximation
    log_sizes: Value | None = None  # once tokens have been merged

    def norm(self, x: Value, *scale_and_shift: Array) -> Value:
        return self.node("LayerNormalization", x, *scale_and_shift, epsilon=self.epsilon)

    def unit_length(self, x: Value) -> Value:
        return self.node("Div", x, self.node("ReduceL2", x, [-1]))

    def exact(self, x: Value, layer: Linear) -> Value:
        return self.node("Add", self.node("MatMul", x, layer.weight.T), layer.bias)

    def of_normal(self, x: Value, layer: Linear) -> Value:
        """For values that a rotation and a layer norm have made standard normal."""
        # With a flat bias, ONNX Runtime would merge the two nodes into one product of floats.
        return self.node("Add", self._rounded(x, layer, _LARGEST_NORMAL, 128), [[layer.bias]])

    def of_any(self, x: Value, layer: Linear) -> Value:
        return self._per_token(x, layer, self.node("Abs", x), 1e-6, 128)

    def of_gelu(self, x: Value, layer: Linear) -> Value:
        return self._per_token(x, layer, x, _LEAST_GELU * (255 / _GELU_ZERO - 1), _GELU_ZERO)

    def attention(
        self, x: Value, qkv: Linear, product: Product, *, first_only: bool = False
    ) -> Value:
        """Without the projection that follows. `first_only` answers for the first token alone."""
        node, width = self.node, len(qkv.bias) // 3
        size = width // self.heads
        x = product(x, qkv.scaled(np.repeat(np.array([size**-0.5, 1, 1], np.float32), width)))
        query, key, value = (
            node("Reshape", node("Slice", x, [at], [at + width], [2]), [0, 0, self.heads, size])
            for at in range(0, 3 * width, width)
        )
        if first_only:
            query = self.first_token(query)
        query, value = (node("Transpose", each, perm=[0, 2, 1, 3]) for each in (query, value))
        scores = node("MatMul", query, node("Transpose", key, perm=[0, 2, 3, 1]))
        x = node("MatMul", self.softmax(scores), value)
        return node("Reshape", node("Transpose", x, perm=[0, 2, 1, 3]), [0, 0, width])

    def softmax(self, scores: Value) -> Value:
        """A merged token draws the attention of all that it stands for."""
        if self.log_sizes:
            scores = self.node("Add", scores, self.log_sizes)
        return self.node("Softmax", scores, axis=-1)

    def first_token(self, x: Value) -> Value:
        return self.node("Slice", x, [0], [1], [1])

    def activation(self, x: Value) -> Value:
        return self.node("Gelu", x, approximate=self.gelu)

    def _per_token(self, x: Value, layer: Linear, sizes: Value, least: float, zero: int) -> Value:
        node = self.node
        largest = node("Max", node("ReduceMax", sizes, [-1]), least)
        x = self._rounded(node("Mul", x, node("Reciprocal", largest)), layer, 1, zero)
        return node("Add", node("Mul", x, largest), layer.bias)

    def _rounded(self, x: Value, layer: Linear, largest: float, zero: int) -> Value:
        """x @ weight.T, in the form that both runtimes turn into one product of integers."""
        node, coding = self.node, (np.float32(largest / (255 - zero)), np.uint8(zero))
        x = node("DequantizeLinear", node("QuantizeLinear", x, *coding), *coding)
        codes, steps = whole_numbers(layer.weight, _LARGEST_WEIGHT)
        weight = node("DequantizeLinear", codes.T, steps, np.zeros(len(steps), np.int8), axis=1)
        return node("MatMul", x, weight)


def whole_numbers(rows: Array, largest: int) -> tuple[Array, Array]:
    """int8 codes, and each row's step."""
    steps = np.maximum(rows.max(axis=1), -rows.min(axis=1)) / largest + np.float32(1e-20)
    scaled = rows / steps[:, None]
    return np.rint(scaled, out=scaled).astype(np.int8), steps
