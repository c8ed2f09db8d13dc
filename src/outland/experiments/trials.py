"""One fit of one method on one problem, scored."""

import json
import time
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np

from outland.data.items import Items
from outland.data.labels import UNKNOWN
from outland.experiments.inputs import short_hash
from outland.experiments.splits import Problem, Sampling, Split
from outland.methods import find_method
from outland.metrics import calibration_error, open_set_scores
from outland.options import Options
from outland.runs.adapt import finish, prepare, versions
from outland.runs.run import Run
from outland.settings import make_settings

# A simple baseline, and the rows of the papers' tables that are a method with settings.
VARIANTS: dict[str, tuple[str, dict[str, object]]] = {
    "classifier+cut": ("outland.experiments.baseline:ClassifierWithCut", {}),
    "osvm": ("source-only", {"reject": "osvm"}),
    "mmd+osvm": ("dan", {"reject": "osvm"}),
    "bp+osvm": ("dann", {"reject": "osvm"}),
    "ati-plain": ("ati", {"rho": None}),
    "ati-lambda+osvm": ("ati", {"reject": "osvm"}),
    "no-sca": ("sca-scm", {"sca": False}),
    "no-scm": ("sca-scm", {"scm": False}),
    "no-reweighting": ("adagev", {"weights": "none"}),
    "no-gev": ("adagev", {"reject": "binary"}),
}
_FOLDS = 5

Row = dict[str, Any]


def takes(method: str, key: str) -> bool:
    """Whether `--set` or `--sweep` with this key means anything for a method or variant."""
    settings = find_method(VARIANTS.get(method, (method,))[0]).Settings
    return key.strip().lower().replace("-", "_") in {
        each.name for each in (*fields(settings), *fields(Sampling))
    }


@dataclass(frozen=True)
class Trial:
    split: Split
    method: str  # or one of the variants
    changes: dict[str, str]  # those of --set that the method takes
    sweep: tuple[str, str] | None
    options: Options  # the encoder, seed and device
    held_out: bool

    @property
    def sampling(self) -> Sampling:
        sampling: Sampling = make_settings(Sampling, self._given(of_data=True))
        return sampling

    def prepare(self, problem: Problem) -> Run:
        method, settings = VARIANTS.get(self.method, (self.method, {}))
        options = replace(
            self.options,
            method=method,
            settings=settings | self._given(of_data=False),
            background=self.split.background,
        )
        source, target = (
            Items(data, range(len(data))) for data in (problem.source, problem.target)
        )
        return prepare(source, target, problem.labels, options)

    def describe(self, run: Run, hashes: dict[str, str]) -> Row:
        """Trials with one `fingerprint` are the same computation, under whatever name."""
        options = run.ingredients.options
        settings = asdict(options.method_settings)
        inputs = self.split, self.sampling, hashes, options.encoder, options.precision
        return {
            "task": self.split.name,
            "method": self.method,
            "encoder": options.encoder,
            "set": " ".join(f"{key}={value}" for key, value in self.changes.items()),
            "sweep": "=".join(self.sweep or ()),
            "seed": options.seed,
            "fingerprint": short_hash(
                inputs, options.method_name, settings, options.seed, self.held_out
            ),
            **hashes,
        }

    def _given(self, *, of_data: bool) -> dict[str, object]:
        given = self.changes | dict([self.sweep] if self.sweep else [])
        about_data = {each.name for each in fields(Sampling)}
        return {key: value for key, value in given.items() if (key in about_data) == of_data}


def run_trial(trial: Trial, run: Run, problem: Problem) -> Row:
    started = time.perf_counter()
    finish(run)
    seconds = time.perf_counter() - started
    split, predictions, predictor = trial.split, run.labelled, run.predictor

    def headline(labels: Any) -> float | None:
        scores = open_set_scores(problem.truth, labels, split.known)
        return scores.os_star if scores.hos is None else scores.hos

    scores = open_set_scores(
        problem.truth, predictions.labels, split.known, UNKNOWN, predictions.unknown_score
    )
    is_known, readable = np.isin(problem.truth, split.known), run.target_vectors.rows
    right = predictions.labels == np.where(is_known, problem.truth, UNKNOWN)
    alone = predictor.decide(run.target_vectors, *predictor.model.judge(run.target_vectors.values))
    assert predictor.unknown_share is not None
    low, high = predictor.unknown_share_interval or (None, None)
    is_sure, true_share = predictions.confidence >= 0.9, float(1 - is_known.mean())
    return {
        **{key: value for key, value in asdict(scores).items() if key != "recall"},
        "score": headline(predictions.labels),
        "predict": headline(alone.labels),
        "held_out": headline(_held_out_labels(trial, problem)) if trial.held_out else None,
        "calibration_error": calibration_error(predictions.confidence[readable], right[readable]),
        "sure": 100 * float(is_sure.mean()),
        "sure_and_wrong": 100 * float(np.mean(is_sure & ~right)),
        "true_share": true_share,
        "unknown_share": predictor.unknown_share,
        "share_error": abs(predictor.unknown_share - true_share),
        "covered": None if low is None or high is None else 100.0 * (low <= true_share <= high),
        "interval_width": None if low is None or high is None else high - low,
        "false_alarms": None if true_share else 100 * float(predictions.rejected.mean()),
        "failed": 100.0 * bool(run.facts["failures"]),
        "rejected": float(predictions.rejected.mean()),
        "seconds": seconds,
        "source_items": len(problem.source),
        "target_items": len(problem.target),
        **{role: json.dumps(getattr(split, role)) for role in ("known", "background", "unknown")},
        "recall": json.dumps({name: round(value, 2) for name, value in scores.recall.items()}),
        "settings": json.dumps(asdict(run.ingredients.options.method_settings)),
        "precision": getattr(predictor.encoder, "precision", ""),
        "versions": json.dumps(versions()),
    }


def _held_out_labels(trial: Trial, problem: Problem) -> Any:
    """Each item's label from `predict`, after a fit on the other four fifths of the target."""
    fold_of = np.arange(len(problem.target)) % _FOLDS
    labels = np.empty(len(fold_of), dtype=object)
    for fold in np.unique(fold_of):
        seen, unseen = np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)
        predictor = finish(
            trial.prepare(replace(problem, target=problem.target.take(seen)))
        ).predictor
        labels[unseen] = predictor.predict(
            problem.target.take(unseen), trial.options.compute
        ).labels
    return labels
