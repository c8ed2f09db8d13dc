"""Trains a method, and turns the result into a model that needs no torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from outland.arrays import Array, balanced_rows, sample_rows
from outland.encoders import DIGIT_NETWORKS
from outland.encoders.base import Compute
from outland.encoders.devices import resolve_device
from outland.encoders.torch_tools import keeping_random_state, seed_generators, to_onnx
from outland.methods.base import Described, Fit, Task
from outland.methods.collapse import find_collapse, find_no_match
from outland.methods.guard import fit_guard
from outland.methods.trained import Method, as_affine
from outland.model import Model, transform
from outland.rejection.base import Evidence
from outland.training.learner import Learner
from outland.training.loop import Loop
from outland.training.mix import statistics_for_vectors
from outland.training.networks import build_network
from outland.training.sampling import split_held_out

_EVIDENCE_ITEMS = 4096
_GUARDED_ITEMS = 50_000
_FAR_SHARE = 0.02


def train(
    kind: type[Described], settings: Any, task: Task, encoder: str | None, compute: Compute
) -> Fit:
    """`encoder` names the network to train from pixels, and is None for frozen vectors."""
    assert issubclass(kind, Method)
    whole = task
    guard = fit_guard(task) if settings.guard and encoder is None else []
    share = settings.held_out if getattr(settings, "reject", None) == "gev" else 0.0
    held_out = split_held_out(task.labels, share, task.seed)
    held_out_items = task.source[held_out]
    if held_out.any():
        task = replace(task, source=task.source[~held_out], labels=task.labels[~held_out])
    has_far_cluster = False
    if guard and len(task.target):
        sample = task.target[sample_rows(len(task.target), _GUARDED_ITEMS, task.seed)]
        far = transform(guard, sample)[:, 0] > 0.5
        if has_far_cluster := float(far.mean()) > _FAR_SHARE:
            # The guard rejects it anyway, and alignment would only chase it.
            task = replace(task, target=sample[~far])
    if settings.statistics == "auto":
        # Statistics of a few items, or of an unlike mix of classes, would misplace the known ones.
        if has_far_cluster or len(task.target) < settings.batch_size:
            statistics = "joint"
        else:
            statistics = "domain" if encoder else statistics_for_vectors(task)
        settings = replace(settings, statistics=statistics)
    if not len(task.target):
        task = replace(task, target=task.source)  # a plain open-set classifier: nothing shifts

    device = resolve_device(compute.device)
    with own_torch_state(task.seed, device, small=encoder is None):
        network = build_network(encoder, task.source.shape[1], settings)
        learner = Learner(network, kind(network.width, task.n_classes, settings), encoder, task)
        history = Loop(learner, task, compute).run()
        if learner.teacher is not None and kind.teacher_predicts:
            learner.network = learner.teacher
        learner.eval()
        seed_generators(task.seed, device)  # also where a checkpoint had left no epoch to run
        evidence = _evidence(learner, task, held_out_items)
        decision = learner.method.decide(evidence)
        network = learner.network.cpu().use(learner.target_domain)
        if encoder is None:
            model = Model(network.as_steps(), *decision, guard=guard)
            return Fit(model, history=history, failures=find_collapse(model, whole))
        example = {"pixels": torch.tensor(task.source[:2])}
        onnx = to_onnx(torch.nn.Sequential(learner.read, network), example, free={0: "items"})
        model = Model([], *decision)
        failures = find_no_match(model.judge(evidence.target)[1]) if len(whole.target) else []
        return Fit(model, history=history, network=onnx, failures=failures)


def _evidence(learner: Learner, task: Task, held_out: Array) -> Evidence:
    def features(items: Array, part: str = "source") -> Array:
        return np.asarray(learner.features(items, part).cpu())

    if learner.encoder in DIGIT_NETWORKS and len(held_out):
        # Each copy is changed in another way, which fills in the tail that the GEV is fitted to.
        held_out = held_out.repeat(max(_EVIDENCE_ITEMS // len(held_out), 1), axis=0)
    rows = balanced_rows(task.labels, _EVIDENCE_ITEMS, task.seed)
    background = task.background[sample_rows(len(task.background), _EVIDENCE_ITEMS, task.seed)]
    target = task.target[sample_rows(len(task.target), _EVIDENCE_ITEMS, task.seed)]
    return Evidence(
        head=as_affine(learner.method.head),
        source=features(task.source[rows]),
        labels=task.labels[rows],
        held_out=features(held_out),
        background=features(background),
        seed=task.seed,
        target=features(target, "target"),
        fewest=task.fewest,
    )


@contextmanager
def own_torch_state(seed: int, device: str, *, small: bool) -> Iterator[None]:
    """Leave the caller's random state and thread count as they were."""
    threads = torch.get_num_threads()
    with keeping_random_state(device), torch.enable_grad():
        seed_generators(seed, device)
        if small:  # on batches this small, threads spend more time meeting than they save
            torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
