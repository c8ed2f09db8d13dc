"""Training with other libraries. Each function returns one that trains for n steps.

skada and pytorch-adapt are not among Outland's dependencies:
pip install skada[deep] pytorch-adapt "pytorch-metric-learning<3"
"""

from itertools import islice

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from outland import reverse_gradient
from outland.encoders.torch_tools import allow_torchvision

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def networks(task, outputs):
    """The layers that Outland trains: an encoder, a head, and a domain discriminator."""

    def activate(norm):
        return nn.LeakyReLU(), norm

    if task.source.ndim == 2:
        width = 100
        encoder = nn.Sequential(
            nn.Linear(task.source.shape[1], width), *activate(nn.BatchNorm1d(width))
        )
    else:
        width = 500
        encoder = nn.Sequential(
            *(nn.Conv2d(1, 20, 5), nn.MaxPool2d(2), *activate(nn.BatchNorm2d(20))),
            *(nn.Conv2d(20, 50, 5), nn.MaxPool2d(2), *activate(nn.BatchNorm2d(50))),
            *(nn.Flatten(), nn.Dropout(), nn.Linear(800, width), *activate(nn.BatchNorm1d(width))),
        )
    hidden = nn.Linear(width, 100), nn.ReLU(), nn.Linear(100, 100), nn.ReLU()
    return (
        encoder.to(DEVICE),
        nn.Linear(width, outputs).to(DEVICE),
        nn.Sequential(*hidden, nn.Linear(100, 1), nn.Flatten(0)).to(DEVICE),
    )


def floats(items):
    return (
        items
        if items.ndim == 2
        else items.transpose(0, 3, 1, 2).astype(np.float32, order="C") / 127.5 - 1
    )


def batches(size, items, *more):
    dataset = TensorDataset(*map(torch.from_numpy, (floats(items), *more)))
    while True:
        for batch in DataLoader(dataset, size, shuffle=True, drop_last=True):
            yield [part.to(DEVICE) for part in batch]


def with_skada(method, task, size):
    from skada.deep import DAN, DANN

    class Classifier(nn.Sequential):
        def forward(self, x, sample_weight=None):
            return super().forward(x)

    encoder, head, discriminator = networks(task, task.n_classes)
    options = {"batch_size": size, "train_split": None, "optimizer": torch.optim.Adam, "verbose": 0}
    options |= {"lr": 1e-3, "max_epochs": 1, "warm_start": True, "device": DEVICE}
    if method == "dann":

        class Reversed(nn.Sequential):
            def forward(self, x, sample_weight=None):
                return super().forward(reverse_gradient(x)).sigmoid()

        net = DANN(
            Classifier(encoder, head), "0", domain_classifier=Reversed(discriminator), **options
        )
    else:
        net = DAN(Classifier(encoder, head), "0", **options)
    source, target = floats(task.source), floats(task.target)

    def train(steps):
        # Its epoch is one pass over the source, so the data is cut or repeated to fit.
        for start in range(0, steps, 100):
            rows = np.arange(min(100, steps - start) * size)
            x = np.concatenate([source[rows % len(source)], target[rows % len(target)]])
            y = np.concatenate([task.labels[rows % len(source)], np.full(len(rows), -1)])
            net.fit(x, y, sample_domain=np.repeat([1, -1], len(rows)))

    return train


def with_pytorch_adapt(method, task, size):
    allow_torchvision()
    from pytorch_adapt.hooks import AlignerHook, AlignerPlusCHook, DANNHook
    from pytorch_adapt.layers import MMDLoss

    models = dict(zip("GCD", networks(task, task.n_classes), strict=True))
    optimisers = [torch.optim.Adam(model.parameters()) for model in models.values()]
    if method == "dann":
        hook = DANNHook(optimisers)
    else:
        mmd = MMDLoss(kernel_scales=torch.tensor([0.25, 0.5, 1, 2, 4]), mmd_type="quadratic")
        hook = AlignerPlusCHook(optimisers[:2], aligner_hook=AlignerHook(mmd))
    pairs = zip(batches(size, task.source, task.labels), batches(size, task.target), strict=True)
    zeros = torch.zeros(size, device=DEVICE)
    domains = {"src_domain": zeros, "target_domain": zeros + 1}

    def train(steps):
        for (source, labels), (target,) in islice(pairs, steps):
            hook(
                models | domains | {"src_imgs": source, "src_labels": labels, "target_imgs": target}
            )

    return train
