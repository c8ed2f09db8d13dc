"""Uncropped copies of images, for a page. They carry none of the originals' metadata."""

import base64
import io
from functools import lru_cache
from pathlib import Path

from PIL import Image, ImageOps

from outland.arrays import Array
from outland.data.pixels import UnreadableImage, fetch, open_upright

_SIDE, _TINY = 128, 32  # pixels
_LARGEST = 3600  # bytes; this bounds the page, whatever the pictures show

Picture = Path | Image.Image | Array


def jpeg(image: Picture, side: int, largest: float = float("inf")) -> bytes:
    """At most `side` pixels each way, and as good as `largest` bytes allow."""
    upright = open_upright(fetch(image), side).copy()
    upright.thumbnail((side, side))
    if max(upright.size) <= _TINY and side > _SIDE:  # a browser would enlarge it with visible edges
        upright = ImageOps.contain(upright, (_SIDE, _SIDE))
    bare = Image.frombytes(upright.mode, upright.size, upright.tobytes())
    for quality in (88, 70, 50, 30, 15, 5):
        bare.save(buffer := io.BytesIO(), "JPEG", quality=quality, optimize=True)
        if buffer.tell() <= largest:
            break
    return buffer.getvalue()


def thumbnail(image: Picture) -> str:
    """A data URL; empty if the file has become unreadable."""
    try:
        if isinstance(image, Path):
            small = _of_file(image, image.stat().st_mtime_ns)
        else:
            small = jpeg(image, _SIDE, _LARGEST)
    except UnreadableImage, OSError:
        return ""
    return "data:image/jpeg;base64," + base64.b64encode(small).decode()


@lru_cache(maxsize=2048)  # a review writes the report again and again
def _of_file(path: Path, _changed_at: int) -> bytes:
    return jpeg(path, _SIDE, _LARGEST)
