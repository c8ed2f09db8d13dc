"""The only training loop."""

import math
import os
from collections import defaultdict

import numpy as np
import torch
from torch import Tensor

from outland.arrays import balanced_rows, sample_rows
from outland.encoders.base import Compute
from outland.encoders.devices import resolve_device
from outland.encoders.torch_tools import seed_generators
from outland.errors import TrainingError
from outland.methods.base import Task
from outland.methods.trained import Batch
from outland.processes import rank
from outland.progress import progress
from outland.training.checkpoints import Checkpoints, History, checkpoint_path
from outland.training.fabric import get_fabric
from outland.training.learner import Learner
from outland.training.networks import lay_out_channels
from outland.training.sampling import draw_balanced_rows, draw_rows, steps_per_epoch

_SURVEYED_ITEMS = 2048  # of each domain


class Loop:
    def __init__(self, learner: Learner, task: Task, compute: Compute) -> None:
        self.learner, self.task, self.settings = learner, task, learner.settings
        self.device = resolve_device(compute.device)
        lay_out_channels(learner, self.device)
        self.wrapped = get_fabric(compute.device).setup_module(learner)
        self.optimiser = self._optimiser()
        self.steps = steps_per_epoch(max(len(task.source), len(task.target)), self.settings)
        draws = learner.draws
        parts = {
            "source": (True, task.source),
            "background": (draws.background, task.background),
            "target": (draws.target, task.target),
            "second_target": (draws.second_target, task.target),
        }
        self.pools = {part: items for part, (wanted, items) in parts.items() if wanted}
        description = repr((type(learner.method), learner.encoder, self.settings, learner))
        self.checkpoints = Checkpoints(
            checkpoint_path(task, description) if compute.cache else None,
            learner,
            self.optimiser,
            every=float(os.environ.get("OUTLAND_CHECKPOINT_SECONDS", "20")),
        )

    def run(self) -> History:
        # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise it
        # maps and unmaps the activations at every step, a large cost for a small CNN.
        np.empty(32_000_000, dtype=np.uint8)
        history = self.checkpoints.restore()
        self.learner.train()
        with progress("Training", self.settings.epochs) as advance:
            advance(len(history))
            for epoch in range(len(history), self.settings.epochs):
                history.append(self.epoch(epoch))
                self.checkpoints.save(history)
                advance(1)
        self.checkpoints.discard()
        return history

    def epoch(self, epoch: int) -> dict[str, float]:
        # All randomness restarts here, so that a checkpoint need not hold any.
        seeds = np.random.SeedSequence([self.task.seed, epoch, rank()])
        seed_generators(int(seeds.generate_state(1)[0]), self.device)
        rng = np.random.default_rng([self.task.seed, epoch])
        rows = {
            part: draw_rows(len(items), self.steps, self.settings.batch_size, rng)
            for part, items in self.pools.items()
        }
        if self.settings.balance:
            rows["source"] = draw_balanced_rows(
                self.task.labels, self.steps, self.settings.batch_size, rng
            )
        learner, epochs = self.learner, self.settings.epochs
        with torch.no_grad():
            notes = learner.method.start_epoch(self._survey, epoch / epochs)
        seen: dict[str, list[Tensor]] = defaultdict(list)
        for step in range(self.steps):
            items = {
                part: learner.tensor(pool[rows[part][step]]) for part, pool in self.pools.items()
            }
            labels = learner.tensor(self.task.labels[rows["source"][step]]).long()
            for name, value in self._step(
                items, labels, (epoch + step / self.steps) / epochs
            ).items():
                seen[name].append(value.detach())
        means = {name: torch.stack(values).mean().item() for name, values in seen.items()}
        self._check_finite(means, seen, epoch)
        return {"epoch": epoch + 1, **means, **notes}

    def _step(self, items: dict[str, Tensor], labels: Tensor, done: float) -> dict[str, Tensor]:
        for group in self.optimiser.param_groups:
            group["lr"] = group["first_lr"] * (1 + math.cos(math.pi * done)) / 2
        losses: dict[str, Tensor] = self.wrapped(items, labels, done)
        self.optimiser.zero_grad()
        torch.autograd.backward(list(losses.values()))
        self.optimiser.step()
        self.learner.after_step(done)
        return losses

    def _survey(self) -> Batch:
        task, learner = self.task, self.learner
        source = balanced_rows(task.labels, _SURVEYED_ITEMS, task.seed)
        target = sample_rows(len(task.target), _SURVEYED_ITEMS, task.seed)
        return Batch(
            learner.features(task.source[source], "source"),
            learner.tensor(task.labels[source]).long(),
            learner.features(task.target[target], "target"),
        )

    def _optimiser(self) -> torch.optim.Optimizer:
        learner, settings = self.learner, self.settings
        pretrained = set(learner.network.layers[0].parameters()) if learner.is_backbone else set()
        by_rate = defaultdict(list)
        for parameter in learner.parameters():
            if parameter.requires_grad:
                rate = settings.backbone_rate if parameter in pretrained else settings.learning_rate
                by_rate[rate].append(parameter)
        groups = [{"params": group, "first_lr": rate} for rate, group in by_rate.items()]
        return torch.optim.Adam(groups, weight_decay=self.settings.weight_decay, fused=True)

    def _check_finite(
        self, means: dict[str, float], seen: dict[str, list[Tensor]], epoch: int
    ) -> None:
        """Once an epoch, since reading a loss makes a GPU wait."""
        if broken := [name for name, mean in means.items() if not math.isfinite(mean)]:
            first = min(broken, key=lambda name: int(torch.stack(seen[name]).isfinite().sum()))
            self.checkpoints.discard()
            raise TrainingError(
                f"The {first} loss became {means[first]} in epoch {epoch + 1}, so nothing was "
                "saved; try a smaller learning_rate or loss weight."
            )
