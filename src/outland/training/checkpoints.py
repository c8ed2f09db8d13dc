"""A killed run, started again with the same inputs, goes on from its last saved epoch."""

import hashlib
import json
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn

from outland.arrays import blocks
from outland.errors import warn
from outland.files import cache_folder, whole_file
from outland.methods.base import Task
from outland.processes import rank, world_size
from outland.progress import note

History = list[dict[str, float]]


def checkpoint_path(task: Task, description: str) -> Path:
    hashed = hashlib.sha256(repr((description, task.seed, world_size())).encode())
    for values in task.source, task.labels, task.background, task.target:
        hashed.update(repr(values.shape).encode())
        for rows in blocks(len(values)):
            hashed.update(np.ascontiguousarray(values[rows]).data)
    return cache_folder() / "checkpoints" / f"{hashed.hexdigest()[:32]}.safetensors"


class Checkpoints:
    def __init__(
        self, path: Path | None, module: nn.Module, optimiser: torch.optim.Optimizer, every: float
    ) -> None:
        """Without a path nothing is kept. `every` is the least time between saves, in seconds."""
        self.path, self.module, self.optimiser, self.every = path, module, optimiser, every
        self.saved = time.monotonic()

    def restore(self) -> History:
        """The history of the epochs that are done."""
        if self.path is None:
            return []
        try:
            with safe_open(self.path, "pt") as file:
                history: History = json.loads(file.metadata()["history"])
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except OSError, SafetensorError:
            return []
        state = self.optimiser.state_dict()
        for name in [name for name in tensors if name.startswith("optimiser/")]:
            _, index, key = name.split("/")
            state["state"].setdefault(int(index), {})[key] = tensors.pop(name)
        self.module.load_state_dict(tensors)
        # The fused optimiser reads each moment in its parameter's memory order.
        parameters = [each for group in self.optimiser.param_groups for each in group["params"]]
        for index, moments in state["state"].items():
            for key in "exp_avg", "exp_avg_sq":
                moments[key] = torch.empty_like(parameters[index]).copy_(moments[key])
        self.optimiser.load_state_dict(state)
        note(f"Going on after epoch {len(history)} of an interrupted run.")
        return history

    def save(self, history: History) -> None:
        if self.path is None or rank() > 0 or time.monotonic() - self.saved < self.every:
            return
        tensors = dict(self.module.state_dict())
        for index, moments in self.optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{index}/{key}": value for key, value in moments.items()}
        try:
            with whole_file(self.path) as draft:
                contiguous = {name: value.contiguous() for name, value in tensors.items()}
                save_file(contiguous, draft, {"history": json.dumps(history)})
        except (OSError, SafetensorError) as error:
            warn(f"Training goes on without checkpoints: {error}.")
            self.path = None
        self.saved = time.monotonic()

    def discard(self) -> None:
        if self.path is not None and rank() == 0:
            with suppress(OSError):
                self.path.unlink()
