"""One centroid per known class and domain, moved a little by every batch."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from outland.methods.trained import sum_over_processes


def similarity(a: Tensor, b: Tensor) -> Tensor:
    """ρ = (cos + 1)/2 along the last axis, without gradient."""
    return ((cosine_similarity(a.detach(), b.detach(), dim=-1) + 1) / 2).clamp(0, 1)


def class_means(features: Tensor, labels: Tensor, n_known: int) -> tuple[Tensor, Tensor]:
    """The means (K, D) over all processes, and whether each class has an item (K, 1)."""
    members = (torch.arange(n_known, device=labels.device)[:, None] == labels).to(features.dtype)
    counts = sum_over_processes(members.sum(dim=1, keepdim=True))
    return sum_over_processes(members @ features) / counts.clamp_min(1), counts > 0


class Centroids(nn.Module):
    source: Tensor
    target: Tensor

    def __init__(self, n_known: int, n_features: int) -> None:
        super().__init__()
        self.n_known = n_known
        self.register_buffer("source", torch.zeros(n_known, n_features))
        self.register_buffer("target", torch.zeros(n_known, n_features))

    @torch.no_grad()
    def reset(self, source: Tensor, labels: Tensor, target: Tensor, guesses: Tensor) -> None:
        """A class with no target item starts at its source centroid."""
        self.source.copy_(class_means(source, labels, self.n_known)[0])
        means, present = class_means(target, guesses, self.n_known)
        self.target.copy_(torch.where(present, means, self.source))

    def update(
        self, source: Tensor, labels: Tensor, target: Tensor, guesses: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Returns the new centroids with a gradient through this batch's means."""
        moved = []
        for old, features, classes in (self.source, source, labels), (self.target, target, guesses):
            means, present = class_means(features, classes, self.n_known)
            # Both weights compare with the source centroid, which damps bad pseudo-labels.
            weight = similarity(means, self.source)[:, None] * present
            moved.append(torch.lerp(old.clone(), means, weight))
        self.source.copy_(moved[0].detach())
        self.target.copy_(moved[1].detach())
        return moved[0], moved[1]
