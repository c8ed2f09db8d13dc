"""The files of a pretrained encoder: where they lie, whether they are whole, and their hash."""

import json
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from outland.encoders.tensor_files import tensors_hash
from outland.errors import InputError
from outland.files import files_hash

SIGLIP = "google/siglip2-base-patch16-224"
IMAGE_HALF, TEXT_HALF = "vision_model", "text_model"  # how the names of its tensors start

# The default encoders' commits, so that a change on the hub changes no result.
REVISIONS = {
    SIGLIP: "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "timm/vit_small_patch14_dinov2.lvd142m": "4610ca143709d58a633b6397a74412c2c3842454",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/distiluse-base-multilingual-cased-v2": (
        "bfe45d0732ca50787611c0fe107ba278c7f3f889"
    ),
}
WEIGHTS = ["model.safetensors", "model-*.safetensors", "*_Dense/model.safetensors"]
IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225), "crop_pct": 0.875}
# SigLIP's configuration states only what differs from these.
_USUAL = {
    "hidden_size": 768,
    "intermediate_size": 3072,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "image_size": 224,
    "patch_size": 16,
}
_LARGEST = 2_000_000_000  # bytes in fp32: an ONNX file can hold no more


def locate(name: str, publisher: str, others: list[str]) -> Path:
    """The user's own path, or a hub model's folder with its weights and the `others` patterns."""
    path = Path(name)
    if path.is_absolute() and not path.exists():
        raise InputError(f"The encoder {name} does not exist; say where it is with --encoder.")
    if path.is_absolute():
        return path
    return fetch(name if "/" in name else f"{publisher}/{name}", [*WEIGHTS, *others])


def fetch(repository: str, patterns: list[str]) -> Path:
    """The network is used only if the hub's list of files shows one to be absent or cut short."""
    from huggingface_hub import get_cached_repo_tree, snapshot_download
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    revision = REVISIONS.get(repository)

    def download(*, offline: bool = False) -> Path:
        return Path(
            snapshot_download(
                repository, revision=revision, allow_patterns=patterns, local_files_only=offline
            )
        )

    with suppress(OSError, ValueError, CachedRepoTreeNotFoundError):
        listed = get_cached_repo_tree(repository, revision=revision)
        folder = download(offline=True)
        if not _drop_cut_files(folder, {file.path: file.size for file in listed}):
            return folder
    try:
        if not _is_on_hub(repository, revision):
            return download(offline=True)  # what is here may do
        _check_size_on_hub(repository, revision)
        return download()
    except InputError:
        raise
    except Exception as error:  # the client raises its own kinds, and those of its HTTP library
        raise InputError(
            f"The encoder {repository} is not on this machine, or only in part, and cannot be "
            f"downloaded ({type(error).__name__}); check the name, or run `hf download "
            f"{repository} --local-dir FOLDER` where there is a network and pass --encoder FOLDER."
        ) from error


def _drop_cut_files(folder: Path, sizes: Mapping[str, int]) -> bool:
    """The hub's client trusts any file that exists."""
    cut = [
        file
        for name, size in sizes.items()
        if (file := folder / name).is_file() and file.stat().st_size != size
    ]
    for file in cut:
        file.resolve().unlink()
        file.unlink(missing_ok=True)
    return bool(cut)


def _is_on_hub(repository: str, revision: str | None) -> bool:
    """Without a network this fails at once, where a download would try for most of a minute."""
    from huggingface_hub import HfApi

    with suppress(Exception):
        return bool(HfApi().repo_info(repository, revision=revision, timeout=60))
    return False


def _check_size_on_hub(repository: str, revision: str | None) -> None:
    from huggingface_hub import HfApi, hf_hub_download

    try:
        listed = list(HfApi().list_repo_tree(repository, recursive=True, revision=revision))
        config = hf_hub_download(repository, "config.json", revision=revision)
    except Exception:  # a mirror may list nothing, and conversion checks the size again
        return
    size = sum(getattr(file, "size", 0) for file in listed if _is_weights(file.path))
    settings = json.loads(Path(config).read_bytes())
    is_halved = "16" in str(settings.get("dtype") or settings.get("torch_dtype"))
    check_size(repository, size * (1 + is_halved))


def check_size(name: str, size: int) -> None:
    if size > _LARGEST:
        raise InputError(
            f"The encoder {name} takes {size / 1e9:.1f} GB in fp32, and the limit is "
            f"{_LARGEST / 1e9:.0f} GB; choose a smaller one, or give Outland its vectors."
        )


def _is_weights(name: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in WEIGHTS)


def is_siglip(path: Path) -> bool:
    with suppress(OSError, ValueError, AttributeError):
        return bool(json.loads((path / "config.json").read_bytes()).get("model_type") == "siglip")
    return False


def siglip_config(folder: Path, half: str) -> dict[str, Any]:
    config: dict[str, Any] = _USUAL | json.loads((folder / "config.json").read_bytes())[half]
    return config


def weights_hash(path: Path) -> str:
    """Of the files, and not of the loaded network, whose last bits can depend on the processor."""
    if is_siglip(path):  # the same with its text half and without
        return tensors_hash(path / "model.safetensors", IMAGE_HALF)
    return files_hash(sorted(file for each in WEIGHTS for file in path.glob(each)) or [path])


def source_files(path: Path) -> list[Path]:
    """All that a change of the encoder would touch. In the hub's cache, that includes `main`."""
    if path.is_file():
        return [path]
    files = [file for pattern in ("*", "[0-9]*/*") for file in path.glob(pattern) if file.is_file()]
    is_followed = path.parent.name == "snapshots" and path.name not in REVISIONS.values()
    return sorted(files) + [path.parents[1] / "refs" / "main"] * is_followed
