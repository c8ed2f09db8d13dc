"""What a user would do without Outland: a classifier on the same vectors, and an automatic cut."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from sklearn.linear_model import LogisticRegression

from outland.arrays import Array
from outland.methods.base import DirectMethod, Fit, Task
from outland.model import Model, transform
from outland.model.layers import Affine, Normalise, Softmax
from outland.model.scores import Maximum, UnknownBelow
from outland.settings import setting

_FOLDS = 3
_LOST = 0.05  # of held-out source items, below the cut


@dataclass(frozen=True)
class CutSettings:
    cut: Literal["source", "otsu"] = setting(
        "otsu", "otsu splits the target's top probabilities; source keeps 95% of held-out items"
    )


class ClassifierWithCut(DirectMethod):
    paper = "Logistic regression, with a cut in its top probability."
    Settings = CutSettings
    settings: CutSettings

    def fit(self, task: Task) -> Fit:
        source = Normalise()(task.source)
        trunk = [Normalise(), _classifier(source, task.labels), Softmax()]
        if self.settings.cut == "otsu":
            cut = _otsu(transform(trunk, task.target).max(axis=1))
        else:
            cut = float(np.quantile(_held_out_scores(source, task.labels), _LOST))
        return Fit(Model(trunk, [], [Maximum(), UnknownBelow(min(cut, 1 - 1e-6))]))


def _classifier(vectors: Array, labels: Array) -> Affine:
    fitted = LogisticRegression(alpha=0.1, class_weight="balanced", max_iter=300).fit(
        vectors, labels
    )
    signs = np.array([-0.5, 0.5]) if len(fitted.classes_) == 2 else 1  # two classes get one column
    return Affine(fitted.coef_.T * signs, fitted.intercept_ * signs)


def _held_out_scores(vectors: Array, labels: Array) -> Array:
    folds = np.argsort(np.argsort(labels, kind="stable")) % _FOLDS
    parts = [
        _classifier(vectors[folds != fold], labels[folds != fold])(vectors[folds == fold])
        for fold in range(_FOLDS)
    ]
    return np.concatenate([Softmax()(logits).max(axis=1) for logits in parts])


def _otsu(scores: Array) -> float:
    """The cut that leaves the most variance between its two sides."""
    ordered = np.sort(scores).astype(np.float64)
    below = np.arange(1, len(ordered))
    excess = np.cumsum(ordered - ordered.mean())[:-1]
    return float(ordered[1 + np.argmax(excess**2 / (below * below[::-1]))])
