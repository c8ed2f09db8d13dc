"""Loading and converting torch modules. Only first use, GPUs and training come here."""

import hashlib
import io
import random
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from threading import Lock

import numpy as np
import torch
from torch import Tensor, nn

from outland.arrays import Array
from outland.encoders.runtimes import Network
from outland.encoders.weights import check_size


@cache
def allow_torchvision() -> None:
    """Let PyPI's torchvision, which timm and transformers import, load beside a CPU-only torch.

    Its compiled operators need CUDA and are never used here, yet the import insists on two.
    They are stood in for only after the real ones have failed: defining both aborts Python.
    """
    try:
        import_module("torchvision")
    except RuntimeError as error:
        if "torchvision::nms" not in str(error):
            raise
        for name in ("nms", "qnms"):
            schema = "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"
            torch.library.define(f"torchvision::{name}", schema)
        for name in [name for name in sys.modules if name.startswith("torchvision.")]:
            del sys.modules[name]  # the next import must bind them to a new package


@contextmanager
def keeping_random_state(device: str = "cpu") -> Iterator[None]:
    """Leave the caller's generators as they were, that of `device` included."""
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    place = torch.device(device)
    others = [] if place.type == "cpu" else [place.index or 0]
    try:
        with torch.random.fork_rng(others, device_type=place.type if others else "cuda"):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002


def seed_generators(seed: int, device: str) -> None:
    """`torch.manual_seed` would also seed every GPU that is not in use."""
    torch.default_generator.manual_seed(seed)
    if device.startswith("cuda"):
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)
    elif device.startswith("mps"):
        torch.mps.manual_seed(seed)


def weigh(module: nn.Module, source: Path) -> str:
    """Refuses a network that is too large to convert. Returns its hash as format 1 took it."""
    check_size(str(source), 4 * sum(each.numel() for each in module.parameters()))
    hashed = hashlib.sha256()
    for _, tensor in sorted(module.state_dict().items()):
        hashed.update(tensor.contiguous().numpy().data)
    return hashed.hexdigest()


def to_onnx(module: nn.Module, inputs: Mapping[str, Tensor], free: Mapping[int, str]) -> bytes:
    """`free` names the axes of the inputs that may have any size. The output is `vectors`."""
    buffer = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        # The tracing exporter takes one second where the newer one takes seven.
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=20,
            input_names=list(inputs),
            output_names=["vectors"],
            dynamic_axes={name: dict(free) for name in inputs},
        )
    return buffer.getvalue()


def torch_network(module: nn.Module, device: str) -> Network:
    """Mixed precision on a GPU, one call at a time while other threads prepare theirs."""
    module, lock = module.eval().to(device), Lock()

    def run(inputs: Mapping[str, Array]) -> Array:
        tensors = [torch.from_numpy(value).to(device) for value in inputs.values()]
        with lock, torch.inference_mode(), torch.autocast(torch.device(device).type, torch.float16):
            output: Array = module(*tensors).float().cpu().numpy()
        return output

    return run
