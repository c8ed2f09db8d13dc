"""An encoder and a method as one module: from batches of items to losses."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from outland.arrays import Array, blocks
from outland.encoders import DIGIT_NETWORKS
from outland.encoders.runtimes import processor_has_bf16
from outland.methods.base import Task
from outland.methods.trained import Batch, Method
from outland.training.augment import Augmentation, size_ratio
from outland.training.ink import Ink, width_ratio
from outland.training.networks import SOURCE, TARGET, Network


class Learner(nn.Module):
    def __init__(self, network: Network, method: Method, encoder: str | None, task: Task) -> None:
        super().__init__()
        self.network, self.method, self.encoder = network, method, encoder
        self.settings = settings = method.settings
        self.draws = method.draws
        self.teacher = deepcopy(network).requires_grad_(False) if self.draws.teacher else None
        separate = settings.statistics == "domain" and self.draws.target
        self.target_domain = TARGET if separate else SOURCE
        self.is_backbone = encoder is not None and encoder not in DIGIT_NETWORKS
        self.augment = None if encoder is None else Augmentation(settings.augment, self.is_backbone)
        self.read: nn.Module = Ink() if encoder == "svhn-cnn" and settings.ink else nn.Identity()
        if self.augment and self.draws.target and encoder == "lenet":
            self.augment = replace(self.augment, shrink=size_ratio(task.source, task.target))
        elif self.augment and self.draws.target and isinstance(self.read, Ink):
            self.augment = replace(self.augment, shrink=(width_ratio(task.source, task.target), 1))

    def forward(
        self, items: dict[str, Tensor], labels: Tensor, target_rows: Tensor, progress: float
    ) -> dict[str, Tensor]:
        """`items` has `source`, and whichever of the other parts of a `Batch` the method draws."""
        items = {part: self.read(values) for part, values in items.items()}
        inputs = {part: self._augmented(part, values) for part, values in items.items()}
        features = self._encode(self.network, inputs)
        if "second_target" in features:
            features["second_target"] = features["second_target"].detach()
        if self.teacher is not None:
            if self.target_domain == TARGET:
                inputs = {}
            inputs["target"] = self._augmented("target", items["target"])
            features["teacher"] = self._encode(self.teacher, inputs)["target"]
        named = {f"{part}_features": values for part, values in features.items()}
        return self.method.losses(
            Batch(source_labels=labels, target_rows=target_rows, progress=progress, **named)
        )

    @torch.no_grad()
    def after_step(self, progress: float) -> None:
        if self.teacher is not None:
            decay = self.method.teacher_decay(progress)
            for mean, new in zip(self.teacher.parameters(), self.network.parameters(), strict=True):
                mean.lerp_(new, 1 - decay)
        self.method.after_step()

    @torch.no_grad()
    def features(self, items: Array, part: str) -> Tensor:
        """In evaluation mode. Source images are changed as in training: that is how the encoder
        knows them, and it makes held-out items a fairer stand-in for another domain."""
        was_training = self.network.training
        network = self.network.eval().use(self._domain(part))
        is_small = self.encoder is None or self.method.head.weight.is_cuda
        size = 16 if self.is_backbone else 2048 if is_small else 256
        change = self.augment if self.augment and part == "source" else nn.Identity()
        parts = [
            network(change(self.read(self.tensor(items[rows]))))
            for rows in blocks(len(items), size)
        ]
        self.network.train(was_training)
        return torch.cat(parts) if parts else self.method.head.weight.new_empty(0, network.width)

    def tensor(self, values: Array) -> Tensor:
        writable = np.require(values, requirements="W")
        return torch.from_numpy(writable).to(self.method.head.weight.device)

    def _augmented(self, part: str, values: Tensor) -> Tensor:
        if self.augment is None:
            return values
        if "target" not in part:
            return self.augment(values)
        return Augmentation(self.settings.augment_target, self.is_backbone)(values)

    def _domain(self, part: str) -> int:
        return self.target_domain if "target" in part else SOURCE

    def _encode(self, network: Network, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """One pass for each set of batch-norm statistics."""
        features: dict[str, Tensor] = {}
        for domain in SOURCE, TARGET:
            parts = [p for p in inputs if self._domain(p) == domain]
            if parts:
                joined = torch.cat([inputs[part].float() for part in parts])
                # Only the encoder runs in mixed precision: losses subtract nearly equal numbers.
                mixed = self.encoder is not None and _has_bf16(joined.device)
                with torch.autocast(joined.device.type, torch.bfloat16, enabled=mixed):
                    encoded = network.use(domain)(joined)
                features.update(zip(parts, encoded.float().chunk(len(parts)), strict=True))
        return features


def _has_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and processor_has_bf16()
