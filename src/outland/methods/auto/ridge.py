"""Kernel ridge regression from the source to its labels, on unit vectors."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, lapack

from outland.arrays import Array
from outland.geometry import evenly

_RIDGE = 0.1


@dataclass(frozen=True)
class Resemblance:
    """Of each item (row) to each class (column)."""

    scores: Array  # near 1 amid the class's source items, near 0 away from them
    gaps: Array  # the log of 1 − cosine, to the class's nearest source item


@dataclass(frozen=True)
class View:
    source: Resemblance  # each item as if it had been left out
    target: Resemblance
    demand: Array  # (N, K) how the class's source items divide their votes among the target's


def view_of(source: Array, labels: Array, target: Array) -> View:
    """The source is sorted by its labels."""
    probe = source[evenly(len(source), 300)]
    width = max(float(np.mean(1 - probe @ probe.T)) / 2, 1e-4)
    starts = np.flatnonzero(np.diff(labels, prepend=-1))

    def kernel_and_gaps(cosines: Array) -> tuple[Array, Array]:
        gaps = 1 - np.maximum.reduceat(cosines, starts, axis=1)
        cosines -= 1
        cosines /= width
        np.maximum(cosines, -20, out=cosines)  # denormal numbers would slow the products
        return np.exp(cosines, out=cosines), np.log(np.maximum(gaps, 0) + 1e-3 * width)

    cosines = source @ source.T
    np.fill_diagonal(cosines, -1)
    kernel, own_gaps = kernel_and_gaps(cosines)
    np.fill_diagonal(kernel, 1 + _RIDGE)
    factor = cholesky(kernel.T, lower=True, overwrite_a=True, check_finite=False)
    inverse = lapack.strtri(factor, lower=1, overwrite_c=1)[0]
    wanted = np.eye(len(starts), dtype=np.float32)[labels]
    weights = inverse.T @ (inverse @ wanted)
    left_out = wanted - weights / np.einsum("ij,ij->j", inverse, inverse)[:, None]

    del kernel, cosines, factor, inverse

    kernel, gaps = kernel_and_gaps(target @ source.T)
    scores = kernel @ weights
    kernel /= kernel.max(axis=0)
    np.maximum(kernel, 1e-3, out=kernel)
    for _ in range(3):  # a far narrower kernel: each source item votes for its nearest few
        kernel *= kernel
    demand = kernel @ (wanted / kernel.sum(axis=0)[:, None]) / wanted.sum(axis=0)
    return View(Resemblance(left_out, own_gaps), Resemblance(scores, gaps), demand)
