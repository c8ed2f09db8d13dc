"""Which device and precision to use, found without importing torch where that is possible."""

import platform
import re
import shutil
import sys
from functools import cache

from outland.encoders.runtimes import processor_has_bf16
from outland.errors import InputError, warn
from outland.processes import local_rank

PRECISIONS = ("auto", "mixed", "fp32", "int8", "bf16", "fp16")


def check_device(device: str) -> None:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
        raise InputError(f"There is no device {device!r}; choose auto, cpu, cuda, cuda:N or mps.")


@cache
def resolve_device(device: str) -> str:
    check_device(device)
    apple = sys.platform == "darwin" and platform.machine() == "arm64"
    if device == "cpu" or (device == "auto" and not apple and not shutil.which("nvidia-smi")):
        return "cpu"
    import torch

    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present += ["mps"] * torch.backends.mps.is_available()
    if device == "auto":
        for each in present[local_rank() :] + present[: local_rank()]:
            if (reason := _failure(each)) is None:
                return each
            warn(f"The device {each} is not used, as it cannot run: {reason}.")
        return "cpu"
    wanted = f"cuda:{local_rank()}" if device == "cuda" else device
    if wanted not in present:
        raise InputError(f"PyTorch finds no device {device!r} here; use --device auto.")
    if reason := _failure(wanted):
        raise InputError(f"The device {wanted} cannot run ({reason}); use --device auto.")
    return wanted


def _failure(device: str) -> str | None:
    """A GPU is counted even if it is full, or too old for this driver or build of PyTorch."""
    import torch

    try:
        square = torch.ones(8, 8, dtype=torch.float16, device=device)
        (square @ square).sum().item()
    except (RuntimeError, AssertionError) as error:
        return (str(error).splitlines() or [type(error).__name__])[0].rstrip(".")
    return None


def choose_precision(asked: str, device: str, *, is_built_in: bool) -> str:
    """The precision for a new model."""
    if asked not in PRECISIONS:
        raise InputError(f"There is no precision {asked!r}; choose from {', '.join(PRECISIONS)}.")
    if asked == "mixed" and not is_built_in:
        raise InputError("Only the built-in encoders have the precision mixed; leave it at auto.")
    if asked != "auto":
        return usable_precision(asked, device)
    if resolve_device(device) != "cpu":
        return "fp16"
    if is_built_in:
        return "mixed"
    return "bf16" if processor_has_bf16() else "fp32"


def usable_precision(saved: str, device: str) -> str:
    """What stands in for a model's precision here. The 16-bit types only approximate fp32."""
    if saved == "fp16" and resolve_device(device) == "cpu":
        return "fp32"
    if saved == "bf16" and not processor_has_bf16():
        return "fp32"
    return saved
