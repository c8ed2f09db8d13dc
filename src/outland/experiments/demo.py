"""Two real sets of handwritten digits: one ships with Outland, and one with scikit-learn."""

import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np

KNOWN_DIGITS = (0, 1, 2, 3, 4, 5, 6)
SMALL_MNIST = Path(__file__).with_name("small_mnist.npz")  # see scripts/build_demo_digits.py
SIDE = 8


def write_demo_data(folder: Path) -> tuple[Path, Path]:
    """The source is MNIST without some digits; the target is all of the UCI optical digits."""
    shutil.copyfile(SMALL_MNIST, folder / "mnist.npz")
    spec = find_spec("sklearn")  # importing it would take longer than the whole demo
    assert spec is not None and spec.origin is not None
    file = Path(spec.origin).parent / "datasets/data/digits.csv.gz"
    uci = np.random.default_rng(0).permutation(np.loadtxt(file, delimiter=",", dtype=np.uint8))
    images = np.round(uci[:, :-1] / 16 * 255).astype(np.uint8).reshape(-1, SIDE, SIDE)
    np.savez(folder / "uci.npz", x=images, y=uci[:, -1])
    return folder / "mnist.npz", folder / "uci.npz"
