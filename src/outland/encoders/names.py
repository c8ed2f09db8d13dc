"""Words in the space of the pictures: vectors for class names, and names for groups."""

import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from outland.arrays import Array
from outland.encoders.base import Compute
from outland.encoders.cache import VectorCache, digest
from outland.encoders.graphs import RECIPE
from outland.encoders.halves import fetch_half
from outland.encoders.images import FrozenImages
from outland.encoders.vocabulary import FILE, load_vocabulary
from outland.encoders.weights import SIGLIP, TEXT_HALF, locate
from outland.errors import InputError
from outland.progress import note

_WORD = re.compile(r"[a-z]{3,}|[^\W\d_a-z]+")


def prompt(name: str) -> str:
    return f"this is a photo of a {name}."


def vectors_of(images: FrozenImages, names: Sequence[str], compute: Compute) -> Array | None:
    spelt = [_spelling(name) for name in names]
    if not images.is_siglip or not _have_meaning(spelt):
        return None
    # Everyday names come with the package, which spares many users the text half altogether.
    everyday = load_vocabulary(FILE)
    fits = everyday.weights == images.weights
    found = dict(zip(everyday.names, everyday.vectors, strict=True)) if fits else {}
    try:
        if others := sorted(set(spelt) - set(found)):
            found |= _from_text_half(images, others, compute)
    except InputError as error:
        note(f"The names of the classes are not used. {error}")
        return None
    return np.stack([found[name] for name in spelt])


def nearest_names(images: FrozenImages, vectors: Array, taken: Sequence[str]) -> list[str] | None:
    everyday = load_vocabulary(FILE)
    if images.weights != everyday.weights:
        return None
    used = {_stem(name) for name in taken}
    free = [row for row, name in enumerate(everyday.names) if _stem(name) not in used]
    if not free:
        return None
    best = (vectors @ everyday.vectors[free].T).argmax(axis=1)
    return [everyday.names[free[each]] for each in best]


def _spelling(name: object) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[_-]", " ", str(name))  # also parts GoldenRetriever
    return " ".join(spaced.lower().split())


def _stem(name: str) -> str:
    """The same for back_pack, backpack and Backpacks."""
    return _spelling(name).replace(" ", "").removesuffix("s")


def _have_meaning(names: list[str]) -> bool:
    """Most names must have words of their own: c1, n0144, "class 3" and "type b" have none."""
    words = [tuple(_WORD.findall(name)) for name in names]
    return 2 * len(set(words) - {()}) > len(names)


def _from_text_half(images: FrozenImages, names: list[str], compute: Compute) -> dict[str, Array]:
    graph = images.graph()
    stamps = None if images.name == SIGLIP else graph.facts["stamps"]  # the default's are pinned
    recipe = repr((RECIPE, TEXT_HALF, images.weights, stamps))
    keys = {name: digest(prompt(name).encode()) for name in names}
    with closing(VectorCache(recipe, enabled=compute.cache)) as cache:
        found = {name: known for name in names if (known := cache.get(keys[name])) is not None}
        if fresh := [name for name in names if name not in found]:
            from outland.encoders.siglip import text_vectors

            vectors = text_vectors(_text_folder(images.name), list(map(prompt, fresh)))
            for name, vector in zip(fresh, vectors, strict=True):
                found[name] = vector
                cache.put(keys[name], vector)
    return found


def _text_folder(name: str) -> Path:
    if name == SIGLIP:
        return fetch_half(TEXT_HALF)
    return locate(name, "timm", ["config.json", "tokenizer.json"])
