"""Tells which of the built-in encoders a folder holds, and writes its graph."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from outland.encoders.cache import digest
from outland.encoders.graphs import MIXED, TOKENIZER
from outland.encoders.mixed.images import write_dinov2, write_siglip
from outland.encoders.mixed.texts import write_distiluse, write_minilm
from outland.errors import InputError

_WRITERS = {
    "siglip": write_siglip,
    "vit_small_patch14_dinov2": write_dinov2,
    "bert": write_minilm,
    "distilbert": write_distiluse,
}


def convert(source: Path, folder: Path) -> dict[str, Any]:
    """The caller checks by their hash that the weights are the expected ones."""
    try:
        config = json.loads((source / "config.json").read_bytes())
        write = _WRITERS[config.get("model_type") or config["architecture"]]
        facts = write(source, folder / MIXED)
        if "length" not in facts:
            return facts
        spec = json.loads((source / TOKENIZER).read_bytes())
    except (OSError, KeyError, ValueError, SafetensorError) as error:
        raise InputError(
            f"{source} is not a whole copy of the model's encoder ({type(error).__name__}: "
            f"{error}); download or copy it again."
        ) from error
    tokenizer = json.dumps(spec | {"padding": None, "truncation": None}).encode()
    (folder / TOKENIZER).write_bytes(tokenizer)
    return facts | {"tokenizer": digest(tokenizer).hex()}
