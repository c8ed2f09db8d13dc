"""Random changes to whole batches of images, (N, H, W, C) from 0 to 255."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample, interpolate

from outland.arrays import Array, sample_rows


@dataclass(frozen=True)
class Augmentation:
    """All images are zoomed, turned and shifted. Photographs are mirrored too, and digits are
    slanted, warped and given another stroke weight."""

    strength: float
    photographs: bool
    shrink: tuple[float, float] = (1.0, 1.0)  # the zoom across and down that the others vary around

    def __call__(self, pixels: Tensor) -> Tensor:
        if not self.strength:
            return pixels
        images = pixels.permute(0, 3, 1, 2).float() / 255
        grid = self._grid(images)
        # A grey digit lies on black, which is what zooming out should uncover. Other images go on
        # as their edges do: MPS lacks grid_sample's "border" padding, and this clamp is the same.
        if images.shape[1] > 1:
            edge = 1 - 1 / images.shape[2]  # trainable encoders take square images
            grid = grid.clamp(-edge, edge)
        images = grid_sample(images, grid, align_corners=False)
        if not self.photographs:
            images = self._retouch(images)
        return 255 * images.permute(0, 2, 3, 1)

    def _grid(self, images: Tensor) -> Tensor:
        n = len(images)
        zoom, stretch, turn, slant, x, y = self._uniform(images, 6, n)
        across = self.shrink[0] * (0.15 * zoom + 0.2 * stretch).exp()
        down = self.shrink[1] * (0.15 * zoom).exp()
        if self.photographs:
            across, slant = across * _signs(images), 0 * slant
        cos, sin = (math.radians(10) * turn).cos(), (math.radians(10) * turn).sin()
        rows = [
            across * cos,
            across * (0.3 * slant - sin),
            0.1 * x,
            down * sin,
            down * cos,
            0.1 * y,
        ]
        grid = affine_grid(torch.stack(rows, dim=1).view(n, 2, 3), list(images.shape), False)
        if self.photographs:
            return grid
        warp = 0.12 * self._uniform(images, n, 2, 4, 4)
        warp = interpolate(warp, images.shape[2:], mode="bilinear", align_corners=True)
        return grid + warp.permute(0, 2, 3, 1)

    def _retouch(self, images: Tensor) -> Tensor:
        # Raising the contrast around a high or a low grey makes strokes thin or thick.
        pivot, contrast = self._uniform(images, 2, len(images), 1, 1, 1).unbind()
        pivot = (0.5 + 0.4 * pivot).clamp(0, 0.9) * images.amax(dim=(1, 2, 3), keepdim=True)
        return ((images - pivot) * (1 + contrast.abs()) + pivot).clamp(0, 1)

    def _uniform(self, like: Tensor, *shape: int) -> Tensor:
        return self.strength * (2 * torch.rand(shape, device=like.device) - 1)


def _signs(images: Tensor) -> Tensor:
    return torch.randint(2, (len(images),), device=images.device) * 2.0 - 1


def size_ratio(source: Array, target: Array) -> tuple[float, float]:
    """How much wider and taller the source's grey digits are than the target's."""
    # Zooming in any further would crop strokes, and turn a 2 into a 7.
    across, down = np.clip(_ink_spread(source) / _ink_spread(target), 0.85, 2.0).tolist()
    return across, down


def _ink_spread(images: Array) -> Array:
    ink = images[sample_rows(len(images), 2000)].sum(axis=(0, 3)) + 1e-6
    profiles = ink.sum(axis=0), ink.sum(axis=1)
    return np.sqrt([np.cov(np.arange(len(each)), aweights=each, ddof=0) for each in profiles])
