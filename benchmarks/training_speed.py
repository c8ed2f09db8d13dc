"""Training and fitting beside the peers: python training_speed.py DATA [vectors] [lenet] [auto]

DATA holds features/ and digits/. A peer gets the better of one thread and all of them. Both
sides use a CUDA GPU if there is one.
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import peers
import torch
from plain_loops import PLAIN, plainly
from timing import report, seconds

from outland import OpenSetClassifier
from outland.data.items import Images
from outland.encoders.base import Compute
from outland.encoders.devices import resolve_device
from outland.encoders.images import Pixels
from outland.experiments.protocol import load_protocol
from outland.methods import find_method
from outland.methods.base import Task
from outland.settings import make_settings
from outland.training import own_torch_state
from outland.training.learner import Learner
from outland.training.loop import Loop
from outland.training.networks import build_network

THREADS = torch.get_num_threads()
PEERS = {"skada": peers.with_skada, "pytorch-adapt": peers.with_pytorch_adapt}


def make_task(source, target, protocol, prepare):
    source, target, split = np.load(source), np.load(target), load_protocol(protocol)
    names = source["y"].astype(str)
    known, background = np.isin(names, split.known), np.isin(names, split.background)
    labels = np.unique(names[known], return_inverse=True)[1]
    items = prepare(target["x"][~np.isin(target["y"].astype(str), split.background)][:8000])
    x = prepare(source["x"])
    return Task(x[known], labels, x[background], items, len(split.known))


def office(data):
    files = (data / "features" / f"office31_{name}.npz" for name in ("amazon", "webcam"))
    return make_task(*files, "office31-c", lambda x: x.astype(np.float32))


def our_step(method, task, size, steps, encoder):
    """Whole epochs with all that starts them, but without augmentation, which the peers lack."""
    kind = find_method(method)
    given = {"batch_size": size, "epoch_steps": steps, "width": 100}
    given |= {"augment": 0, "augment_target": 0, "noise": 0}
    settings = make_settings(kind.Settings, given)
    with own_torch_state(0, resolve_device("auto"), small=encoder is None):
        network = build_network(encoder, task.source.shape[1], settings)
        learner = Learner(network, kind(network.width, task.n_classes, settings), encoder, task)
        loop = Loop(learner, task, Compute(cache=False))
        return seconds(lambda: loop.epoch(settings.epochs // 2), repeats=3) / steps


def their_step(train, steps):
    train(3)
    times = []
    for threads in sorted({1, THREADS}):
        torch.set_num_threads(threads)
        times.append(seconds(partial(train, steps), repeats=3) / steps)
    return min(times)


def compare(task, size, epoch_steps, their_steps, encoder):
    for method in "dann", "dan", *PLAIN:
        others = {"plain loop": plainly} if method in PLAIN else PEERS
        theirs = {
            name: their_step(make(method, task, size), their_steps) for name, make in others.items()
        }
        fastest = min(theirs, key=theirs.get)
        ours = our_step(method, task, size, epoch_steps, encoder)
        job = f"A step of `{method}`, {encoder or 'vectors'}, batch {size}"
        report(job, 1000 * ours, fastest, 1000 * theirs[fastest], "ms")


def vectors(data):
    compare(office(data), 32, 150, 100, None)


def lenet(data):
    files = (data / "digits" / f"{name}_train.npz" for name in ("usps", "mnist"))
    task = make_task(*files, "digits-adagev", lambda x: Pixels(28, 1).pixels(Images(x)).values)
    compare(task, 64, 50, 10, "lenet")


def auto(data):
    task = office(data)
    ours = seconds(lambda: OpenSetClassifier().fit(task.source, task.labels, task.target), 3)
    torch.set_num_threads(1)
    theirs = seconds(partial(peers.with_skada("dann", task, 32), 5000))
    report("Fitting `auto`, amazon to webcam", ours, "skada's DANN, 5,000 steps", theirs)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    jobs = {job.__name__: job for job in (vectors, lenet, auto)}
    for name in sys.argv[2:] or jobs:
        jobs[name](Path(sys.argv[1]))
