"""Each method's losses in a usual loop: a DataLoader, a pass for each domain, stock Adam."""

from copy import deepcopy

import numpy as np
import torch
from peers import DEVICE, batches, networks
from torch import nn
from torch.nn.functional import (
    binary_cross_entropy,
    binary_cross_entropy_with_logits,
    cosine_similarity,
    cross_entropy,
    normalize,
)

from outland import reverse_gradient


def plainly(method, task, size):
    """Returns a function that trains for n steps."""
    model = PLAIN[method](task, size).to(DEVICE)
    optimiser = torch.optim.Adam(model.parameters(), weight_decay=1e-6)
    sources = batches(size, task.source, task.labels)

    def train(steps):
        for _ in range(steps):
            source, labels = next(sources)
            loss = model(model.encoder(source), labels)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            model.after_step()
        return loss.item()  # waits for a GPU

    return train


def entropy(logits):
    p = logits.softmax(dim=1)
    return -(p * (p + 1e-8).log()).sum(dim=1)


class SourceOnly(nn.Module):
    unknown_output = False

    def __init__(self, task, size):
        super().__init__()
        self.k = task.n_classes
        self.encoder, self.head, self.discriminator = networks(task, self.k + self.unknown_output)
        self.width = self.head.in_features
        self.targets = batches(size, task.target, np.arange(len(task.target)))
        self.others = batches(size, task.background)

    def forward(self, source, labels):
        return cross_entropy(self.head(source), labels) + self.terms(source, labels)

    def terms(self, source, labels):
        return 0

    def after_step(self):
        pass

    def target(self):
        return self.encoder(next(self.targets)[0])

    def domain(self, source, target, weights):
        s, t = (self.discriminator(reverse_gradient(part)) for part in (source, target))
        loss = binary_cross_entropy_with_logits(s, torch.zeros_like(s))
        return loss + binary_cross_entropy_with_logits(
            t, torch.ones_like(t), weights, reduction="sum"
        )


class Adagev(SourceOnly):
    def terms(self, source, labels):
        target, background = self.target(), self.encoder(*next(self.others))
        weights = (-entropy(self.head(target)).detach()).softmax(dim=0)
        return 0.5 * self.domain(source, target, weights) - entropy(self.head(background)).mean()


class Osbp(SourceOnly):
    unknown_output = True

    def terms(self, source, labels):
        return self.adversarial(self.target())[0]

    def adversarial(self, target):
        p = self.head(reverse_gradient(target)).softmax(dim=1)
        q = p[:, -1].clamp(1e-6, 1 - 1e-6)
        return -(q.log() + (1 - q).log()).mean() / 2, p.argmax(dim=1)


class ScaScm(Osbp):
    def __init__(self, task, size):
        super().__init__(task, size)
        self.centroids = [list(torch.randn(self.k, self.width, device=DEVICE)) for _ in range(2)]

    def terms(self, source, labels):
        def rho(a, b):
            return ((cosine_similarity(a.detach(), b, dim=-1) + 1) / 2).clamp(0, 1)

        (of_source, of_target), k, target = self.centroids, self.k, self.target()
        loss, guesses = self.adversarial(target)
        for c in range(k):
            old, moved = of_source[c], []
            both = (of_source, source[labels == c]), (of_target, target[guesses == c])
            for stored, members in both:
                new = stored[c]
                if len(members):
                    new = torch.lerp(new, members.mean(dim=0), rho(members.mean(dim=0), old))
                moved.append(new)
                stored[c] = new.detach()
            loss = loss + 0.005 * (moved[0] - moved[1]).square().sum()
        all_source, all_target = torch.stack(of_source), torch.stack(of_target)
        unknown = target[guesses == k]
        for c, centre in enumerate(of_source):
            squared = (source[labels == c][:, None] - all_source).square().sum(dim=2)
            loss = loss + 0.01 * (squared[:, c] / (squared.sum(dim=1) - squared[:, c] + 1e-6)).sum()
            gaps, known = (all_target - centre).norm(dim=1), target[guesses == c]
            pull = (1 - rho(known, centre)).sqrt() * (known - centre).square().sum(dim=1)
            shortfall = ((gaps.sum() - gaps[c]) / k - (unknown - centre).norm(dim=1)).clamp_min(0)
            push = rho(unknown, centre).sqrt() * shortfall.square() / k
            loss = loss + 1e-4 * (pull.sum() + push.sum()) / len(target)
        return loss


