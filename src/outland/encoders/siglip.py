"""SigLIP's two halves, from a checkpoint in transformers' format and without transformers.

Tschannen et al., SigLIP 2, 2025. Both are plain transformers, which timm's blocks can run.
"""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn.functional import normalize

from outland.arrays import Array
from outland.encoders.torch_tools import allow_torchvision
from outland.encoders.weights import IMAGE_HALF, TEXT_HALF, siglip_config
from outland.errors import InputError
from outland.progress import progress

_TIMM_NAMES = {
    r"^embeddings.patch_embedding": "patch_embed.proj",
    r"^embeddings.position_embedding.weight": "pos_embed",
    r"^encoder.layers": "blocks",
    r"^(post_layernorm|final_layer_norm)": "norm",
    r"^head.(attention.)?(?=mlp|probe|layernorm|in_proj|out_proj)": "attn_pool.",
    r"layer_?norm": "norm",
    r"self_attn": "attn",
    r"out_proj": "proj",
    r"probe": "latent",
}
_TOKENS = "embeddings.token_embedding.weight"


class UnitLength(nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return normalize(vectors, dim=1)


def image_half(folder: Path) -> tuple[nn.Module, int]:
    """From pixels in [−1, 1] to unit vectors; and the size of its pictures."""
    from timm.models.vision_transformer import VisionTransformer

    config = siglip_config(folder, "vision_config")
    with torch.device("meta"):  # spares making weights that would be replaced
        model: Any = VisionTransformer(
            img_size=config["image_size"],
            patch_size=config["patch_size"],
            embed_dim=config["hidden_size"],
            depth=config["num_hidden_layers"],
            num_classes=0,
            class_token=False,
            global_pool="map",
            weight_init="skip",
            **_block_options(config),
        )
    weights = _weights(folder, IMAGE_HALF)
    weights["pos_embed"] = weights["pos_embed"][None]
    for kind in "weight", "bias":
        both, width = weights.pop(f"attn_pool.in_proj_{kind}"), config["hidden_size"]
        weights[f"attn_pool.q.{kind}"], weights[f"attn_pool.kv.{kind}"] = both[:width], both[width:]
    model.load_state_dict(weights, assign=True)
    model.head = UnitLength()
    return model, config["image_size"]


def text_vectors(folder: Path, texts: Sequence[str]) -> Array:
    """Unit vectors, each the same whichever texts come with it."""
    allow_torchvision()
    try:
        with torch.no_grad():
            return _text_vectors(folder, texts)
    except Exception as error:  # tokenizers raises no narrower kind
        raise InputError(
            f"{folder} lacks a whole text half with its tokenizer.json "
            f"({type(error).__name__}); download or copy it again."
        ) from error


def _text_vectors(folder: Path, texts: Sequence[str]) -> Array:
    from timm.models.vision_transformer import Block
    from tokenizers import Tokenizer

    config, weights = siglip_config(folder, "text_config"), _weights(folder, TEXT_HALF)
    positions, width = weights.pop("pos_embed"), config["hidden_size"]
    with torch.device("meta"):
        blocks = (
            Block(width, **_block_options(config)) for _ in range(config["num_hidden_layers"])
        )
        model = nn.ModuleDict(
            {
                "blocks": nn.Sequential(*blocks),
                "norm": nn.LayerNorm(width, eps=1e-6),
                "head": nn.Linear(width, len(weights["head.bias"])),
            }
        )
    model.eval().load_state_dict(weights, assign=True)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    # It was trained on texts padded to full length, unmasked, and reads the last place.
    pad = tokenizer.padding or {"pad_id": tokenizer.token_to_id("</s>")}
    tokenizer.enable_padding(pad_id=pad["pad_id"], length=len(positions))
    tokenizer.enable_truncation(len(positions))
    vectors = []
    with (
        safe_open(folder / "model.safetensors", "pt") as file,
        progress("Reading names", len(texts)) as advance,
    ):
        table = file.get_slice(f"{TEXT_HALF}.{_TOKENS}")  # 786 MB, so it stays on the disk
        for text in texts:
            tokens = torch.stack([table[k] for k in tokenizer.encode(text).ids]) + positions
            vectors.append(model["head"](model["norm"](model["blocks"](tokens[None])[:, -1])))
            advance(1)
    return normalize(torch.cat(vectors), dim=1).numpy()


def _block_options(config: dict[str, Any]) -> dict[str, Any]:
    return {
        "num_heads": config["num_attention_heads"],
        "mlp_ratio": (config["intermediate_size"] + 0.5) / config["hidden_size"],  # rounded down
        "qkv_bias": True,
        "act_layer": partial(nn.GELU, approximate="tanh"),
        "norm_layer": partial(nn.LayerNorm, eps=1e-6),
    }


def _weights(folder: Path, half: str) -> dict[str, Tensor]:
    """Under timm's names, with queries, keys and values in one matrix."""
    weights = {}
    with safe_open(folder / "model.safetensors", "pt") as file:
        for key in file.keys():  # noqa: SIM118 (it is no dict)
            if (name := key.removeprefix(f"{half}.")) in (key, _TOKENS):
                continue
            for theirs, ours in _TIMM_NAMES.items():
                name = re.sub(theirs, ours, name)
            weights[name] = file.get_tensor(key).float()
    for name in [name for name in weights if ".q_proj." in name]:
        parts = [weights.pop(name.replace("q_proj", f"{part}_proj")) for part in "qkv"]
        weights[name.replace("q_proj", "qkv")] = torch.cat(parts)
    return weights
