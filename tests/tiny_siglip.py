"""A SigLIP checkpoint of a small shape with random weights, in the published format."""

import json

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

WIDTH = 32
WORDS = "<pad> <unk> this is a photo of . temple flower dog back pack desk lamp"
_SHAPE = {
    "hidden_size": WIDTH,
    "intermediate_size": 48,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}


def write_checkpoint(folder, seed=0):
    folder.mkdir(parents=True, exist_ok=True)
    words = {word: number for number, word in enumerate(WORDS.split())}
    save_file(_tensors(np.random.default_rng(seed), len(words)), folder / "model.safetensors")
    config = {
        "model_type": "siglip",
        "vision_config": _SHAPE,
        "text_config": _SHAPE | {"vocab_size": len(words)},
    }
    (folder / "config.json").write_text(json.dumps(config))
    tokenizer = Tokenizer(models.WordLevel(words, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.enable_padding(pad_id=0, length=64)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def _tensors(rng, n_words):
    square, vision, text = (WIDTH, WIDTH), "vision_model", "text_model"
    layers = {
        f"{vision}.embeddings.patch_embedding": (WIDTH, 3, 16, 16),
        f"{vision}.post_layernorm": (WIDTH,),
        f"{vision}.head.layernorm": (WIDTH,),
        f"{vision}.head.attention.out_proj": square,
        f"{text}.final_layer_norm": (WIDTH,),
        f"{text}.head": square,
    }
    blocks = [f"{half}.encoder.layers.0" for half in (vision, text)]
    for block in blocks:
        layers |= {f"{block}.layer_norm{k}": (WIDTH,) for k in (1, 2)}
        layers |= {f"{block}.self_attn.{part}_proj": square for part in ("q", "k", "v", "out")}
    for block in [*blocks, f"{vision}.head"]:
        layers |= {f"{block}.mlp.fc1": (48, WIDTH), f"{block}.mlp.fc2": (WIDTH, 48)}
    shapes = {
        f"{vision}.embeddings.position_embedding.weight": (196, WIDTH),
        f"{vision}.head.probe": (1, 1, WIDTH),
        f"{vision}.head.attention.in_proj_weight": (3 * WIDTH, WIDTH),
        f"{vision}.head.attention.in_proj_bias": (3 * WIDTH,),
        f"{text}.embeddings.position_embedding.weight": (64, WIDTH),
        f"{text}.embeddings.token_embedding.weight": (n_words, WIDTH),
        "logit_scale": (1,),
        "logit_bias": (1,),
    }
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}

    def draw(name, shape):
        spread = np.prod(shape[1:]) ** -0.5 if len(shape) > 1 else 0.05
        return rng.normal("norm" in name and "weight" in name, spread, shape).astype(np.float32)

    return {name: draw(name, shape) for name, shape in shapes.items()}
