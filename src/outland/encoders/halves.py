"""SigLIP 2 is published as one file, of which pictures need a quarter. Each half is fetched alone.

Always a whole half: asking for the rows of a few tokens would tell the hub the user's words.
"""

from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

from outland.encoders.tensor_files import as_own_file, is_whole, read_entries
from outland.encoders.weights import IMAGE_HALF, REVISIONS, SIGLIP, TEXT_HALF, fetch
from outland.files import whole_folder
from outland.progress import progress

_WEIGHTS = "model.safetensors"
_BESIDE = {IMAGE_HALF: ["config.json"], TEXT_HALF: ["config.json", "tokenizer.json"]}


def half_folder(half: str) -> Path:
    """Beside the hub's own cache, which can only hold whole files."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    return Path(HF_ASSETS_CACHE, "outland", Path(SIGLIP).name, REVISIONS[SIGLIP], half)


def fetch_half(half: str) -> Path:
    """A folder that holds at least this half."""
    from filelock import FileLock
    from huggingface_hub import try_to_load_from_cache

    def holds_it(folder: Path) -> bool:
        return is_whole(folder / _WEIGHTS) and all((folder / n).is_file() for n in _BESIDE[half])

    folder = half_folder(half)
    if holds_it(folder):
        return folder
    whole = try_to_load_from_cache(SIGLIP, _WEIGHTS, revision=REVISIONS[SIGLIP])
    if isinstance(whole, str) and holds_it(Path(whole).parent):
        return Path(whole).parent
    # A mirror may serve no parts of files. If it serves nothing at all, `fetch` says what to do.
    with suppress(Exception):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not holds_it(folder):  # another process may have fetched it meanwhile
                _check_serves_parts()
                _download(half, folder)
        return folder
    return fetch(SIGLIP, [_WEIGHTS, *_BESIDE[half]])


def _check_serves_parts() -> None:
    """From a mirror that does not, the hub's client would fetch the whole file for every part."""
    from huggingface_hub import get_session, hf_hub_url
    from huggingface_hub.constants import HF_HUB_DOWNLOAD_TIMEOUT
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    with get_session().stream(
        "GET",
        hf_hub_url(SIGLIP, _WEIGHTS, revision=REVISIONS[SIGLIP]),
        headers=build_hf_headers() | {"Range": "bytes=0-0"},
        timeout=HF_HUB_DOWNLOAD_TIMEOUT,
    ) as answer:
        if answer.status_code != HTTPStatus.PARTIAL_CONTENT:
            raise OSError(f"The hub answers a request for a part with {answer.status_code}.")


def _download(half: str, folder: Path) -> None:
    from huggingface_hub import HfFileSystem

    hub, root = HfFileSystem(skip_instance_cache=True), f"{SIGLIP}@{REVISIONS[SIGLIP]}"
    with (
        hub.open(f"{root}/{_WEIGHTS}", "rb", cache_type="none") as remote,
        whole_folder(folder, replace=True) as draft,
    ):
        size, content = as_own_file(remote, read_entries(remote, half))
        with (
            progress(f"Downloading {Path(SIGLIP).name} (kB)", size // 1000) as advance,
            (draft / _WEIGHTS).open("wb") as file,
        ):
            for block in content:
                before = file.tell() // 1000
                file.write(block)
                advance(file.tell() // 1000 - before)
        for name in _BESIDE[half]:
            (draft / name).write_bytes(hub.read_bytes(f"{root}/{name}"))
