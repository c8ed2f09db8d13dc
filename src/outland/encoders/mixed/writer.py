"""Writes an ONNX graph, node by node."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from outland.arrays import Array

Value = str  # the name of a tensor in the graph


class Writer:
    def __init__(self) -> None:
        self._model = helper.make_model(
            helper.make_graph([], "encoder", [], []),
            opset_imports=[helper.make_opsetid("", 20)],
            ir_version=9,
        )

    def input(self, name: str, dtype: type, shape: Sequence[int | str]) -> Value:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._model.graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def __call__(self, operator: str, *inputs: Any, output: int = 0, **attributes: Any) -> Value:
        """An input that is no `Value` becomes a constant. `output` chooses among several."""
        graph = self._model.graph
        names = [each if isinstance(each, Value) else self._constant(each) for each in inputs]
        name = f"{operator}_{len(graph.node)}"
        outputs = [*(f"unused_{k}_of_{name}" for k in range(output)), name]
        graph.node.append(helper.make_node(operator, names, outputs, name, **attributes))
        return name

    def save(self, vectors: Value, shape: Sequence[int | str], file: Path) -> None:
        graph = self._model.graph
        graph.node.append(helper.make_node("Identity", [vectors], ["vectors"]))
        graph.output.append(helper.make_tensor_value_info("vectors", TensorProto.FLOAT, shape))
        file.write_bytes(self._model.SerializeToString())

    def _constant(self, values: Any) -> Value:
        array: Array = np.asarray(values)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        constants = self._model.graph.initializer
        constants.append(numpy_helper.from_array(array, f"constant_{len(constants)}"))
        return str(constants[-1].name)
