"""The scikit-learn estimator. It only connects the parts beneath it."""

import sys
import traceback
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, check_random_state, column_or_1d

from outland.arrays import Array
from outland.data.columns import ColumnChoices
from outland.data.items import Vectors
from outland.data.labels import is_missing, label_text, respelling
from outland.drift import warn_of_drift
from outland.encoders import read_for, table_encoder
from outland.encoders.base import Compute, VectorInput
from outland.encoders.devices import resolve_device
from outland.errors import InputError
from outland.findings import suggested_names
from outland.fitting.handover import with_sketch
from outland.methods.base import Described
from outland.options import Options
from outland.predictor import DEFAULT_THRESHOLD, Predictions, Predictor
from outland.runs.adapt import finish, prepare
from outland.runs.run import Run
from outland.store.model_folder import load_model, save_model

# For `check_estimator(..., expected_failed_checks=)`: the checks that forbid any rejection.
EXPECTED_FAILED_CHECKS = {
    "check_classifiers_train": "predict must equal the best class of predict_proba for every item",
}


class OpenSetClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Gives items of a new domain a known class or the unknown label.

    It takes the same objects as `outland.adapt`, and never changes them.

    Args:
        method: A name from `outland methods`, "module:Class", or a subclass of `Method`.
        encoder: "auto", "fast", a timm or sentence-transformers name, a folder of weights,
            "lenet", "svhn-cnn" or "none".
        reject: The rejection rule, for a method without an unknown output of its own.
        background: Source classes that only serve as examples of "something else". A class named
            "unknown" is always one.
        settings: The method's settings, by name.
        threshold: An item is unknown above this score, 0.5 by default. It can be changed
            after `fit`.
        unknown_label: By default "unknown" for text labels and -1 for numbers, or one below the
            smallest class if -1 is a class.
        text_columns: Columns of a data frame that hold texts. The roles of columns that are not
            named are found from their values.
        image_columns: Columns that hold the paths of images.
        ignore_columns: Columns to leave out.
        obsm: The vectors of an AnnData to use in place of its genes.
        precision: Of a frozen encoder: "auto", "mixed", "fp32", "int8", "bf16" or "fp16".
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".
        cache: Whether to keep vectors and training checkpoints between runs.
        keep_items: Whether the model may hold single items, and means of fewer than five.
        random_state: The seed.

    Attributes:
        classes_: The known classes.
        unknown_label_: The label of an unknown item.
        target_labels_: One for each item of `X_target`, which is labelled as a whole. An
            unreadable item's is None.
        target_unknown_score_: For each of them, from 0 to 1; higher is more unknown.
        target_confidence_: For each of them, the estimated chance that its label is right.
        target_groups_: The group of each unknown item, from 1; otherwise 0.
        unknown_share_: The estimated share of `X_target` that is unknown.
        unknown_share_interval_: A 90% interval for it, as a pair; only `auto` has it.
        failures_: Why the fit is not to be trusted, each also given as a warning; mostly empty.
        group_names_: For pictures, a suggested name for each group, from group 1 on; otherwise
            empty.
        skipped_: The rows of `X_target` that could not be read, with the reasons.
        n_features_in_: The number of columns of an array or a data frame.
        feature_names_in_: The names of a data frame's columns.
        history_: The losses of each epoch, for a trained method.
    """

    # So that a Pipeline or a search passes these on without being asked.
    __metadata_request__fit: ClassVar = {"X_target": True, "y_target": True}

    def __init__(
        self,
        method: str | type[Described] = "auto",
        *,
        encoder: str = "auto",
        reject: str | None = None,
        background: Collection[Any] | None = None,
        settings: Mapping[str, object] | None = None,
        threshold: float = DEFAULT_THRESHOLD,
        unknown_label: Any = None,
        text_columns: Collection[str] | None = None,
        image_columns: Collection[str] | None = None,
        ignore_columns: Collection[str] | None = None,
        obsm: str | None = None,
        precision: str = "auto",
        device: str = "auto",
        cache: bool = True,
        keep_items: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.encoder = encoder
        self.reject = reject
        self.background = background
        self.settings = settings
        self.threshold = threshold
        self.unknown_label = unknown_label
        self.text_columns = text_columns
        self.image_columns = image_columns
        self.ignore_columns = ignore_columns
        self.obsm = obsm
        self.precision = precision
        self.device = device
        self.cache = cache
        self.keep_items = keep_items
        self.random_state = random_state

    def fit(self, X: Any, y: Any, X_target: Any = None, y_target: Any = None) -> Self:
        """Learn the classes of `X`, and label `X_target`.

        Args:
            X: The labelled items.
            y: Their labels: whole numbers or strings, which come back as they were given.
            X_target: Unlabelled items of the new domain. Without them, this is a plain open-set
                classifier.
            y_target: Corrections, which may bring new classes: {row: label}, or one label or None
                for each target item. For a pandas `X_target`, the keys of a dict or series may
                also be labels of its index. Keys that fit both the index and the row numbers,
                with different results, are refused.
        """
        if X_target is not None:
            _check_target_was_transformed()
        if y is None:
            raise InputError("OpenSetClassifier requires y to be passed, but the target y is None.")
        if np.shape(np.asarray(y, dtype=object))[1:] == (1,):
            y = column_or_1d(y, warn=True)
        run = prepare(X, X_target, y, self._options(), names=("X", "X_target"))
        if y_target is not None:
            run.answer_rows(_corrections(y_target, X_target, len(run.target)))
        self._run: Run | None = finish(run)
        self._follow(run)
        return self

    def questions(self, count: int = 10) -> Array:
        """The rows of `X_target` whose answers would settle the most."""
        return np.array(self._own_run().question_rows(count), dtype=np.int64)

    def answer(self, answers: Mapping[int, Any]) -> Self:
        """From rows of `X_target` to a class, a new name, the unknown label or "can't tell".

        The `target_*_` attributes, the share and the model all follow.
        """
        run = self._own_run()
        run.answer(answers)
        self._follow(run)
        return self

    def _own_run(self) -> Run:
        check_is_fitted(self)
        if self._run is None or not self._run.facts["items"]["target"]:
            raise InputError(
                "This estimator holds no target, as it was loaded, unpickled or fitted without "
                "one; fit it with X_target, or open the run with outland.open."
            )
        return self._run

    def _follow(self, run: Run) -> None:
        self._adopt(run.predictor)
        self.target_labels_ = run.labelled.labels
        self.target_unknown_score_ = run.labelled.unknown_score
        self.target_confidence_ = run.labelled.confidence
        self.target_groups_ = run.groups
        self.group_names_ = suggested_names(run.predictor, run.groups, run.target_vectors)
        self.failures_ = run.facts["failures"]
        self.skipped_ = run.labelled.skipped
        self.history_ = run.facts["history"]

    def deployable(self) -> Predictor:
        """The model as `save` writes it."""
        predictor = self._predictor()
        return replace(predictor, sketch=with_sketch(self._run).sketch) if self._run else predictor

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds what a saved model does, and so no item."""
        state: dict[str, Any] = super().__getstate__()
        return (
            state | {"_run": None, "predictor_": self.deployable()} if state.get("_run") else state
        )

    def predict(self, X: Any) -> Array:
        """A known class or `unknown_label_` for each item, judged alone. Warns of drift.

        An unreadable item gets None.
        """
        predictions = self._predictions(X)
        if self.threshold == self.predictor_.threshold:  # another one changes the share by design
            counts = int(predictions.rejected.sum()), len(predictions) - len(predictions.skipped)
            warn_of_drift(*counts, self.predictor_.rejected_share)
        return predictions.labels

    def predict_proba(self, X: Any) -> Array:
        """Probabilities over `classes_`, given that the item is known."""
        return self._predictions(X).probabilities

    def unknown_score(self, X: Any) -> Array:
        """From 0 to 1; higher is more unknown."""
        return self._predictions(X).unknown_score

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of right labels. An item of no known class is right if it is rejected."""
        known = set(map(label_text, self._predictor().classes.tolist()))
        given = self._predictions(X).labels.tolist()
        truth = np.asarray(y, dtype=object).ravel()
        if len(truth) != len(given):
            raise InputError(
                f"y has {len(truth):,} labels for {len(given):,} items; give one each."
            )
        named = map(cache(respelling(known)), map(label_text, truth))
        wanted = (label if label in known else self.unknown_label_ for label in named)
        right = [label_text(a) == label_text(b) for a, b in zip(wanted, given, strict=True)]
        return float(np.average(right, weights=sample_weight))

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the model to a folder, without pickles."""
        predictor = self.deployable()
        parameters = {**predictor.parameters, "device": str(self.device)}
        save_model(replace(predictor, parameters=parameters), Path(folder))

    @classmethod
    def load(cls, folder: str | PathLike[str], *, encoder: str | None = None) -> Self:
        """Open a model folder, or the model in a run folder, with the parameters of its fit.

        A saved `device` that this machine lacks becomes "auto".

        `encoder` says where the weights of its pretrained encoder are, if they have moved.
        """
        predictor = load_model(Path(folder), encoder and str(encoder))
        parameters = {**predictor.parameters, **({"encoder": encoder} if encoder else {})}
        try:
            resolve_device(parameters.get("device", "auto"))
        except InputError:  # it was saved on another machine
            parameters["device"] = "auto"
        estimator = cls(predictor.method, threshold=predictor.threshold, **parameters)
        estimator._run = None
        estimator._adopt(predictor)
        return estimator

    def _adopt(self, predictor: Predictor) -> None:
        self.predictor_ = predictor
        self.classes_ = predictor.classes
        self.unknown_label_ = predictor.unknown_label
        self.unknown_share_ = predictor.unknown_share
        for name in "n_features_in_", "feature_names_in_", "unknown_share_interval_":
            self.__dict__.pop(name, None)  # of an earlier fit
        if predictor.unknown_share_interval:
            self.unknown_share_interval_ = predictor.unknown_share_interval
        if isinstance(predictor.encoder, VectorInput):
            self.n_features_in_ = predictor.encoder.width
        elif (table := table_encoder(predictor.encoder)) is not None:
            self.feature_names_in_ = np.array([name for name, _ in table.roles], dtype=object)
            self.n_features_in_ = len(table.roles)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _predictor(self) -> Predictor:
        check_is_fitted(self)
        predictor: Predictor = self.predictor_
        return predictor.at(self.threshold)

    def _predictions(self, X: Any) -> Predictions:
        predictor = self._predictor()
        encoder = predictor.encoder
        data = read_for(encoder, X, "X", ColumnChoices()).data
        if isinstance(data, Vectors) and isinstance(encoder, VectorInput):
            _check_width(data.values.shape[1], encoder.width)
        return predictor.predict(data, Compute(self.device, self.cache))

    def _options(self) -> Options:
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        return Options(
            *(self.method, str(self.encoder)),
            text=self.text_columns,
            image=self.image_columns,
            ignore=self.ignore_columns,
            background=self.background,
            reject=self.reject,
            settings=self.settings,
            threshold=self.threshold,
            unknown_label=self.unknown_label,
            seed=int(seed),
            obsm=self.obsm,
            precision=self.precision,
            device=self.device,
            cache=self.cache,
            keep_items=self.keep_items,
        )


