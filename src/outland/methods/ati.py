"""ATI: assign target items to source class means, map the source towards them, and repeat.

A one-against-one linear SVM on the mapped source then labels the target, with the background as
the unknown class. Without background, OSVM takes its place.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
from sklearn.svm import SVC

from outland.arrays import Array, balanced_rows, class_means, sample_rows
from outland.methods.base import DirectMethod, Fit, Task
from outland.methods.collapse import find_collapse
from outland.methods.guard import fit_guard
from outland.model import Model
from outland.model.layers import Affine, squared_distances
from outland.model.scores import Sigmoid
from outland.rejection.base import Decision, last_output_is_unknown
from outland.rejection.osvm import fit_osvm
from outland.settings import setting

_MOST_ITEMS = 10_000
_PAPERS_WIDTH = 4096
_VOTE_SHARPNESS = 10.0  # soft votes rank the items that hard votes would tie


@dataclass(frozen=True)
class AtiSettings:
    rounds: int = setting(6, "of assigning and mapping, at most")
    rho: float | None = setting(0.5, "ATI-λ leaves out far items; none is plain ATI", below=1.01)
    svm_c: float = setting(1e-3, "for 4096 features; scaled up for fewer", least=1e-9)
    reject: Literal["auto", "osvm"] = setting("auto", "auto is the background class, else osvm")
    min_inclusion: float = setting(0.1, "osvm: unknown below this", least=1e-6, below=1)
    guard: bool = setting(True, "reject vectors far from every source class")


class Ati(DirectMethod):
    paper = "Panareda Busto and Gall 2017, Open Set Domain Adaptation."
    Settings = AtiSettings

    def fit(self, task: Task) -> Fit:
        settings = self.settings
        source = np.concatenate([task.source, task.background])
        labels = np.concatenate([task.labels, np.full(len(task.background), task.n_classes)])
        rows = balanced_rows(labels, _MOST_ITEMS, task.seed)
        source, labels = source[rows], labels[rows]
        target = task.target[sample_rows(len(task.target), _MOST_ITEMS, task.seed)]
        guard = fit_guard(task) if settings.guard else []
        if len(target):
            source = map_source(source, labels, target, settings.rounds, settings.rho)
        if len(task.background) and settings.reject == "auto":
            decision = _votes(source, labels, settings.svm_c * _PAPERS_WIDTH / source.shape[1])
        else:
            known = labels < task.n_classes
            decision = fit_osvm(
                source[known], labels[known], settings.min_inclusion, task.seed, task.fewest
            )
        model = Model([], *decision, guard=guard)
        return Fit(model, failures=find_collapse(model, task))


def map_source(
    source: Array, labels: Array, target: Array, rounds: int, rho: float | None
) -> Array:
    """Each round multiplies the source by W = I + pinv(S)(T − S), for assigned means S."""
    residual, before = np.inf, np.empty(0)
    for _ in range(rounds):
        means = class_means(source, labels, labels.max() + 1)
        distances = np.sqrt(squared_distances(np, target, means))
        assigned, nearest = distances.argmin(axis=1), distances.min(axis=1)
        if rho is not None:
            assigned[nearest > distances.min() + rho * np.ptp(distances)] = -1
        error = np.mean(nearest[assigned >= 0] ** 2)
        if np.array_equal(assigned, before) or error >= residual:
            break
        residual, before = error, assigned
        # Items of one class share a row of S, so the least squares needs only their mean.
        used, counts = np.unique(assigned[assigned >= 0], return_counts=True)
        wanted = np.stack([target[assigned == k].mean(axis=0) for k in used])
        weight = np.sqrt(counts)[:, None].astype(source.dtype)
        inverse = np.linalg.pinv(weight * means[used], rcond=1e-2)
        source = source + (source @ inverse) @ (weight * (wanted - means[used]))
    return source


def _votes(source: Array, labels: Array, c: float) -> Decision:
    svm = SVC(kernel="linear", C=c, class_weight="balanced", random_state=0).fit(source, labels)
    n_classes = len(svm.classes_)
    tally = np.zeros((len(svm.intercept_), n_classes))
    for pair, (first, second) in enumerate(combinations(range(n_classes), 2)):
        tally[pair, [first, second]] = 1, -1
    votes = [
        Affine(_VOTE_SHARPNESS * svm.coef_.T, _VOTE_SHARPNESS * svm.intercept_),
        Sigmoid(),
        # The second class of a pair gets what the first does not.
        Affine(4 * tally, 4.0 * (tally < 0).sum(axis=0)),
    ]
    return last_output_is_unknown(votes, n_classes - 1)
