"""Runs an epoch on a GPU by repeating one step, recorded as a CUDA graph.

A step of a small network is hundreds of kernels, each of which takes Python longer to launch than
the GPU to run. A recording is launched at once.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from outland.methods.trained import Losses


class GraphReplay:
    def __init__(self, device: str) -> None:
        self.stream = torch.cuda.Stream(device)  # the default stream cannot be recorded
        self.graph: torch.cuda.CUDAGraph | None = None

    def run(self, step: Callable[..., Losses], *inputs: Tensor) -> list[Losses]:
        """Calls `step` with each row of the inputs. Its Python code runs only twice."""
        caller = torch.cuda.current_stream(self.stream.device)
        self.stream.wait_stream(caller)
        with torch.cuda.device(self.stream.device), torch.cuda.stream(self.stream):
            slots = [each[0].clone() for each in inputs]
            results = [step(*slots)]  # sets up what cannot be recorded, such as Adam's state
            graph = torch.cuda.CUDAGraph()
            # `torch.cuda.graph` would wait for the device and empty its cache at every epoch.
            pool = self.graph.pool() if self.graph else None
            graph.capture_begin(pool=pool, capture_error_mode="thread_local")
            try:
                losses = step(*slots)
                outputs = torch.stack(list(losses.values()))
            finally:
                graph.capture_end()
            self.graph = graph
            for row in range(1, len(inputs[0])):
                for slot, each in zip(slots, inputs, strict=True):
                    slot.copy_(each[row])
                graph.replay()
                results.append(dict(zip(losses, outputs.clone(), strict=True)))
        caller.wait_stream(self.stream)
        return results
