"""OSVM: Jain, Scheirer and Boult 2014, Multi-class Open Set Recognition Using Probability of
Inclusion.

One RBF SVM per class against the rest, and a Weibull law fitted to the smallest scores of the
class's own items. Its CDF is the probability of inclusion.
"""

import numpy as np
from scipy.stats import weibull_min
from sklearn.svm import SVC

from outland.arrays import Array, balanced_rows
from outland.model.layers import Affine, Proportions, Rbf
from outland.model.scores import Maximum, UnknownBelow, WeibullCdf
from outland.rejection.base import Decision, Evidence, RejectionSettings

_MOST_ITEMS = 3000  # the kernel matrix grows with their square
_OTHERS_MARGIN = -1.0  # the score that an SVM gives the other classes: inclusion starts there
_STEEPEST = 4.0  # a class's support vectors all score about 1, which would make its law a step


def fit(evidence: Evidence, settings: RejectionSettings) -> Decision:
    return fit_osvm(evidence.source, evidence.labels, settings.min_inclusion, evidence.seed)


def fit_osvm(features: Array, labels: Array, min_inclusion: float, seed: int) -> Decision:
    rows = balanced_rows(labels, _MOST_ITEMS, seed)
    features, labels = features[rows], labels[rows]
    gamma = 1 / max(float(features.var(axis=0).sum()), 1e-12)
    kernel = Rbf(features, gamma)(features).astype(np.float64)
    n_classes = labels.max() + 1
    weight, bias = np.zeros((len(features), n_classes)), np.zeros(n_classes)
    laws = []
    for k in range(n_classes):
        own = labels == k
        svm = SVC(kernel="precomputed", class_weight="balanced", random_state=0).fit(kernel, own)
        weight[svm.support_, k], bias[k] = svm.dual_coef_[0], svm.intercept_[0]
        tail = np.sort(kernel[own] @ weight[:, k] + bias[k])[: max(3, int(1.5 * svm.n_support_[1]))]
        laws.append(_fit_weibull(np.maximum(tail - _OTHERS_MARGIN, 1e-3)))
    used = weight.any(axis=1)
    shape, scale = np.array(laws).T
    inclusion = [
        Rbf(features[used], gamma),
        Affine(weight[used], bias),
        WeibullCdf(np.full(n_classes, _OTHERS_MARGIN), scale, shape),
    ]
    unknown = [*inclusion, Maximum(), UnknownBelow(min_inclusion)]
    return Decision([*inclusion, Proportions()], unknown)


def _fit_weibull(tail: Array) -> tuple[float, float]:
    if tail.std() < 0.01 * tail.mean():
        return _STEEPEST, float(tail.mean())
    shape, _, scale = weibull_min.fit(tail, floc=0)
    return min(shape, _STEEPEST), scale
