"""Rewrites DINOv2 or SigLIP so that it computes the same vectors, and loses far less in int8.

A few channels between its blocks are many times larger than the rest, and one scale for all would
round the rest away. A rotation spreads them over every channel, and is absorbed by the weights.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

# Products that stay in fp32: the two rotations, the layers whose few loud neurons no rotation
# reaches (found by rounding one layer at a time), and those at the end, which cost next to nothing.
FRAGILE_IN_DINOV2 = r"norm_pre|turn_back|blocks\.[012]/mlp/fc2|blocks\.11/(mlp|proj)"
FRAGILE_IN_SIGLIP = r"norm_pre|turn_back|blocks\.0/|blocks\.[59]/mlp/fc2|attn_pool"


@torch.no_grad()
def rotate_channels(model: Any) -> None:
    """`model` is a timm vision transformer. Its last block may be a `ClassTokenBlock`."""
    turn = _rotation(model.embed_dim)
    for block in (getattr(each, "block", each) for each in model.blocks):
        _read_rotated(block.norm1, block.attn.qkv, turn)
        _write_rotated(block.attn.proj, block.ls1, turn)
        _read_rotated(block.norm2, block.mlp.fc1, turn)
        _write_rotated(block.mlp.fc2, block.ls2, turn)
    model.norm_pre = _product(turn)  # both leave this place before their blocks empty
    model.blocks.add_module("turn_back", _product(turn.T))


def _rotation(width: int) -> Tensor:
    """It leaves the all-ones direction alone, so it commutes with a plain layer norm."""
    # This generator's numbers never change, so every machine builds the same network.
    noise = torch.from_numpy(np.random.RandomState(0).standard_normal((width, width)))
    centring = torch.eye(width, dtype=torch.float64) - 1 / width
    return torch.matrix_exp(centring @ (noise - noise.T) @ centring).float()


def _read_rotated(norm: nn.LayerNorm, layer: nn.Linear, turn: Tensor) -> None:
    layer.bias.add_(layer.weight @ norm.bias)
    weight = layer.weight * norm.weight
    # Normalised values sum to 0, so a row's mean does nothing but use up its range.
    layer.weight.copy_((weight - weight.mean(dim=1, keepdim=True)) @ turn.T)
    norm.reset_parameters()


def _write_rotated(layer: nn.Linear, scale: Any, turn: Tensor) -> None:
    gamma = getattr(scale, "gamma", torch.ones(len(turn)))  # SigLIP has none
    layer.weight.copy_(turn * gamma @ layer.weight)
    layer.bias.copy_(turn * gamma @ layer.bias)
    gamma.fill_(1)


def _product(weight: Tensor) -> nn.Linear:
    layer = nn.Linear(len(weight), len(weight), bias=False)
    layer.weight.copy_(weight)
    return layer
