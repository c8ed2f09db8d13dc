"""Fits one network to many tasks."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from cases import Case, sign_names
from real_tasks import NEW
from scipy import sparse
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from outland.arrays import Array
from outland.methods.auto.network import ROUNDS, Inputs, run

_WIDTH = 32
_STEPS, _TASKS_PER_STEP = 6000, 4
_RATE, _DECAY = 6e-3, 0.1
_NOISE = 0.3  # added to each sign of a whole task, in standard deviations: new data is never alike
_QUANTILES = torch.tensor([0.04, 0.5, 0.96])
_FALSE_ALARM = 2.0  # what a rejection costs, beyond its recall, where nothing is new


# Signs whose level depends on the kind of data. They settle clear cases, and mislead on data of a
# new kind, so every second network does without them.
_ABSOLUTE = re.compile(
    r"(plain|common) (gap|gap beyond a hidden class's|(smoothed )?score|score in the source)"
    r"|(shifted )?(distance|departure)|distance to the core|separation|class moved.*"
    r"|labelled|company|few classes|(mean )?recall|peak|blend|(core's )?cosine"
)


def fit_network(cases: Sequence[Case], seed: int) -> dict[str, Array]:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    signs = np.concatenate([case.inputs.signs[:20, 0] for case in cases])
    spread = torch.tensor(signs.std(axis=0))
    is_unseen = torch.tensor([bool(seed % 2 and _ABSOLUTE.fullmatch(n)) for n in sign_names()])
    fixed = {"centre": torch.tensor(signs.mean(axis=0)), "gain": ~is_unseen / spread}
    weights = _first_weights(signs.shape[1])
    optimiser = torch.optim.AdamW(weights.values(), _RATE, weight_decay=_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, _STEPS, pct_start=0.1)
    tasks = [(_as_tensors(case.inputs), torch.tensor(case.truth)) for case in cases]
    odds = torch.tensor([1.0 + case.is_field_task for case in cases])
    drawn = torch.multinomial(odds, _STEPS * _TASKS_PER_STEP, replacement=True)
    for batch in drawn.reshape(_STEPS, -1).tolist():
        optimiser.zero_grad()
        for inputs, truth in (tasks[k] for k in batch):
            noise = _NOISE * spread * torch.randn(signs.shape[1])
            noisy = replace(inputs, signs=inputs.signs + noise)
            loss(*run(torch, weights | fixed, noisy), inputs.candidates, truth).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), _TASKS_PER_STEP)
        optimiser.step()
        schedule.step()
    return {name: value.detach().numpy() for name, value in (weights | fixed).items()}


def loss(
    logits: Tensor, odds: Tensor, offsets: Tensor, candidates: Tensor, truth: Tensor
) -> Tensor:
    """The odds and logits are to be true chances. The first offset places the cut where HOS is
    highest, and the other three give quantiles of the share."""
    is_new = truth == NEW
    known = truth[~is_new]
    place = torch.column_stack([candidates[~is_new] == known[:, None], known >= 0]).int().argmax(1)
    misfit = cross_entropy(logits[~is_new], place, reduction="none")
    total = binary_cross_entropy_with_logits(odds, is_new.float()) + misfit.sum() / len(truth)

    rejected = torch.sigmoid(2 * (odds + offsets[0]))
    weights = 1 / torch.bincount(known)[known]
    recall = weights @ ((1 - rejected[~is_new]) * torch.exp(-misfit)) / (weights.sum() + 1e-9)
    if not is_new.any():
        score = recall - _FALSE_ALARM * rejected.mean()
    else:
        found = rejected[is_new].mean()
        score = found if is_new.all() else 2 * recall * found / (recall + found + 1e-6)

    excess = is_new.float().mean() - torch.sigmoid(odds[:, None] + offsets[1:]).mean(0)
    pinball = torch.maximum(_QUANTILES * excess, (_QUANTILES - 1) * excess).sum()
    return total - score + 2 * pinball


def _first_weights(n_signs: int) -> dict[str, Tensor]:
    shapes = {"pair": (n_signs, _WIDTH), "candidate": (_WIDTH, 1), "verdict": (2 * _WIDTH, 2)}
    shapes["excess"] = shapes["pair"]
    shapes["offsets"] = 4 * _WIDTH + 1, 4
    for turn in range(ROUNDS):
        for name, parts in {"own": 1, "item": 4, "class": 2, "target": 2}.items():
            shapes[f"{name} {turn}"] = parts * _WIDTH, _WIDTH
    weights = {}
    for name, shape in shapes.items():
        weights[name] = torch.randn(shape) * (1 if name == "pair" else 0.2) / shape[0] ** 0.5
        weights[f"{name} bias"] = torch.zeros(shape[1])
    weights["offsets bias"] = torch.tensor([0.0, -2, 0, 1.5])
    return {name: value.requires_grad_() for name, value in weights.items()}


class _Means:
    """A sparse matrix whose product torch can follow. Its own sparse gradients are far slower."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.matrix, self.transposed = matrix, matrix.T.tocsr()

    def __matmul__(self, values: Tensor) -> Tensor:
        return _Product.apply(self, values)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context, means: _Means, values: Tensor) -> Tensor:
        context.means = means
        return torch.from_numpy(means.matrix @ values.detach().numpy())

    @staticmethod
    def backward(context, gradient: Tensor) -> tuple[None, Tensor]:
        return None, torch.from_numpy(context.means.transposed @ gradient.numpy())


def _as_tensors(inputs: Inputs) -> Inputs:
    parts = vars(inputs).values()
    return Inputs(
        *(_Means(part) if sparse.issparse(part) else torch.tensor(part) for part in parts)
    )
