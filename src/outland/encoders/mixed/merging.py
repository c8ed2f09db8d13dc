"""Merges a picture's most alike tokens, so that later blocks have fewer to read.

Bolya et al., Token Merging, ICLR 2023: every second token may join its nearest among the others.
"""

import numpy as np
from onnx import TensorProto

from outland.encoders.mixed.layers import Layers
from outland.encoders.mixed.writer import Value


def merged(layers: Layers, x: Value, shape: tuple[int, int], fewer: int) -> tuple[Value, Value]:
    """From (1, tokens, width) to `fewer` fewer tokens, and the log of how many each stands for."""
    node, (tokens, width) = layers.node, shape
    n_movers, n_hosts = (tokens + 1) // 2, tokens // 2
    movers, hosts = (node("Slice", x, [start], [tokens], [1], [2]) for start in (0, 1))
    left, right = (layers.norm(each, np.ones(width)) for each in (movers, hosts))
    likeness = node("MatMul", left, node("Transpose", right, perm=[0, 2, 1]))
    best = node("Reshape", node("ReduceMax", likeness, [-1]), [n_movers])
    order = node("TopK", best, [n_movers], output=1)
    moving, staying = node("Slice", order, [0], [fewer]), node("Slice", order, [fewer], [n_movers])
    nearest = node("Gather", node("ArgMax", likeness, axis=2), moving, axis=1)
    joins = node("Cast", node("Equal", nearest, np.arange(n_hosts)), to=TensorProto.FLOAT)
    joins = node("Transpose", joins, perm=[0, 2, 1])
    sums = node("Add", hosts, node("MatMul", joins, node("Gather", movers, moving, axis=1)))
    sizes = node("Add", node("ReduceSum", joins, [-1]), 1.0)
    x = node("Concat", node("Gather", movers, staying, axis=1), node("Div", sums, sizes), axis=1)
    logs = node("Reshape", node("Log", sizes), [1, 1, n_hosts])
    return x, node("Concat", np.zeros((1, 1, n_movers - fewer)), logs, axis=2)
