"""D-FRODA: known items lie in a subspace that both domains share, unknown ones in a private one.

With items as rows, it minimises over bases (V shared, U the target's own, U′ the background's),
codes T and S, and a linear classifier W:

‖X_t − T_v V − T_u U‖² + α‖X_s − S_v V − S_u U′‖² + β‖Y − S W‖²
    + λ Σ (‖T_v‖ + ‖T_u‖) + λ Σ (‖S_v‖ + ‖S_u‖)

An item is unknown when ‖T_v‖ / ‖T_u‖ is small. A linear SVM on S_v labels the others.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.svm import LinearSVC
from sklearn.utils.extmath import randomized_svd

from outland.arrays import Array, balanced_rows, sample_rows
from outland.methods.base import DirectMethod, Fit, Task
from outland.methods.collapse import find_collapse
from outland.methods.guard import fit_guard
from outland.model import Model
from outland.model.layers import Affine, Columns, Softmax
from outland.model.scores import LengthShare, UnknownBelow
from outland.settings import setting

_MOST_ITEMS = 10_000
_MOST_COMPONENTS = 256
_LASSO_STEPS = 10


@dataclass(frozen=True)
class DFrodaSettings:
    dimensions: int | None = setting(
        None, "of each subspace; none is the number of classes", least=1
    )
    alpha: float = setting(0.1, "weight of the source's reconstruction", least=1e-9)
    beta: float = setting(0.01, "weight of the classifier; 0 is FRODA")
    sparsity: float = setting(0.001, "λ, weight of the group lasso")
    ratio: float = setting(1.0, "unknown when ‖T_v‖/‖T_u‖ is below this", least=1e-3)
    rounds: int = setting(50, "of alternating minimisation")
    guard: bool = setting(True, "reject vectors far from every source class")


class DFroda(DirectMethod):
    paper = (
        "Baktashmotlagh et al. 2019, Learning Factorized Representations for Open-set "
        "Domain Adaptation."
    )
    Settings = DFrodaSettings

    def fit(self, task: Task) -> Fit:
        settings, seed = self.settings, task.seed
        rows = balanced_rows(task.labels, _MOST_ITEMS, seed)
        labels = task.labels[rows]
        background = task.background[sample_rows(len(task.background), _MOST_ITEMS, seed)]
        target = task.target[sample_rows(len(task.target), _MOST_ITEMS, seed)]
        parts = [task.source[rows], background, target if len(target) else task.source[rows]]
        everything = np.concatenate(parts)
        # At a mean length of 1, the weights mean the same for any data.
        length = max(float(np.linalg.norm(everything, axis=1).mean()), 1e-12)
        reduce = _principal(everything, _MOST_COMPONENTS).T / length
        source, background, target = (part @ reduce for part in parts)

        d = min(settings.dimensions or task.n_classes, reduce.shape[1])
        basis = factorise(source, labels, background, target, d, settings)
        # Later items are coded by least squares: at this λ the lasso hardly moves a code.
        coding = _solve(basis @ basis.T, basis).T
        svm = LinearSVC(class_weight="balanced", random_state=seed)
        svm.fit(source @ coding[:, :d], labels)
        weight, bias = svm.coef_.T, svm.intercept_
        if task.n_classes == 2:
            weight, bias = np.hstack([-weight, weight]), np.hstack([-bias, bias])
        model = Model(
            trunk=[Affine(reduce @ coding, np.zeros(len(basis)))],
            classes=[Columns(0, d), Affine(4 * weight, 4 * bias), Softmax()],
            unknown=[LengthShare(d), UnknownBelow(settings.ratio / (1 + settings.ratio))],
            guard=fit_guard(task) if settings.guard else [],
        )
        return Fit(model, failures=find_collapse(model, task))


def factorise(
    source: Array, labels: Array, background: Array, target: Array, d: int, settings: DFrodaSettings
) -> Array:
    """V stacked on U, (2d, D)."""
    shared = _principal(source, d, pad=True)
    private, aside = (
        _principal(x - x @ shared.T @ shared, d, pad=True) for x in (target, background)
    )
    one_hot = np.eye(labels.max() + 2)[np.r_[labels, np.full(len(background), labels.max() + 1)]]
    source = np.concatenate([source, background])
    alpha, beta, sparsity = settings.alpha, settings.beta, settings.sparsity
    codes = source @ np.vstack([shared, aside]).T
    for _ in range(settings.rounds):
        t = group_lasso(target, np.vstack([shared, private]), sparsity, d)
        classifier = _solve(codes.T @ codes, codes.T @ one_hot)
        # The labels join the source as further columns to reconstruct.
        codes = group_lasso(
            np.hstack([alpha**0.5 * source, beta**0.5 * one_hot]),
            np.hstack([alpha**0.5 * np.vstack([shared, aside]), beta**0.5 * classifier]),
            sparsity if len(background) else 0.0,
            d,
        )
        t_v, t_u, s_v, s_u = t[:, :d], t[:, d:], codes[:, :d], codes[:, d:]
        private = _bounded(_solve(t_u.T @ t_u, t_u.T @ (target - t_v @ shared)))
        aside = _bounded(_solve(s_u.T @ s_u, s_u.T @ (source - s_v @ shared)))
        explained = t_v.T @ (target - t_u @ private) + alpha * s_v.T @ (source - s_u @ aside)
        shared = _bounded(_solve(t_v.T @ t_v + alpha * s_v.T @ s_v, explained))
    return np.vstack([shared, private])


def group_lasso(items: Array, basis: Array, sparsity: float, d: int) -> Array:
    """Codes c that minimise ‖x − cB‖² + λ(‖c[:d]‖ + ‖c[d:]‖), by proximal gradient steps."""
    gram, cross = basis @ basis.T, items @ basis.T
    step = 1 / max(np.linalg.eigvalsh(gram)[-1], 1e-12)
    codes = _solve(gram, cross.T).T
    for _ in range(_LASSO_STEPS):
        groups = (codes + step * (cross - codes @ gram)).reshape(len(items), 2, d)
        lengths = np.maximum(np.linalg.norm(groups, axis=2, keepdims=True), 1e-12)
        codes = (groups * np.maximum(1 - step * sparsity / 2 / lengths, 0)).reshape(len(items), -1)
    return codes


def _principal(items: Array, count: int, *, pad: bool = False) -> Array:
    """The leading directions as rows. With `pad`, zeros stand in for those that do not exist."""
    found = np.zeros((0, items.shape[1]))
    if len(items):
        _, spread, found = randomized_svd(items, min(count, *items.shape), random_state=0)
        found = found[spread > 1e-4] if pad else found
    return np.pad(found, ((0, count - len(found) if pad else 0), (0, 0))).astype(np.float64)


def _solve(gram: Array, cross: Array) -> Array:
    return np.linalg.solve(gram + 1e-6 * np.eye(len(gram)), cross)


def _bounded(basis: Array) -> Array:
    return np.asarray(basis / np.maximum(np.linalg.norm(basis, axis=1, keepdims=True), 1))
