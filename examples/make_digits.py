"""Writes the tutorial's pictures of handwritten digits: python make_digits.py FOLDER

The labelled ones are MNIST's 0 to 6 (LeCun, Cortes and Burges; CC BY-SA 3.0), which ship with
Outland. The two months are UCI's optical digits (Alpaydin and Kaynak; CC BY 4.0), by other
writers, which ship with scikit-learn. January brings 7 and 8, and February also 9.
"""

import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits


def save(pixels, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def write_labelled(folder):
    with np.load(files("outland.experiments") / "small_mnist.npz") as mnist:
        for k, (pixels, digit) in enumerate(zip(mnist["x"], mnist["y"], strict=True)):
            save(pixels, folder / "labelled" / str(digit) / f"{k:04}.png")


def write_month(folder, month, images, digits):
    """The true labels lie beside the pictures, only to score a run."""
    names = [f"{month[:3]}-{k:03}.png" for k in range(len(images))]
    for name, pixels in zip(names, images, strict=True):
        save(pixels, folder / month / name)
    lines = [f"{name},{digit}\n" for name, digit in zip(names, digits, strict=True)]
    (folder / f"{month}-truth.csv").write_text("".join(["item,label\n", *lines]))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder, uci = Path(sys.argv[1]), load_digits()
    images, digits = np.round(uci.images / 16 * 255).astype(np.uint8), uci.target
    january, february = np.array_split(np.random.default_rng(0).permutation(len(digits)), 2)
    january = january[digits[january] < 9]
    write_labelled(folder)
    write_month(folder, "january", images[january], digits[january])
    write_month(folder, "february", images[february], digits[february])
