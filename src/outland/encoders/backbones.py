"""Pretrained image models as modules from uint8 pixels (N, H, W, 3) to vectors."""

import json
import textwrap
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from outland.data.pixels import decode
from outland.encoders.graphs import FP32, Graph
from outland.encoders.quantise import quantise
from outland.encoders.rotation import FRAGILE_IN_DINOV2, FRAGILE_IN_SIGLIP, rotate_channels
from outland.encoders.runtimes import onnxruntime_network
from outland.encoders.siglip import image_half
from outland.encoders.torch_tools import allow_torchvision, keeping_random_state, to_onnx, weigh
from outland.encoders.weights import IMAGENET, is_siglip
from outland.errors import InputError

_SIZE = 224  # also for models whose configuration asks for more, as DINOv2's does
_LEAST_INT8_COSINE = 0.9
_WEIGHTS = "model.safetensors"


class Backbone(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, model: nn.Module, config: dict[str, Any], size: int = _SIZE) -> None:
        super().__init__()
        self.model = model
        self.size = min(size, config.get("input_size", [size])[-1])
        self.is_resized = (
            bool(config.get("fixed_input_size")) and self.size < config["input_size"][-1]
        )
        self.crop = None if config.get("squash") else float(config.get("crop_pct") or 1.0)
        self.register_buffer("mean", 255 * torch.tensor(config["mean"]), persistent=False)
        self.register_buffer("std", 255 * torch.tensor(config["std"]), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        vectors: Tensor = self.model(((pixels.float() - self.mean) / self.std).permute(0, 3, 1, 2))
        return vectors

    @property
    def example(self) -> Tensor:
        return torch.zeros(1, self.size, self.size, 3, dtype=torch.uint8)


class ClassTokenBlock(nn.Module):
    """A vision transformer's last block, computed for the only token that is read afterwards."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.block = block

    def forward(self, tokens: Tensor) -> Tensor:
        block, attention = self.block, self.block.attn
        heads = (3, attention.num_heads, attention.head_dim)
        qkv = attention.qkv(block.norm1(tokens)).reshape(-1, tokens.shape[1], *heads)
        query, key, value = qkv.permute(2, 0, 3, 1, 4).unbind(0)
        query, key = attention.q_norm(query[:, :, :1]), attention.k_norm(key)
        mixed = scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        first = tokens[:, :1] + block.ls1(attention.proj(mixed))
        output: Tensor = first + block.ls2(block.mlp(block.norm2(first)))
        return output


@keeping_random_state()
def load_backbone(path: Path) -> Backbone:
    """A timm or SigLIP folder, or AlexNet's weights as one file."""
    allow_torchvision()
    try:
        load = _siglip if is_siglip(path) else _timm_backbone if path.is_dir() else _alexnet
        return load(path).eval()
    except (OSError, KeyError, ValueError, RuntimeError, SafetensorError) as error:
        reason = textwrap.shorten(str(error), 200, placeholder=" …").rstrip(".: ")
        raise InputError(
            f"{path} is not a timm or SigLIP folder (config.json and its own {_WEIGHTS}) or "
            f"torchvision's AlexNet weights as a safetensors file ({reason})."
        ) from error


def _timm_backbone(folder: Path) -> Backbone:
    import timm

    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    preprocessing = IMAGENET | config.get("pretrained_cfg", {})
    options = config.get("model_args", {}) | {"num_classes": 0}
    if preprocessing.get("fixed_input_size"):
        options["img_size"] = min(_SIZE, preprocessing["input_size"][-1])
    published = timm.models.get_pretrained_cfg(config["architecture"])
    heads = published.classifier if published else None
    prefixes = tuple(f"{head}." for head in ([heads] if isinstance(heads, str) else heads or ()))
    weights = timm.models.clean_state_dict(load_file(folder / _WEIGHTS))
    # timm checks no key at all when it drops a classifier itself, so it is given none.
    headless = {key: value for key, value in weights.items() if not key.startswith(prefixes)}
    source = {"state_dict": headless, "custom_load": False, "num_classes": 0, "label_offset": 0}
    model: Any = timm.create_model(
        config["architecture"], pretrained=True, pretrained_cfg_overlay=source, **options
    )
    if "dinov2" in config["architecture"] and model.global_pool == "token":
        model.blocks[-1] = ClassTokenBlock(model.blocks[-1])
    return Backbone(model, preprocessing)


def _siglip(folder: Path) -> Backbone:
    model, size = image_half(folder)
    return Backbone(model, {"mean": (0.5,) * 3, "std": (0.5,) * 3, "squash": True}, size)


def _alexnet(file: Path) -> Backbone:
    from torchvision.models import alexnet

    model = alexnet()
    model.load_state_dict(load_file(file))
    model.classifier[-1] = nn.Identity()  # the papers read fc7
    return Backbone(model, IMAGENET)


def convert_backbone(source: Path, folder: Path) -> dict[str, Any]:
    backbone = load_backbone(source)
    tensors = weigh(backbone, source)
    (folder / FP32).write_bytes(to_onnx(backbone, {"pixels": backbone.example}, free={}))
    with torch.no_grad():
        width = backbone(backbone.example).shape[1]
    return {
        "tensors": tensors,
        "resized": backbone.is_resized,
        "size": backbone.size,
        "crop": backbone.crop,
        "width": width,
    }


@keeping_random_state()
def quantise_backbone(graph: Graph, int8: Path) -> None:
    backbone = load_backbone(source := graph.source())
    is_dinov2 = any(isinstance(part, ClassTokenBlock) for part in backbone.modules())
    if is_dinov2 or is_siglip(source):
        rotate_channels(backbone.model)
        fragile = FRAGILE_IN_DINOV2 if is_dinov2 else FRAGILE_IN_SIGLIP
        quantise(to_onnx(backbone, {"pixels": backbone.example}, free={}), int8, spare=fragile)
    else:
        quantise(graph.file(FP32), int8)
    _check_int8(graph.name, backbone, int8)


def _check_int8(name: str, backbone: Backbone, int8: Path) -> None:
    """Some networks, DINOv2-B among them, have activations so large that int8 ruins them."""
    from sklearn.datasets import load_sample_image

    pixels = decode(load_sample_image("china.jpg"), backbone.size, backbone.crop)[None].copy()
    with torch.no_grad():
        exact = backbone(torch.from_numpy(pixels))
    rounded = torch.from_numpy(onnxruntime_network(int8)({"pixels": pixels}))
    if torch.cosine_similarity(exact, rounded) < _LEAST_INT8_COSINE:
        raise InputError(f"int8 changes the vectors of {name} too much; use --precision fp32.")
