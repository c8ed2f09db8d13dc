"""Class names as evidence, as far as they explain the source's labels."""

import numpy as np
from scipy.special import expit, softmax

from outland.arrays import Array
from outland.geometry import TINY
from outland.methods.auto.judgement import Judgement

_TRUST = 0.5  # a picture's name says much the same as its neighbours, and must not count twice
_MOST_EVIDENCE = 4.0  # in log odds; a bell curve's tails are too thin


def name_evidence(
    source: Array, labels: Array, target: Array, first: Judgement
) -> tuple[Array, Array]:
    """New class chances, and further log odds of being new. The tables hold cosines to the names.

    To a new item, the nearest name is what the best wrong name is to a source item. So the source
    shows both cases, and two bell curves give their ratio. A name that fits no better than the
    wrong ones says nothing.
    """
    is_own = np.eye(source.shape[1], dtype=bool)[labels]
    own, wrong = source[is_own], np.where(is_own, -1, source).max(axis=1)
    gaps = np.maximum(np.bincount(labels, own - wrong) / np.bincount(labels), 0)
    slopes = _TRUST * gaps / (own.var() + wrong.var() + TINY) * 2
    # Where a class's known items lie, the target shows better than the source.
    known = first.chances[:, : len(gaps)] * expit(-first.odds)[:, None] ** 2
    in_source = np.bincount(labels, own) / np.bincount(labels)
    usual = (np.sum(known * target, axis=0) + in_source) / (known.sum(axis=0) + 1)
    support = np.clip(slopes * (target - usual + gaps / 2), -_MOST_EVIDENCE, _MOST_EVIDENCE)
    support = np.pad(support, ((0, 0), (0, first.chances.shape[1] - len(gaps))))  # for the nameless
    further = -np.log(np.sum(first.chances * np.exp(support), axis=1))
    return softmax(np.log(first.chances + TINY) + support, axis=1), further
