"""Runs an ONNX graph on the processor, without torch."""

import platform
import threading
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from outland.arrays import Array
from outland.processes import cores

# Safe to call from several threads. Each call keeps to one core: on a processor, a thread per
# core that decodes and infers on its own beats cores that share one batch.
Network = Callable[[Mapping[str, Array]], Array]


# OpenVINO's bindings fill C++ statics on first use, and let go of the GIL while they hold the
# statics' guards. Two threads that get there together wait for each other for ever.
_FIRST_CALL = threading.Lock()


def has_openvino() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64") and bool(find_spec("openvino"))


@cache
def processor_has_bf16() -> bool:
    if not has_openvino():
        return False
    with suppress(OSError):
        if "bf16" not in Path("/proc/cpuinfo").read_text():
            return False  # spares the import
    import openvino

    return "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def onnxruntime_network(graph: Path | bytes) -> Network:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(
        graph,
        options,
        providers=["CPUExecutionProvider"],
        # It rounds otherwise than an exported model's plain layers do, and int8 magnifies that.
        disabled_optimizers=["SkipLayerNormFusion"],
    )
    return lambda inputs: session.run(None, inputs)[0]


def openvino_network(graph: Path, precision: str) -> Network:
    import openvino

    settings = {
        "INFERENCE_PRECISION_HINT": {"fp32": "f32"}.get(precision, precision),
        "INFERENCE_NUM_THREADS": cores(),
        "NUM_STREAMS": cores(),
        "ENABLE_CPU_PINNING": False,  # every process would pin its threads to the same first cores
    }
    with _FIRST_CALL:
        compiled = openvino.Core().compile_model(str(graph), "CPU", settings)
    own, has_run = threading.local(), threading.Event()

    def infer(inputs: Mapping[str, Array]) -> Array:
        if not hasattr(own, "request"):
            own.request = compiled.create_infer_request()
        # A blocking call would run on the first stream, whichever thread makes it.
        own.request.start_async(dict(inputs))
        own.request.wait()
        output: Array = own.request.get_output_tensor(0).data.copy()
        return output

    def run(inputs: Mapping[str, Array]) -> Array:
        with nullcontext() if has_run.is_set() else _FIRST_CALL:
            output = infer(inputs)
        has_run.set()
        return output

    return run
