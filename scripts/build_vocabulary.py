"""Rebuilds the package's vectors of everyday_names.txt: python scripts/build_vocabulary.py

It downloads both halves of SigLIP 2, and takes a few minutes.
"""

from pathlib import Path

from outland.encoders.halves import fetch_half
from outland.encoders.names import prompt
from outland.encoders.siglip import text_vectors
from outland.encoders.vocabulary import FILE, Vocabulary
from outland.encoders.weights import IMAGE_HALF, TEXT_HALF, weights_hash

if __name__ == "__main__":
    lines = Path(__file__).with_name("everyday_names.txt").read_text(encoding="utf-8").splitlines()
    listed = (line.split(", ") for line in lines if line and not line.startswith("#"))
    names = sorted({name for line in listed for name in line})
    vectors = text_vectors(fetch_half(TEXT_HALF), list(map(prompt, names)))
    Vocabulary(names, vectors, weights_hash(fetch_half(IMAGE_HALF))).save(FILE)
    print(f"{len(names):,} names in {FILE}")
