"""MNIST, USPS and SVHN in the forms that their publishers offer."""

import bz2
import gzip
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from outland.arrays import Array
from outland.data.items import Images, Items
from outland.errors import InputError


def read_digit_file(path: Path) -> Items | None:
    """None for a file of any other kind."""
    read: Callable[[Path], tuple[Array, Array]]
    if "idx3" in path.name:
        read = _mnist
    elif path.name.startswith(("usps", "zip.")) and path.suffix not in (".npz", ".csv"):
        read = _usps
    elif path.suffix == ".mat":
        read = _svhn
    else:
        return None
    try:
        images, labels = read(path)
    except (OSError, EOFError, ValueError, KeyError) as error:
        raise InputError(
            f"{path} cannot be read as digits ({error}); download it again."
        ) from error
    return Items(Images(images), range(len(images)), labels.astype(int))


def _content(path: Path) -> bytes:
    unpack = {".gz": gzip.decompress, ".bz2": bz2.decompress}.get(path.suffix, bytes)
    return unpack(path.read_bytes())


def _mnist(path: Path) -> tuple[Array, Array]:
    content = _content(path)
    shape = np.frombuffer(content, ">u4", count=3, offset=4)
    label_file = path.with_name(path.name.replace("images", "labels").replace("idx3", "idx1"))
    labels = np.frombuffer(_content(label_file), np.uint8, offset=8)
    return np.frombuffer(content, np.uint8, offset=16).reshape(shape), labels


def _usps(path: Path) -> tuple[Array, Array]:
    """Lines of a label and 256 values from −1 to 1. LIBSVM's copy counts its labels from 1."""
    text = _content(path).decode()
    rows = np.array(re.sub(r"\d+:", "", text).split(), dtype=float).reshape(-1, 257)
    images = np.round((rows[:, 1:] + 1) * 127.5).astype(np.uint8).reshape(-1, 16, 16)
    return images, rows[:, 0] - (":" in text)


def _svhn(path: Path) -> tuple[Array, Array]:
    from scipy.io import loadmat

    arrays = loadmat(path)
    return arrays["X"].transpose(3, 0, 1, 2), arrays["y"].ravel() % 10  # zero is labelled 10
