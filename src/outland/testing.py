"""The contract that every method keeps, as checks that a researcher can run on their own."""

from collections.abc import Mapping
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from outland.arrays import Array
from outland.estimator import OpenSetClassifier
from outland.export import to_onnx
from outland.methods import find_method
from outland.methods.base import Described

_KNOWN, _BACKGROUND = ("ant", "bee", "cat"), ("moss", "rock")
_NEAR, _FAR = "between", "distant"  # the two new classes


def check_method(
    method: str | type[Described], settings: Mapping[str, object] | None = None
) -> None:
    """Fit the method on a small, easy problem. Raises AssertionError at a broken promise."""
    needs_background = find_method(method).needs_background or (settings or {}).get("reject") in (
        "binary",
        "extra-class",
    )
    background = _BACKGROUND if needs_background else ()
    x, y = _draw([*_KNOWN, *background], seed=0)
    target, truth = _draw([*_KNOWN, _NEAR, _FAR], seed=1, shift=0.3)
    # One more than four batches of the default size, so that a last batch would hold one item.
    target, truth = target[:129], truth[:129]
    given = x.copy(), y.copy(), target.copy()

    def fit() -> OpenSetClassifier:
        model = OpenSetClassifier(method, background=background, settings=settings, cache=False)
        return model.fit(x, y, X_target=target)

    model = fit()
    _require(
        all(map(np.array_equal, given, (x, y, target), strict=True)),
        "leave the caller's arrays untouched",
    )
    _check_answers(model, target, truth)
    scores = model.unknown_score(target)
    _require(np.array_equal(fit().unknown_score(target), scores), "repeat itself with one seed")
    alone = np.concatenate([model.unknown_score(target[row : row + 1]) for row in range(8)])
    _require(np.allclose(alone, scores[:8], atol=1e-3), "judge each item alone in predict")
    with TemporaryDirectory() as folder:
        model.save(folder)
        loaded = OpenSetClassifier.load(folder)
    _require(np.array_equal(loaded.unknown_score(target), scores), "answer alike after loading")
    labels, exported_scores = _run_exported(model, target)
    same = np.array_equal(labels, model.predict(target))
    _require(same and np.allclose(exported_scores, scores, atol=1e-3), "answer alike as ONNX")


def _check_answers(model: OpenSetClassifier, target: Array, truth: Array) -> None:
    scores, probabilities = model.unknown_score(target), model.predict_proba(target)
    _require(model.classes_.tolist() == list(_KNOWN), "offer the known classes and no others")
    _require(((scores >= 0) & (scores <= 1)).all(), "give unknown scores between 0 and 1")
    sums_to_one = np.allclose(probabilities.sum(axis=1), 1, atol=1e-4)
    _require(sums_to_one and (probabilities >= 0).all(), "give class probabilities")
    known, far = np.isin(truth, _KNOWN), truth == _FAR
    for labels in model.target_labels_, model.predict(target):
        _require(np.mean(labels[known] == truth[known]) >= 0.8, "label clear known items")
        _require(np.mean(labels[far] == "unknown") >= 0.9, "reject a distant new cluster")


def _run_exported(model: OpenSetClassifier, vectors: Array) -> Any:
    import onnxruntime

    session = onnxruntime.InferenceSession(to_onnx(model.predictor_).SerializeToString())
    return session.run(["label", "unknown_score"], {session.get_inputs()[0].name: vectors})


def _draw(classes: list[str], seed: int, shift: float = 0.0) -> tuple[Array, Array]:
    names = [*_KNOWN, *_BACKGROUND, _NEAR, _FAR]
    centres = 3 * np.random.default_rng(0).normal(size=(len(names), 12))
    centres[-2] = centres[: len(_KNOWN)].mean(axis=0)
    centres[-1] *= 3
    rng = np.random.default_rng(seed + 1)
    labels = rng.permutation(np.repeat(classes, 60))
    vectors = centres[[names.index(label) for label in labels]] + rng.normal(size=(len(labels), 12))
    return (vectors + shift).astype(np.float32), labels


def _require(kept: object, promise: str) -> None:
    if not kept:
        raise AssertionError(f"A method must {promise}.")
