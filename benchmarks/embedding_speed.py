"""Embedding beside the plain loops: python embedding_speed.py DATA [JOB...]

The jobs are photos, fast, large, texts, english and first. DATA holds office31/, xsid/ and
banking77/. Encoders are downloaded and converted before any timing, as after a first use.
"""

import csv
import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import plain_embed
from PIL import Image
from timing import OUTLAND, process, report

from outland.data.items import Images, Texts
from outland.encoders import choose_encoder
from outland.encoders.base import Compute
from outland.encoders.texts import ENGLISH_ENCODER, MULTILINGUAL_ENCODER

FRESH = Compute(cache=False)


def embed(path, scratch, encoder, *options):
    options = "--encoder", encoder, "--out", scratch / "x.npz", "--overwrite", *options
    return process(OUTLAND, "embed", path, *options)[0]


def compare(job, data, path, scratch, encoder, *options):
    """Whole processes; then without the start of either, which a longer job would not feel."""
    choose_encoder(data, None, encoder, "auto", FRESH).encode(data.take(slice(0, 4)), FRESH)
    ours = embed(path, scratch, encoder, "--no-cache", *options)
    theirs = process(sys.executable, plain_embed.__file__, path, scratch / "plain.npz", encoder)[0]
    their_loop = float(np.load(scratch / "plain.npz")["seconds"])
    report(job, ours, "plain", theirs)
    one = embed(write(data.take(slice(0, 1)), scratch), scratch, encoder, "--no-cache", *options)
    report(f"{job}, without the start", ours - one, "plain", their_loop)


def write(data, scratch):
    """As a folder of pictures, or a table of texts."""
    path = scratch / f"{data.kind}-{len(data)}"
    if isinstance(data, Images):
        path.mkdir(exist_ok=True)
        for number, picture in enumerate(data.values):
            shutil.copyfile(picture, path / f"{number}.jpg")
        return path
    with path.with_suffix(".csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["text"], *([text] for text in data.values)])
    return path.with_suffix(".csv")


def webcam(data):
    return sorted((data / "office31" / "webcam").rglob("*.jpg"))


def photos(data, scratch, encoder="auto", every=4):
    images = Images(webcam(data)[::every])
    job = f"`--encoder {encoder}`, {len(images)} webcam photos"
    compare(job, images, write(images, scratch), scratch, encoder)


def fast(data, scratch):
    photos(data, scratch, "fast", every=2)


def large(data, scratch, count=64):
    """Photographs enlarged to 12 megapixels, with noise so that the files are realistic."""
    folder = scratch / "large"
    folder.mkdir()
    noise = np.random.default_rng(0).integers(-6, 7, (3000, 4000, 3), dtype=np.int16)
    for number, path in enumerate(sorted((data / "office31" / "dslr").rglob("*.jpg"))[::5][:count]):
        enlarged = Image.open(path).resize((4000, 3000), Image.Resampling.BILINEAR)
        pixels = (np.asarray(enlarged) + noise).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(folder / f"{number}.jpg", quality=90)
    job = f"`--encoder fast`, {count} JPEGs of 12 megapixels"
    compare(job, Images(sorted(folder.iterdir())), folder, scratch, "fast")


def texts(data, scratch, encoder=MULTILINGUAL_ENCODER, pattern="xsid/*.csv"):
    every = (text for path in sorted(data.glob(pattern)) for text in plain_embed.read_texts(path))
    distinct = Texts(list(dict.fromkeys(every)))  # Outland would encode a repeated text only once
    job = f"{Path(encoder).name}, {len(distinct):,} short texts"
    compare(job, distinct, write(distinct, scratch), scratch, encoder, "--text", "text")


def english(data, scratch):
    texts(data, scratch, ENGLISH_ENCODER, "banking77/test.csv")


def first(data, scratch):
    """One item, with an empty cache and then with a converted encoder."""
    picture, text = Images(webcam(data)[:1]), Texts(["Will it rain tomorrow?"])
    jobs = {"auto": picture, "fast": picture, ENGLISH_ENCODER: text, MULTILINGUAL_ENCODER: text}
    for encoder, item in jobs.items():
        choose_encoder(item, None, encoder, "auto", FRESH)
        options = ["--no-cache", *["--text", "text"] * (item is text)]
        with patch.dict(os.environ, OUTLAND_CACHE=str(scratch / "cache")):
            cold, warm = (embed(write(item, scratch), scratch, encoder, *options) for _ in range(2))
        print(f"| {Path(encoder).name} | {cold:.1f} s | {warm:.1f} s |", flush=True)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (photos, fast, large, texts, english, first)}
    for name in sys.argv[2:] or jobs:
        with TemporaryDirectory() as scratch:
            jobs[name](Path(sys.argv[1]), Path(scratch))
