"""Array types and small operations that every layer shares."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


def blocks(n_rows: int, size: int = 4096) -> Iterator[slice]:
    """Slices that cover `n_rows` rows, so that work on all of them needs bounded memory."""
    return (slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size))


def is_sparse(values: object) -> bool:
    """Without importing SciPy, which takes longer than predicting one item."""
    return hasattr(values, "tocsr")


def dense(values: Any) -> Array:
    return np.asarray(values.toarray() if is_sparse(values) else values, dtype=np.float32)


def sample_rows(n_rows: int, at_most: int, seed: int = 0) -> Array:
    """All row numbers, or a sorted random choice of `at_most`."""
    if n_rows <= at_most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, at_most, replace=False))


def class_means(vectors: Array, labels: Array, n_classes: int) -> Array:
    """One row per class. Every class must have an item."""
    return np.stack([vectors[labels == label].mean(axis=0) for label in range(n_classes)])


def balanced_rows(labels: Array, at_most: int, seed: int = 0) -> Array:
    """About `at_most` sorted row numbers, taken from the classes in turn, so that none is lost."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    turn = np.arange(len(labels)) - np.searchsorted(labels[by_class], labels[by_class])
    return np.sort(
        by_class[np.argsort(turn, kind="stable")[: max(at_most, int((turn == 0).sum()))]]
    )


def stacked(parts: Sequence[Array]) -> Array:
    """The rows of all parts; sparse if any is."""
    if not any(map(is_sparse, parts)):
        return np.concatenate(parts)
    from scipy import sparse

    rows: Array = sparse.vstack(list(map(sparse.csr_array, parts)), format="csr")
    return rows
