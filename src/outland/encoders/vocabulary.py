"""Everyday names with their vectors from SigLIP 2's text half, kept in the package as int8."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from outland.arrays import Array

FILE = Path(__file__).with_name("vocabulary.safetensors")


@dataclass(frozen=True)
class Vocabulary:
    names: Sequence[str]
    vectors: Array  # at unit length
    weights: str  # the hash of the image half that they go with

    def save(self, file: Path) -> None:
        centre = self.vectors.mean(axis=0)
        steps = np.abs(self.vectors - centre).max(axis=0) / 127
        codes = ((self.vectors - centre) / steps).round().astype(np.int8)
        # One entry, since the order of several would change from build to build.
        facts = {"facts": json.dumps({"weights": self.weights, "names": self.names})}
        safetensors.numpy.save_file({"centre": centre, "steps": steps, "codes": codes}, file, facts)


@cache
def load_vocabulary(file: Path) -> Vocabulary:
    with safetensors.safe_open(file, "numpy") as opened:
        facts = json.loads(opened.metadata()["facts"])
        centre, steps, codes = map(opened.get_tensor, ("centre", "steps", "codes"))
    vectors = centre + steps * codes
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return Vocabulary(facts["names"], vectors, facts["weights"])
