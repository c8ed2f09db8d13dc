"""Embedding beside the plain loops: python embedding_speed.py DATA [photos] [fast] [large] [texts]

DATA holds office31/ and xsid/. Encoders are converted before any timing, as after a first use.
"""

import csv
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import plain_embed
from PIL import Image
from timing import OUTLAND, process, report, seconds

from outland.data.items import Images, Texts
from outland.encoders import choose_encoder
from outland.encoders.base import Compute
from outland.encoders.torch_tools import allow_torchvision

FRESH = Compute(cache=False)


def embed(path, scratch, *options):
    return process(OUTLAND, "embed", path, "--out", scratch / "x.npz", "--overwrite", *options)[0]


def plain(path, scratch, *encoder):
    return process(sys.executable, plain_embed.__file__, path, scratch / "x.npy", *encoder)[0]


def warm_encoder(data, name="auto"):
    encoder = choose_encoder(data, None, name, "auto", FRESH)
    encoder.encode(data.take(slice(0, 4)), FRESH)
    return encoder


def photos(data, scratch, name="auto"):
    folder = data / "office31" / "webcam"
    paths = sorted(folder.rglob("*.jpg"))
    encoder = warm_encoder(Images(paths), name)
    theirs = plain(folder, scratch, name)
    job = f"`embed --encoder {name}`, {len(paths)} webcam photos"
    ours = partial(embed, folder, scratch, "--encoder", name)
    report(
        f"{job}, `--no-cache`, {encoder.precision}",
        ours("--no-cache"),
        "plain loop",
        theirs,
    )
    exact = ours("--no-cache", "--precision", "fp32")
    report(f"{job}, `--no-cache --precision fp32`", exact, "plain loop", theirs)
    ours()
    report(f"{job}, cached", ours(), "plain loop", theirs)


def fast(data, scratch):
    photos(data, scratch, "fast")


def large(data, scratch, count=96):
    """Photographs enlarged to 12 megapixels, with noise so that the files are realistic."""
    folder = scratch / "large"
    folder.mkdir()
    noise = np.random.default_rng(0).integers(-6, 7, (3000, 4000, 3), dtype=np.int16)
    for number, path in enumerate(sorted((data / "office31" / "dslr").rglob("*.jpg"))[::5][:count]):
        pixels = (
            np.asarray(Image.open(path).resize((4000, 3000), Image.Resampling.BILINEAR)) + noise
        )
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(
            folder / f"{number}.jpg", quality=90
        )
    warm_encoder(Images([folder / "0.jpg"]), "fast")
    size = np.mean([path.stat().st_size for path in folder.iterdir()]) / 1e6
    job = f"`embed --encoder fast`, {count} JPEGs of 12 megapixels and {size:.1f} MB"
    ours = embed(folder, scratch, "--no-cache", "--encoder", "fast")
    report(job, ours, "plain loop", plain(folder, scratch, "fast"))


def texts(data, scratch):
    every = [
        text for path in sorted(data.glob("xsid/*.csv")) for text in plain_embed.read_texts(path)
    ]
    every = list(dict.fromkeys(every))  # Outland would encode a repeated text only once
    with (scratch / "texts.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["text"], *([text] for text in every)])
    encoder = warm_encoder(Texts(every))
    ours = embed(scratch / "texts.csv", scratch, "--text", "text", "--no-cache")
    report(
        f"`embed`, {len(every):,} short texts",
        ours,
        "`encode`",
        plain(scratch / "texts.csv", scratch),
    )
    allow_torchvision()
    model = plain_embed.sentence_model()
    model.encode(every[:64])
    long = [" ".join(every[start : start + 10]) for start in range(0, len(every), 8)]
    for kind, batch in ("short", every), ("ten-sentence", long):
        ours = seconds(lambda batch=batch: encoder.encode(Texts(batch), FRESH))
        theirs = seconds(lambda batch=batch: model.encode(batch))
        report(f"Python, model loaded, {len(batch):,} {kind} texts", ours, "`encode`", theirs)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (photos, fast, large, texts)}
    for name in sys.argv[2:] or jobs:
        with TemporaryDirectory() as scratch:
            jobs[name](Path(sys.argv[1]), Path(scratch))
