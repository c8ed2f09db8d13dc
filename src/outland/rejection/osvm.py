"""OSVM: Jain, Scheirer and Boult 2014, Multi-class Open Set Recognition Using Probability of
Inclusion.

One RBF SVM per class against the rest, and a Weibull law fitted to the smallest scores of the
class's own items. Its CDF is the probability of inclusion.

Support vectors are single items, which a model must not hold. So each SVM's scores are rebuilt
from kernels around means of several items: a reduced set.
"""

import numpy as np
from scipy.stats import weibull_min
from sklearn.linear_model import ridge_regression
from sklearn.svm import SVC

from outland.anonymity import FEWEST, means_of_several
from outland.arrays import Array, balanced_rows
from outland.model.layers import Affine, Proportions, Rbf
from outland.model.scores import Maximum, UnknownBelow, WeibullCdf
from outland.rejection.base import Decision, Evidence, RejectionSettings

_MOST_ITEMS = 3000  # the kernel matrix grows with their square
_RIDGE = 1e-3
_OTHERS_MARGIN = -1.0  # the score that an SVM gives the other classes: inclusion starts there
_STEEPEST = 4.0  # a class's support vectors all score about 1, which would make its law a step


def fit(evidence: Evidence, settings: RejectionSettings) -> Decision:
    return fit_osvm(
        evidence.source, evidence.labels, settings.min_inclusion, evidence.seed, evidence.fewest
    )


def fit_osvm(
    features: Array, labels: Array, min_inclusion: float, seed: int, fewest: int
) -> Decision:
    rows = balanced_rows(labels, _MOST_ITEMS, seed)
    features, labels = features[rows], labels[rows]
    gamma = 1 / max(float(features.var(axis=0).sum()), 1e-12)
    kernel = Rbf(features, gamma)(features).astype(np.float64)
    members = np.arange(labels.max() + 1)[:, None] == labels
    svms = [
        SVC(kernel="precomputed", class_weight="balanced", random_state=0).fit(kernel, own)
        for own in members
    ]
    # The biases stay, as they are the scores of whatever lies far from all items.
    bias = np.concatenate([svm.intercept_ for svm in svms])
    wanted = np.stack([kernel[:, svm.support_] @ svm.dual_coef_[0] for svm in svms], axis=1)
    reduced = Rbf(means_of_several(features, labels, FEWEST, fewest)[0], gamma)
    likeness = reduced(features).astype(np.float64)
    weight = ridge_regression(likeness, wanted, _RIDGE).T
    laws = []
    for scores, own, svm in zip((likeness @ weight + bias).T, members, svms, strict=True):
        tail = np.sort(scores[own])[: max(3, int(1.5 * svm.n_support_[1]))]
        laws.append(_fit_weibull(np.maximum(tail - _OTHERS_MARGIN, 1e-3)))
    shape, scale = np.array(laws).T
    inclusion = [
        reduced,
        Affine(weight, bias),
        WeibullCdf(np.full(len(svms), _OTHERS_MARGIN), scale, shape),
    ]
    unknown = [*inclusion, Maximum(), UnknownBelow(min_inclusion)]
    return Decision([*inclusion, Proportions()], unknown)


def _fit_weibull(tail: Array) -> tuple[float, float]:
    if tail.std() < 0.01 * tail.mean():
        return _STEEPEST, float(tail.mean())
    shape, _, scale = weibull_min.fit(tail, floc=0)
    return min(shape, _STEEPEST), scale
