"""sentence-transformers models as modules from token ids to vectors."""

import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from outland.encoders.cache import digest
from outland.encoders.graphs import FP32, TOKENIZER
from outland.encoders.torch_tools import allow_torchvision, keeping_random_state, to_onnx, weigh
from outland.errors import InputError

_USUAL_WINDOW = 512  # tokens, for a model that states no limit


class SentenceModel(nn.Module):
    """Takes texts of one length, so nothing is padded or masked.

    `configured` says whether to follow the model's `default_prompt_name` and `truncate_dim`.
    """

    def __init__(self, model: Any, *, configured: bool) -> None:
        super().__init__()
        self.model = model
        self.prompt = model.prompts.get(model.default_prompt_name, "") if configured else ""
        self.dimensions = model.truncate_dim if configured else None
        self.tokenizer = _prompting(model.tokenizer.backend_tokenizer, self.prompt)
        # What two unlike texts share. A vocabulary may know neither animal, but knows its own word.
        own = self.tokenizer.decode([self.tokenizer.get_vocab_size() // 2]).strip()
        first, second = (self.tokenizer.encode(t).ids for t in ("cat", f"{own} dog {own}".strip()))
        self.head = _common_start(first, second)
        self.tail = _common_start(first[::-1], second[::-1])

    def forward(self, token_ids: Tensor) -> Tensor:
        features: dict[str, Any] = {
            "input_ids": token_ids,
            "attention_mask": torch.ones_like(token_ids),
        }
        if self.prompt:  # some models leave it out of their mean
            features["prompt_length"] = self.head
        vectors: Tensor = self.model(features)["sentence_embedding"]
        return vectors[:, : self.dimensions] if self.dimensions else vectors


def _common_start(first: list[int], second: list[int]) -> int:
    return next((k for k, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), 0)


def _prompting(tokenizer: Any, prompt: str) -> Any:
    """A copy that never pads or cuts, and puts the prompt before each text."""
    from tokenizers import Tokenizer

    spec = json.loads(tokenizer.to_str()) | {"padding": None, "truncation": None}
    if prompt:
        steps = [{"type": "Prepend", "prepend": prompt}, spec["normalizer"]]
        spec["normalizer"] = {"type": "Sequence", "normalizers": list(filter(None, steps))}
    return Tokenizer.from_str(json.dumps(spec))


@keeping_random_state()
def load_sentence_model(folder: Path, *, configured: bool = True) -> SentenceModel:
    allow_torchvision()
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar
    except ImportError as error:
        raise InputError(
            "Texts need an extra on a GPU, with a chosen precision or with an encoder of your "
            'own: run pip install ".[text]" in a clone of Outland.'
        ) from error
    disable_progress_bar()
    options = {"use_safetensors": True, "attn_implementation": "eager"}
    try:
        model = SentenceTransformer(
            str(folder), device="cpu", local_files_only=True, model_kwargs=options
        )
        _check_whole(model)
    except Exception as error:  # each part's loader fails in its own way
        raise InputError(
            f"{folder} is not a whole sentence-transformers model with safetensors weights "
            f"({str(error).splitlines()[0].rstrip('.')}); download or copy it again."
        ) from error
    return SentenceModel(model.float(), configured=configured).eval()  # some come in 16 bits


def _check_whole(model: Any) -> None:
    """transformers makes up for absent weights with random ones, and for absent words with none."""
    network = model.transformers_model
    if 2 * len(model.tokenizer) < network.get_input_embeddings().num_embeddings:
        raise ValueError("its tokeniser's vocabulary is missing")
    _, report = type(network).from_pretrained(
        network.name_or_path, use_safetensors=True, local_files_only=True, output_loading_info=True
    )
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise ValueError(f"its weights lack {missing[0]}")


def convert_sentence_model(source: Path, folder: Path, *, configured: bool) -> dict[str, Any]:
    module = load_sentence_model(source, configured=configured)
    tensors = weigh(module, source)
    tokenizer = module.tokenizer.to_str()
    (folder / TOKENIZER).write_text(tokenizer, encoding="utf-8")
    example = torch.tensor([module.tokenizer.encode("A short example.").ids] * 2)
    graph = to_onnx(module, {"token_ids": example}, free={0: "items", 1: "tokens"})
    (folder / FP32).write_bytes(graph)
    with torch.no_grad():
        width = module(example).shape[1]
    return {
        "tensors": tensors,
        "width": width,
        "length": module.model.max_seq_length or _USUAL_WINDOW,
        "head": module.head,
        "tail": module.tail,
        "tokenizer": digest(tokenizer.encode()).hex(),
        "configured": bool(module.prompt or module.dimensions),
    }
