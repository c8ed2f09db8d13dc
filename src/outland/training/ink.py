"""Brings photographed digits to the form of scanned ones: light strokes on black."""

import numpy as np
import torch
from torch import Tensor, nn

from outland.arrays import Array, sample_rows

_PRINTED_WIDTH = 0.7  # of a house number's digit, against a handwritten one of the same height


class Ink(nn.Module):
    """From (N, 32, 32, C) to (N, 32, 32, 1), both from 0 to 255. Each image is read alone."""

    def forward(self, pixels: Tensor) -> Tensor:
        def mean(part: Tensor) -> Tensor:
            return part.mean(dim=(1, 2), keepdim=True)

        grey = pixels.float().mean(dim=3, keepdim=True)
        # The digit is in the middle. Its neighbours are beside it, and not above or below.
        ground = (mean(grey[:, :4, 6:26]) + mean(grey[:, -4:, 6:26])) / 2
        light = torch.where(mean(grey[:, 6:26, 10:22]) >= ground, grey, -grey)
        middle = light[:, 4:28, 8:24]
        black = mean(middle) - 0.4 * mean((middle - mean(middle)).square()).sqrt()
        span = 0.7 * (middle.amax(dim=(1, 2), keepdim=True) - black)
        return 255 * ((light - black) / span.clamp_min(0.1)).clamp(0, 1)


def width_ratio(source: Array, target: Array) -> float:
    """How much wider the source's digits are. Neighbours in a photograph defeat a measurement."""
    return float(_PRINTED_WIDTH ** (_is_in_colour(source) - _is_in_colour(target)))


def _is_in_colour(images: Array) -> int:
    return int(np.ptp(images[sample_rows(len(images), 100)], axis=3).any())
