"""Loading and converting torch modules. Only first use, GPUs and training come here."""

import hashlib
import io
import os
import warnings
from collections.abc import Callable, Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from threading import Lock
from typing import TypeVar

import torch
from torch import Tensor, nn

from outland.arrays import Array
from outland.encoders.graphs import Graph
from outland.encoders.runtimes import Network
from outland.errors import InputError

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

M = TypeVar("M", bound=nn.Module)


@cache
def allow_torchvision() -> None:
    """Let PyPI's torchvision, which timm and transformers import, load beside a CPU-only torch.

    Its compiled operators need CUDA and are never used here, yet the import insists on two.
    """
    mismatched = version("torch").endswith("+cpu") and "+" not in version("torchvision")
    if mismatched and not hasattr(torch.ops.torchvision, "nms"):
        for name in ("nms", "qnms"):
            schema = "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"
            torch.library.define(f"torchvision::{name}", schema)


def fetch_weights(repository: str, needed: list[str], patterns: list[str]) -> Path:
    """A Hugging Face model's folder. The network is used only if a needed file is absent."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        cached = [try_to_load_from_cache(repository, file) for file in needed]
        if all(isinstance(file, str) for file in cached):
            return Path(str(cached[0])).parent
        folder = Path(snapshot_download(repository, allow_patterns=[*needed, *patterns]))
        for file in needed:
            (folder / file).stat()
    except Exception as error:  # the client raises its own kinds, and those of its HTTP library
        raise InputError(
            f"The encoder {repository} is not on this machine and cannot be downloaded "
            f"({type(error).__name__}); check the name, or run `hf download {repository} "
            "--local-dir FOLDER` where there is a network and pass --encoder FOLDER."
        ) from error
    return folder


def weights_hash(module: nn.Module) -> str:
    hashed = hashlib.sha256()
    for _, tensor in sorted(module.state_dict().items()):
        hashed.update(tensor.contiguous().numpy().tobytes())
    return hashed.hexdigest()


def reload(graph: Graph, load: Callable[[str], M]) -> M:
    """The module that the graph was converted from. A hub's weights may have been replaced."""
    with torch.random.fork_rng(devices=[]):
        module = load(graph.name).eval()
    if weights_hash(module) != graph.facts["weights"]:
        raise InputError(
            f"The weights of {graph.name} have changed since they were prepared; "
            f"delete {graph.folder} to use the new ones."
        )
    return module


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