class Sta(SourceOnly):
    """Its last phase, which takes two thirds of the steps."""

    unknown_output = True

    def __init__(self, task, size):
        super().__init__(task, size)
        self.separator = nn.Sequential(deepcopy(self.encoder), nn.Linear(self.width, 1))

    def terms(self, source, labels):
        items, _ = next(self.targets)
        target = self.encoder(items)
        with torch.no_grad():
            known = self.separator(items)[:, 0].sigmoid()
        logits, weights = self.head(target), known / known.sum()
        lowest, rows = known.topk(len(items) // 4, largest=False)
        unknown = cross_entropy(logits[rows], torch.full_like(rows, self.k), reduction="none")
        loss = 0.3 * self.domain(source, target, weights) + 0.1 * (weights * entropy(logits)).sum()
        return loss + (unknown * (lowest < 0.5)).mean()


class Kase(SourceOnly):
    def __init__(self, task, size):
        super().__init__(task, size)
        self.student = nn.Sequential(self.encoder, self.head)
        self.teacher = deepcopy(self.student).requires_grad_(False)
        self.detector = nn.Sequential(
            nn.Linear(self.k, 48), nn.ReLU(), nn.Linear(48, 24), nn.ReLU(), nn.Linear(24, 1)
        )

    def terms(self, source, labels):
        (items, _), background = next(self.targets), self.student(*next(self.others))
        student, logits = self.student(items).softmax(dim=1), self.teacher(items)
        teacher, shares = logits.softmax(dim=1), student.mean(dim=0)
        consistency = ((-entropy(logits)).exp() * (student - teacher).square().mean(dim=1)).mean()
        balance = binary_cross_entropy(shares, torch.full_like(shares, 1 / self.k))
        loss = 10 * consistency + 0.1 * (teacher.amax(dim=1) > 0.6).float().mean() * balance
        for wanted, each in enumerate([self.head(source), background]):
            guess = self.detector(each.detach().softmax(dim=1))
            loss = loss + 5 * binary_cross_entropy_with_logits(
                guess, torch.full_like(guess, wanted)
            )
        return loss - 5 / self.k * entropy(background).mean()

    @torch.no_grad()
    def after_step(self):
        for mean, new in zip(self.teacher.parameters(), self.student.parameters(), strict=True):
            mean.mul_(0.99).add_(0.01 * new)


class Ovanet(SourceOnly):
    def __init__(self, task, size):
        super().__init__(task, size)
        self.open = nn.Linear(self.width, 2 * self.k)

    def terms(self, source, labels):
        p, q = (self.open(x).view(-1, 2, self.k).softmax(dim=1) for x in (source, self.target()))
        own = nn.functional.one_hot(labels, self.k)
        positive = (-(p[:, 1] + 1e-8).log() * own).sum(dim=1).mean()
        negative = (-(p[:, 0] + 1e-8).log() * (1 - own)).amax(dim=1).mean()
        return 0.5 * (positive + negative) - 0.1 * (q * (q + 1e-8).log()).sum(dim=1).mean()


class WithMemory(SourceOnly):
    def __init__(self, task, size):
        super().__init__(task, size)
        stored = min(len(task.target), 2048)
        self.register_buffer("memory", normalize(torch.randn(stored, self.width)))

    def forward(self, source, labels):
        items, rows = next(self.targets)
        target, rows = normalize(self.encoder(items)), rows % len(self.memory)
        self.memory[rows] = target.detach()
        neighbours = target @ self.memory.T
        neighbours[torch.arange(len(rows)), rows] = -1
        loss = cross_entropy(self.cosines(normalize(source)) / 0.1, labels)
        return loss + self.target_terms(target, neighbours)

    def cosines(self, features):
        return features @ normalize(self.head.weight).T


class Dance(WithMemory):
    def target_terms(self, target, neighbours):
        classes = self.cosines(target)
        gaps = (entropy(classes / 0.1) - np.log(self.k) / 2).abs()
        clustering = entropy(torch.cat([classes, neighbours], dim=1) / 0.1).mean()
        return 0.05 * (clustering - (gaps * (gaps > 0.5)).mean())


class Uniot(WithMemory):
    """Without the two transports, which Outland solves once an epoch."""

    def __init__(self, task, size):
        super().__init__(task, size)
        self.clusters = nn.Linear(self.width, 50, bias=False)
        self.register_buffer("room", torch.zeros(50))

    def target_terms(self, target, neighbours):
        n, features = len(target), torch.cat([target, self.memory[neighbours.argmax(dim=1)]])
        cosines = features @ normalize(self.clusters.weight).T
        own, others = (cosines.detach() / 0.05 + self.room).softmax(dim=1).chunk(2)
        logits = cosines / 0.1
        loss = cross_entropy(logits[:n], own) / 2 + cross_entropy(logits[:n], others) / 4
        loss = loss + cross_entropy(logits[n:], own) / 4
        classes = self.cosines(target)
        top, guesses = classes.detach().max(dim=1)
        if (chosen := top > 0.5).any():
            loss = loss + cross_entropy(classes[chosen] / 0.1, guesses[chosen])
        return 0.1 * loss


PLAIN = {
    "source-only": SourceOnly,
    "adagev": Adagev,
    "osbp": Osbp,
    "sca-scm": ScaScm,
    "sta": Sta,
    "kase": Kase,
    "dance": Dance,
    "ovanet": Ovanet,
    "uniot": Uniot,
}
