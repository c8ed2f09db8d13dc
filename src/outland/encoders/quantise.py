"""int8 matrix products, for processors without bf16."""

import logging
import re
from pathlib import Path


def quantise(fp32: Path | bytes, int8: Path, spare: str | None = None) -> None:
    """Activations are scaled per call, so a graph must take one item a call to be repeatable.

    Products whose names match `spare` stay in fp32.
    """
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    graph = onnx.load(fp32) if isinstance(fp32, Path) else onnx.load_from_string(fp32)
    spared = [node.name for node in graph.graph.node if spare and re.search(spare, node.name)]
    logging.disable(logging.WARNING)  # it advises a preprocessing step that changes nothing here
    try:
        quantize_dynamic(
            graph,
            int8,
            op_types_to_quantize=["MatMul"],
            nodes_to_exclude=spared,
            per_channel=True,
            reduce_range=True,  # 7 bits cannot overflow the 16-bit sums of processors without VNNI
        )
    finally:
        logging.disable(logging.NOTSET)
