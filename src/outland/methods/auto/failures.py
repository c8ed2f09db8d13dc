"""Notices when a result is not to be trusted, and says why."""

from collections.abc import Sequence

import numpy as np

from outland.arrays import Array
from outland.methods.auto.sample import Sample
from outland.methods.auto.verdicts import Verdicts

NO_MATCH = (
    "Hardly anything in the target matches a known class. Unless it is all new, check that it "
    "has the same columns, units and preparation as the source."
)
_FEW = 5  # items: too few to outline a class, or to test one
_LEAST_SKILL = 0.25  # of the way from chance to perfect recall
_MOST_REJECTED, _CLEARLY_KNOWN = 0.9, 0.1  # a share, and an unknown score
_LARGE_CLAIM = 0.2  # of the target


def check(
    verdicts: Verdicts, sample: Sample, recalls: Array, names: Sequence[str]
) -> tuple[list[str], Verdicts]:
    """The notices, and the verdicts with half as much faith in the classes that they concern."""
    sizes, n_classes = np.bincount(sample.labels), verdicts.scores.shape[1] - 1
    notices, doubted = [], np.zeros(len(verdicts.scores), dtype=bool)
    chance, is_testable = 1 / len(sizes), sizes >= _FEW
    recall = recalls[is_testable].mean() if is_testable.any() else 1.0
    if recall < chance + _LEAST_SKILL * (1 - chance):
        doubted[:] = True
        notices.append(
            f"The features do not explain the source's labels: they give {recall:.0%} of its own "
            f"items their class, and guessing gives {chance:.0%}. Check that each label belongs "
            "to its row, or add features that tell the classes apart."
        )
    elif len(doubted) >= _FEW and _hardly_matches(verdicts):
        doubted[:] = True
        notices.append(NO_MATCH)
    labels = verdicts.labels
    for label, size in zip(sample.classes, sizes, strict=True):
        claim = np.mean(labels == label)
        is_outsize = claim > max(_LARGE_CLAIM, _FEW * size / sizes.sum(), _FEW / len(labels))
        if label < n_classes and size < _FEW and is_outsize:
            doubted |= labels == label
            notices.append(
                f"The class {names[label]!r} claims {claim:.0%} of the target, with only {size} "
                "labelled. Those items may be of a new class: look at some, or label more of it."
            )
    scores = verdicts.scores.copy()
    scores[doubted, :-1] = (scores[doubted, :-1] + 1 / n_classes) / 2
    return notices, Verdicts(verdicts.points, scores)


def _hardly_matches(verdicts: Verdicts) -> bool:
    rejected, is_any_clear = verdicts.rejected.mean(), verdicts.scores[:, -1].min() < _CLEARLY_KNOWN
    return bool(rejected > (_MOST_REJECTED if is_any_clear else 0.5))
