"""Brings several sources to one place."""

from outland.arrays import Array


def without_shifts(vectors: Array, labels: Array, domains: Array) -> Array:
    return vectors