def _check_target_was_transformed() -> None:
    """A Pipeline transforms only `X` unless told otherwise, and tells its last step nothing.

    The values cannot always show it, so this looks at who is calling, and with what.
    """
    for frame, _ in traceback.walk_stack(sys._getframe()):
        caller = frame.f_locals.get("self") if frame.f_code.co_name == "fit" else None
        if not isinstance(caller, Pipeline) or "X_target" in (caller.transform_input or ()):
            continue
        given = frame.f_locals.get("params", ["X_target"])
        transforms = any(step not in (None, "passthrough") for _, step in caller.steps[:-1])
        if transforms and any(name.endswith("X_target") for name in given):
            raise InputError(
                "This Pipeline transforms X but not X_target; make it with transform_input="
                '["X_target"], after sklearn.set_config(enable_metadata_routing=True).'
            )


def _check_width(given: int, fitted: int) -> None:
    if given != fitted:  # in scikit-learn's words
        raise InputError(
            f"X has {given} features, but OpenSetClassifier is expecting {fitted} features "
            "as input."
        )


def _corrections(y_target: Any, X_target: Any, n_items: int) -> dict[int, Any]:
    if not n_items:
        raise InputError("y_target corrects items of X_target; pass that too.")
    index = X_target.index if hasattr(X_target, "iloc") else None
    is_series = hasattr(y_target, "iloc") and y_target.ndim == 1
    if is_series and index is not None and not y_target.index.equals(index):
        y_target = y_target.to_dict()
    if isinstance(y_target, Mapping):
        rows = _rows_meant(list(y_target), index, n_items)
        pairs = zip(rows, y_target.values(), strict=True)
    elif len(y_target) == n_items:
        pairs = zip(range(n_items), np.array(y_target, dtype=object).ravel(), strict=True)
    else:
        raise InputError(
            f"y_target has {len(y_target):,} entries for {n_items:,} target items; "
            "give one each, with None where there is no correction."
        )
    return {row: label for row, label in pairs if not is_missing(label)}


def _rows_meant(keys: list[Any], index: Any, n_items: int) -> list[int]:
    """Keys are row numbers or labels of a pandas index. Where both fit, they must agree."""
    outside = [key for key in keys if key not in range(n_items)]
    if index is not None and index.is_unique and all(key in index for key in keys):
        rows: list[int] = index.get_indexer(keys).tolist()
        if not outside and rows != keys:
            raise InputError(
                "y_target fits both the index of X_target and its row numbers, which differ; "
                "give a list with one entry per row, or a series with the same index as X_target."
            )
        return rows
    if outside:
        raise InputError(f"y_target names row {outside[0]!r}, which X_target does not have.")
    return list(map(int, keys))
