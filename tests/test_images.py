"""Images and folders of them, as cameras, editors and operating systems leave them."""

import io
import json
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from outland import InputError, OutlandWarning, adapt
from outland.data.pixels import UnreadableImage, decode
from outland.data.read import read_items
from outland.store.predictions_file import read_predictions

COLOURS = np.array([[[200, 30, 30], [30, 200, 30]], [[30, 30, 200], [255, 255, 255]]], np.uint8)
PLAIN = COLOURS.repeat(8, axis=0).repeat(8, axis=1)
GREY = np.asarray(Image.fromarray(PLAIN).convert("L"))


def encoded(image, kind="PNG", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def sideways(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    options = {"quality": 100, "subsampling": 0} if kind == "JPEG" else {}
    return encoded(Image.fromarray(np.rot90(PLAIN)), kind, exif=exif, **options)


def transparent():
    """The white corner is black, and clear."""
    clear = (PLAIN == 255).all(axis=2, keepdims=True)
    return Image.fromarray(np.dstack([PLAIN * ~clear, ~clear * np.uint8(255)]))


def palette(**options):
    image = Image.fromarray(np.arange(4, dtype=np.uint8).reshape(2, 2).repeat(8, 0).repeat(8, 1))
    image.putpalette([*COLOURS.ravel()[:9], *[0 if options else 255] * 3])
    return encoded(image, **options)


SAME_AS_PLAIN = {
    "sideways JPEG": sideways("JPEG"),
    "sideways PNG": sideways("PNG"),
    "sideways TIFF": sideways("TIFF"),
    "CMYK JPEG": encoded(Image.fromarray(PLAIN).convert("CMYK"), "JPEG", quality=100),
    "CMYK TIFF": encoded(Image.fromarray(PLAIN).convert("CMYK"), "TIFF"),
    "transparency": encoded(transparent()),
    "palette": palette(),
    "palette with transparency": palette(transparency=3),
}
SAME_AS_GREY = {
    "16-bit PNG": encoded(Image.fromarray(GREY * np.uint16(257))),
    "16-bit TIFF": encoded(Image.fromarray(GREY * np.uint16(257)), "TIFF"),
    "floats from 0 to 1": encoded(Image.fromarray(GREY / np.float32(255)), "TIFF"),
    "grey with alpha": encoded(Image.fromarray(GREY).convert("LA")),
}


@pytest.mark.parametrize("form", SAME_AS_PLAIN)
def test_any_form_gives_the_plain_pixels(form):
    assert np.abs(decode(SAME_AS_PLAIN[form], 16).astype(int) - PLAIN).max() <= 2


@pytest.mark.parametrize("form", SAME_AS_GREY)
def test_deep_grey_is_scaled_and_not_clipped(form):
    assert (decode(SAME_AS_GREY[form], 16) == GREY[:, :, None]).all()


def deep_colour_png(values):
    """Pillow reads 16-bit colour, but cannot write it."""
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    header = struct.pack(">IIBBBBB", values.shape[1], len(values), 16, 2, 0, 0, 0)
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("form", ["PNG", "TIFF", "big-endian TIFF", "PPM", "colour PNG"])
def test_a_camera_that_fills_only_some_of_16_bits(bits, form):
    plain = PLAIN if form == "colour PNG" else GREY
    deep = np.round(plain / 255 * (2**bits - 1)).astype(">u2" if "endian" in form else np.uint16)
    kind = form.split()[-1]
    content = deep_colour_png(deep) if plain is PLAIN else encoded(Image.fromarray(deep), kind)
    assert np.abs(decode(content, 16).astype(int) - np.atleast_3d(plain)).max() <= 1


@pytest.mark.parametrize("white", [1.001, 1.02, 2, 255, 4095])
def test_floats_of_any_range(white):
    content = encoded(Image.fromarray(GREY * np.float32(white / 255)), "TIFF")
    assert np.abs(decode(content, 16).astype(int) - GREY[:, :, None]).max() <= 4


@pytest.mark.parametrize(("kind", "hot"), [(np.uint16, 65535), (np.float32, np.nan)])
def test_a_hot_pixel_does_not_darken_the_rest(kind, hot):
    grey = GREY.repeat(4, axis=0).repeat(4, axis=1)
    deep = grey.astype(kind) * 16
    deep[0, 0] = hot
    pixels = decode(encoded(Image.fromarray(deep), "TIFF"), 64)[1:, :, 0]
    assert np.abs(pixels.astype(int) - grey[1:]).max() <= 1


def exif_block(*entries, count=None):
    packed = b"".join(struct.pack("<HHII", *entry) for entry in entries)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, count or len(entries)) + packed + bytes(4)


BAD_EXIF = {
    "no TIFF header": b"Exif\0\0nonsense here",
    "cut short": exif_block((0x0112, 3, 1, 1), count=40),
    "a pointer to nowhere": exif_block((0x8769, 4, 1, 2**31)),
    "an orientation that is none": exif_block((0x0112, 3, 1, 77)),
    "a resolution as text": exif_block((0x011A, 2, 4, 0x616161), (0x0128, 3, 1, 2)),
    "an empty resolution": exif_block((0x011A, 2, 1, 0), (0x0128, 3, 1, 2)),
    "a resolution as bytes": exif_block((0x011A, 7, 1, 5), (0x0128, 3, 1, 2)),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("fault", BAD_EXIF)
def test_a_bad_exif_block_takes_nothing_from_the_picture(fault, kind):
    image = Image.fromarray(PLAIN)
    expected = decode(encoded(image, kind), 16)
    assert np.array_equal(decode(encoded(image, kind, exif=BAD_EXIF[fault]), 16), expected)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_photo_is_turned_even_if_its_other_tags_are_bad(kind):
    exif = exif_block((0x0112, 3, 1, 6), (0x011A, 2, 1, 0), (0x0128, 3, 1, 2))
    content = encoded(Image.fromarray(np.rot90(PLAIN)), kind, exif=exif, quality=100, subsampling=0)
    assert np.abs(decode(content, 16).astype(int) - PLAIN).max() <= 2


def test_squashing_keeps_the_edges_that_a_crop_loses():
    wide = np.zeros((16, 64, 3), np.uint8)
    wide[:, :16] = 255
    assert (decode(wide, 16, None)[:, 0].min(), decode(wide, 16).max()) == (255, 0)


def test_an_image_of_too_many_pixels_is_refused_before_decoding():
    content = bytearray(encoded(Image.new("1", (8, 8))))
    content[16:24] = struct.pack(">II", 20_000, 20_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(UnreadableImage, match="400,000,000 pixels, and the limit is 300,000,000"):
        decode(bytes(content), 16)


def photo(path, channel, seed):
    pixels = np.random.default_rng(seed).integers(0, 30, (16, 16, 3), dtype=np.uint8)
    pixels[..., channel] += 200
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


@pytest.fixture
def source(tmp_path):
    for k in range(20):
        photo(tmp_path / "source" / ["red", "green"][k % 2] / f"{k}.png", k % 2, k)
    return tmp_path / "source"


@pytest.mark.filterwarnings("ignore::outland.OutlandWarning")
def test_a_messy_folder(tmp_path, source):
    target = tmp_path / "target"
    for k in range(10):
        photo(target / "green" / "deep" / f"{k}.JPG", 0, k)  # the folder's name is no label
    whole = (target / "green/deep/0.JPG").read_bytes()
    (target / "cut.jpg").write_bytes(whole[:-20])
    (target / "empty.png").touch()
    (target / "=odd, name.png").write_text("not an image")
    (target / "notes.txt").touch()
    (target / ".ipynb_checkpoints").mkdir()
    for hidden in (".DS_Store", "._x.jpg", ".ipynb_checkpoints/x.jpg", "Thumbs.db"):
        (target / hidden).write_bytes(whole)
    (source / "blue").mkdir()
    (source / "red" / "cut.jpg").write_bytes(whole[:100])

    adapt(source, target, out=tmp_path / "run", encoder="none")
    rows = read_predictions(tmp_path / "run" / "predictions.csv")
    summary = json.loads((tmp_path / "run" / "summary.json").read_text())
    broken = ["=odd, name.png", "cut.jpg", "empty.png"]
    assert rows.items == [*broken, *(f"green/deep/{k}.JPG" for k in range(10))]
    assert rows.closest == [""] * 3 + ["red"] * 10
    assert list(summary["skipped"]) == broken
    assert "truncated" in summary["skipped"]["cut.jpg"].lower()
    assert summary["classes"] == ["green", "red"]
    assert "ignored: 'blue'" in summary["warnings"][0]
    assert "get no row: 1 ('.txt')" in summary["warnings"][1]


def test_a_loose_source_image_is_named(source):
    photo(source / "loose.png", 0, 0)
    with pytest.raises(InputError, match=r"loose\.png has no label"):
        read_items(source, "required")


def test_links_in_a_circle_and_a_table_among_the_images(source):
    (source / "red" / "again").symlink_to(source)
    (source / "metadata.csv").write_text("a,b\n1,2\n")
    with pytest.warns(OutlandWarning, match=r"\.csv"):
        assert len(read_items(source, "required")) == 20
