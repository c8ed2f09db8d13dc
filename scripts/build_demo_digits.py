"""Rebuilds the demo's source: python scripts/build_demo_digits.py train-images-idx3-ubyte.gz"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

from outland.experiments.demo import KNOWN_DIGITS, SIDE, SMALL_MNIST
from outland.experiments.digit_files import read_digit_file

EACH = 500


def like_uci(pixels):
    """UCI's digits are 8 × 8, and fill all of that height and three quarters of the width."""
    image = Image.fromarray(pixels)
    left, top, right, bottom = image.getbbox()
    width = min(24, round(32 * 1.3 * (right - left) / (bottom - top)))
    canvas = Image.new("L", (32, 32))
    canvas.paste(image.crop((left, top, right, bottom)).resize((width, 32)), ((32 - width) // 2, 0))
    return np.asarray(canvas.reduce(32 // SIDE))


if __name__ == "__main__":
    mnist = read_digit_file(Path(sys.argv[1]))
    rows = np.concatenate([np.flatnonzero(mnist.labels == digit)[:EACH] for digit in KNOWN_DIGITS])
    images = np.stack([like_uci(each) for each in mnist.data.values[rows]])
    np.savez_compressed(SMALL_MNIST, x=images, y=mnist.labels[rows].astype(np.uint8))
