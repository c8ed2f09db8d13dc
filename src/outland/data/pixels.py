"""From an image in any form to upright 8-bit pixels of a given size."""

import io
import math
import re
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from outland.arrays import Array
from outland.data.items import NO_PATH
from outland.data.limits import LIMITS, check_limit

# Pillow's own limit is below the size of some phones' photographs.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, LIMITS["pixels"])

# Named, so that no file can start an outside program, as Pillow's EPS reader does.
_FORMATS = ["JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "JPEG2000", "AVIF", "HEIF"]

_DEEP_COLOUR = re.compile(r"RGB[AX]?;16[BLN]")
_EXIF = b"Exif\0\0"
_TURNS = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

Picture = bytes | Image.Image | Array  # a file's content, or an image in memory


class UnreadableImage(Exception):
    """The message is the reason that a run lists under `skipped`."""


def fetch(image: Path | Image.Image | Array) -> Picture:
    if not isinstance(image, Path):
        return image
    if image == NO_PATH:
        raise UnreadableImage("no image is named")
    try:
        return image.read_bytes()
    except OSError as error:
        raise UnreadableImage(error.strerror or str(error)) from error


def decode(picture: Picture, size: int, crop: float | None = 1.0, channels: int = 3) -> Array:
    """uint8 (size, size, channels): the central square, `crop` of the shorter side. Without a
    crop, the whole picture is squashed as SigLIP's were in training."""
    image = open_upright(picture, math.ceil(size / (crop or 1)))
    if crop is None:
        image = image.resize((size, size), Image.Resampling.BILINEAR, reducing_gap=3.0)
    else:
        side = min(image.size) * crop
        left, top = (image.width - side) / 2, (image.height - side) / 2
        box = (left, top, left + side, top + side)
        image = image.resize((size, size), Image.Resampling.BICUBIC, box, reducing_gap=3.0)
    if channels == 1:
        return np.asarray(image.convert("L"))[:, :, None]
    return np.asarray(image.convert("RGB"))


def open_upright(picture: Picture, at_least: int) -> Image.Image:
    """Grey or RGB, on white. A JPEG is decoded no larger than `at_least` pixels a side needs."""
    try:
        if isinstance(picture, np.ndarray):
            image = Image.fromarray(picture[:, :, 0] if picture.shape[2:] == (1,) else picture)
        elif isinstance(picture, bytes):
            image = _open(picture, at_least)
        else:
            image = picture
        image.load()
        turn, flat = _turn(image), _flatten(image)
        return flat if turn is None else flat.transpose(turn)
    except UnidentifiedImageError as error:
        raise UnreadableImage(_why_unidentified(picture)) from error
    except Exception as error:  # Pillow's decoders raise many kinds for a damaged file
        raise UnreadableImage(str(error) or type(error).__name__) from error


def _open(content: bytes, at_least: int) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(content), formats=_formats())
    except UnidentifiedImageError:
        if not content.startswith(b"\xff\xd8") or _EXIF not in content:
            raise
        # Pillow gives up on a JPEG whose EXIF block has a bad resolution, so that comes later.
        image = Image.open(io.BytesIO(content.replace(_EXIF, b"Skip\0\0", 1)), formats=["JPEG"])
        image.info["exif"] = content[content.index(_EXIF) :][: 2**16]
    check_limit("pixels", image.width * image.height, "the image")
    image.draft(None, (at_least, at_least))
    if not (image.tile and _DEEP_COLOUR.search(str(image.tile[0].args))):
        return image
    # Pillow keeps only the high byte of 16-bit colour. Told the other byte order, it keeps the low.
    low = Image.open(io.BytesIO(content), formats=_formats())
    low.tile = [tile._replace(args=_other_byte_order(tile.args)) for tile in low.tile]
    values = np.asarray(image)[..., :3].astype(np.uint16) << 8 | np.asarray(low)[..., :3]
    image.paste(Image.fromarray(np.dstack([_to_8_bits(values), np.asarray(image)[..., 3:]])))
    return image


def _other_byte_order(arguments: Any) -> Any:
    if not isinstance(arguments, str):
        return (_other_byte_order(arguments[0]), *arguments[1:])
    return arguments[:-1] + ("L" if arguments.endswith("B") else "B")


def _turn(image: Image.Image) -> Image.Transpose | None:
    """Only the orientation is read: `exif_transpose` writes the whole block again, and may fail."""
    try:
        return _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # a damaged block takes nothing from the picture
        return None


def _flatten(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # which `convert` would clip
        return Image.fromarray(_to_8_bits(np.asarray(image)))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def _to_8_bits(values: Array) -> Array:
    """No file says how many of its bits a camera used. White is the least usual full scale that
    holds all but the brightest thousandth of the values, so a few hot pixels change nothing."""
    is_float = values.dtype.kind == "f"
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    sample = values.ravel()[:: max(1, values.size // 100_000) | 1]
    low, high = np.quantile(sample, [0.001, 0.999])
    if high <= 0 or low < -0.25 * high:  # signed, as in a scan or a normalised tensor
        values, white = values - low, high - low
    elif is_float and high < 32:
        white = 1 if high < 1.25 else high
    else:
        white = next((2**bits - 1 for bits in (8, 10, 12, 14, 16) if high < 2**bits), high)
    scaled: Array = (values * (255 / (white or 1))).round().clip(0, 255).astype(np.uint8)
    return scaled


@cache
def _formats() -> list[str]:
    try:
        from pillow_heif import register_heif_opener
    except ImportError:
        pass
    else:
        register_heif_opener()
    Image.init()
    return [name for name in _FORMATS if name in Image.OPEN]


def _why_unidentified(picture: Picture) -> str:
    assert isinstance(picture, bytes)
    if picture[4:11] in (b"ftyphei", b"ftypmif"):
        return 'HEIC needs an extra: run pip install ".[heic]" in a clone of Outland'
    return "not an image file" if picture else "the file is empty"
