"""The only training loop."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from outland.arrays import Array, balanced_rows, sample_rows
from outland.encoders.base import Compute
from outland.encoders.devices import resolve_device
from outland.encoders.torch_tools import seed_generators
from outland.errors import TrainingError
from outland.methods.base import Task
from outland.methods.code import code_hash
from outland.methods.trained import Batch, Losses
from outland.processes import rank, world_size
from outland.progress import progress
from outland.training.checkpoints import Checkpoints, History, checkpoint_path
from outland.training.cuda_graph import GraphReplay
from outland.training.learner import Learner
from outland.training.mix import source_mix
from outland.training.networks import lay_out_channels
from outland.training.sampling import draw_balanced_rows, draw_rows, steps_per_epoch
from outland.training.tape import replay_on_tape

_SURVEYED_ITEMS = 2048  # of each domain
_THRESHOLD_SPEED = 100
_LARGEST_RESIDENT = 2**29  # bytes of one domain that a replayed run keeps on its device
_FEWEST_REPLAYED_EPOCHS = 8  # a recording holds `progress` still, so it needs many to follow it


class Loop:
    def __init__(self, learner: Learner, task: Task, compute: Compute) -> None:
        self.learner, self.task, self.settings = learner, task, learner.settings
        self.device = resolve_device(compute.device)
        lay_out_channels(learner, self.device)
        self.wrapped: nn.Module = learner
        if world_size() == 1:  # Fabric's wrapper would only slow every step
            learner.to(self.device)
        else:
            from outland.training.fabric import get_fabric

            self.wrapped = get_fabric(compute.device).setup_module(learner)
        self.steps = steps_per_epoch(max(len(task.source), len(task.target)), self.settings)
        draws = learner.draws
        parts = {
            "source": (True, task.source),
            "background": (draws.background, task.background),
            "target": (draws.target, task.target),
            "second_target": (draws.second_target, task.target),
        }
        self.pools = {part: items for part, (wanted, items) in parts.items() if wanted}
        follows = self.settings.follow_mix and not self.settings.balance and draws.target
        self.mix = source_mix(task) if follows and learner.encoder is None else None
        self.replays = self._can_replay()
        self.graphs = GraphReplay(self.device) if self.replays and self.device != "cpu" else None
        self.optimiser = self._optimiser()
        kind = type(learner.method)
        description = repr((kind, code_hash(kind), learner.encoder, self.settings, learner))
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
        if self.graphs:
            self.optimiser.zero_grad()
            self.graphs.graph = None
            torch.cuda.empty_cache()  # no later run could use the recordings' memory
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
        if self.settings.balance or self.mix is not None:
            rows["source"] = draw_balanced_rows(
                self.task.labels, self.steps, self.settings.batch_size, rng, self.mix
            )
        learner, epochs = self.learner, self.settings.epochs
        with torch.no_grad():
            notes = learner.method.start_epoch(self._survey, epoch / epochs)
        done = (epoch + np.arange(self.steps) / self.steps) / epochs
        seen: dict[str, list[Tensor]] = defaultdict(list)
        for losses in (self._replayed if self.replays else self._one_by_one)(rows, done):
            for name, value in losses.items():
                seen[name].append(value)
        means = {name: torch.stack(values).mean().item() for name, values in seen.items()}
        self._check_finite(means, seen, epoch)
        return {"epoch": epoch + 1, **means, **notes}

    def _one_by_one(self, rows: dict[str, Array], done: Array) -> Iterator[Losses]:
        tensor = self.learner.tensor
        labels = tensor(self.task.labels[rows["source"]]).long()
        target_rows = tensor(_target_rows(rows))
        for step, decay in enumerate(_cosine(done).tolist()):
            items = {part: tensor(pool[rows[part][step]]) for part, pool in self.pools.items()}
            yield self._step(items, labels[step], target_rows[step], float(done[step]), decay)

    def _replayed(self, rows: dict[str, Array], done: Array) -> list[Losses]:
        (pools, labels), tensor = self._resident, self.learner.tensor

        def step(chosen: Tensor, target_rows: Tensor, decay: Tensor) -> Losses:
            items = {part: pools[part][own] for part, own in zip(rows, chosen, strict=True)}
            return self._step(items, labels[chosen[0]], target_rows, float(done.mean()), decay)

        chosen = tensor(np.stack(list(rows.values()), axis=1))
        replay = self.graphs.run if self.graphs else replay_on_tape
        return replay(step, chosen, tensor(_target_rows(rows)), tensor(_cosine(done)).float())

    @cached_property
    def _resident(self) -> tuple[dict[str, Tensor], Tensor]:
        tensor = self.learner.tensor
        pools = {part: tensor(items) for part, items in self.pools.items()}
        return pools, tensor(self.task.labels).long()

    def _can_replay(self) -> bool:
        return (
            self.device != "mps"
            and world_size() == 1
            and vars(type(self.learner.method)).get("replayable", False)
            and not self.learner.is_backbone
            and self.settings.epochs >= _FEWEST_REPLAYED_EPOCHS
            and all(
                isinstance(items, np.ndarray) and items.nbytes <= _LARGEST_RESIDENT
                for items in self.pools.values()
            )
        )

    def _step(
        self,
        items: dict[str, Tensor],
        labels: Tensor,
        target_rows: Tensor,
        done: float,
        decay: Tensor | float,
    ) -> Losses:
        for group in self.optimiser.param_groups:
            group["lr"] = group["first_lr"] * decay
        losses: Losses = self.wrapped(items, labels, target_rows, done)
        self.optimiser.zero_grad()
        torch.autograd.backward(list(losses.values()))
        self.optimiser.step()
        self.learner.after_step(done)
        return {name: value.detach() for name, value in losses.items()}

    def _survey(self) -> Batch:
        task, learner = self.task, self.learner
        source = balanced_rows(task.labels, _SURVEYED_ITEMS, task.seed)
        target = sample_rows(len(task.target), _SURVEYED_ITEMS, task.seed)
        return Batch(
            learner.features(task.source[source], "source"),
            learner.tensor(task.labels[source]).long(),
            learner.features(task.target[target], "target"),
            target_rows=learner.tensor(target),
        )

    def _optimiser(self) -> torch.optim.Optimizer:
        learner, settings = self.learner, self.settings
        pretrained = set(learner.network.layers[0].parameters()) if learner.is_backbone else set()
        thresholds = set(learner.method.thresholds())
        by_rate = defaultdict(list)
        for parameter in learner.parameters():
            if parameter.requires_grad:
                rate = settings.backbone_rate if parameter in pretrained else settings.learning_rate
                rate *= _THRESHOLD_SPEED if parameter in thresholds else 1
                by_rate[rate].append(parameter)
        groups = [{"params": group, "first_lr": rate} for rate, group in by_rate.items()]
        return torch.optim.Adam(
            groups, weight_decay=settings.weight_decay, fused=True, capturable=bool(self.graphs)
        )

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


def _cosine(done: Array) -> Array:
    return np.asarray((1 + np.cos(np.pi * done)) / 2)


def _target_rows(rows: dict[str, Array]) -> Array:
    return np.ascontiguousarray(rows.get("target", rows["source"][:, :0]))
