"""Carries out a plan: encode, fit, label the target."""

import time
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outland.arrays import Array, sample_rows
from outland.data.items import Data
from outland.data.labels import label_text
from outland.encoders import choose_encoder, pictures_alone, suggest_names
from outland.encoders.base import Encoded, Encoder
from outland.errors import InputError, TrainingError, warn
from outland.fitting.plan import Plan
from outland.fitting.task import make_task, with_names
from outland.geometry import cluster_sums
from outland.groups import find_groups
from outland.methods.base import DirectMethod, Fit, Task
from outland.predictor import Predictions, Predictor
from outland.scaling import fit_scaling


@dataclass(frozen=True)
class Adaptation:
    plan: Plan
    predictor: Predictor
    predictions: Predictions  # of the target, labelled as a whole
    source: Encoded  # the vectors that `predictor.model` takes
    target: Encoded
    history: list[dict[str, float]]
    failures: list[str]  # why the result is not to be trusted; mostly empty
    seconds: dict[str, float]

    @cached_property
    def groups(self) -> Array:
        """For each target item, its cluster among the rejected ones, from 1; else 0."""
        groups = np.zeros(len(self.predictions), dtype=np.int64)
        rejected = self.predictions.rejected
        if rejected.any():
            features = self.predictor.model.features(self.target.values[rejected[self.target.rows]])
            groups[rejected] = find_groups(features)
        return groups

    @cached_property
    def suggested_names(self) -> list[str]:
        """One for each group, if the encoder can read words too."""
        if pictures_alone(self.predictor.encoder) is None or not self.groups.any():
            return []
        groups = self.groups[self.target.rows]
        rows = np.flatnonzero(groups)[sample_rows(int(np.count_nonzero(groups)), 20_000)]
        sums = cluster_sums(
            self.target.values[rows].astype(np.float32), groups[rows] - 1, groups.max()
        )
        taken = [label_text(name) for name in self.predictor.classes.tolist()]
        return suggest_names(self.predictor.encoder, sums, taken) or []


def fit(plan: Plan) -> Adaptation:
    started = time.perf_counter()
    options = plan.options
    encoder, source, target = _read_inputs(plan)
    encoded = time.perf_counter()

    scaling = []
    if not plan.from_pixels:
        labels = plan.labelling.source[source.rows]
        scaling = fit_scaling(source.values, labels, target.values, encoder.blocks())
    task = with_names(make_task(plan, source, target, scaling), plan, encoder, source, target)
    fitted = _fit_method(plan, task)
    for failure in fitted.failures:
        warn(failure)
    model = replace(fitted.model, scaling=scaling)
    if fitted.network is not None:
        from outland.training.networks import trained_encoder

        encoder, source, target = trained_encoder(encoder, fitted.network, source, target)

    if fitted.target_probabilities is None or fitted.target_unknown is None:
        probabilities, unknown = model.judge(target.values)
    else:
        probabilities, unknown = fitted.target_probabilities, fitted.target_unknown
    if not (np.isfinite(probabilities).all() and np.isfinite(unknown).all()):
        raise TrainingError(f"{plan.method_name} gave scores that are not finite numbers.")
    share = fitted.unknown_share
    if share is None and len(unknown):
        share = float(np.mean(unknown > options.threshold))

    classes, unknown_label = plan.labelling.classes, plan.labelling.unknown_label
    predictor = Predictor(
        *(encoder, model, classes, unknown_label),
        *(options.threshold, plan.method_name, share, options.parameters()),
        unknown_share_interval=fitted.unknown_share_interval,
        rejected_share=float(np.mean(unknown > options.threshold)) if len(unknown) else None,
        lean=fitted.lean,
    )
    predictions = predictor.decide(target, probabilities, unknown)
    seconds = {"encode": encoded - started, "fit": time.perf_counter() - encoded}
    return Adaptation(
        plan, predictor, predictions, source, target, fitted.history, fitted.failures, seconds
    )


def _read_inputs(plan: Plan) -> tuple[Encoder, Encoded, Encoded]:
    options = plan.options
    encoder: Encoder
    if plan.from_pixels:
        from outland.training.networks import pixel_reader

        encoder = pixels = pixel_reader(options.encoder)
    else:
        choice = options.encoder, options.precision, options.compute
        labels = np.unique(plan.labelling.source, return_inverse=True)[1]
        encoder = choose_encoder(plan.source, plan.target, *choice, labels=labels)

    def read(data: Data, role: str) -> Encoded:
        encoded = pixels.pixels(data) if plan.from_pixels else encoder.encode(data, options.compute)
        if encoded.skipped:
            reason = next(iter(encoded.skipped.values()))
            if not len(encoded):
                raise InputError(
                    f"No item of the {role} can be read; the first fails with: {reason}."
                )
            warn(
                f"{len(encoded.skipped):,} of the {role}'s items cannot be read (first: {reason})."
            )
        return encoded

    source = read(plan.source, "source")
    target = Encoded(source.values[:0]) if plan.target is None else read(plan.target, "target")
    return encoder, source, target


def _fit_method(plan: Plan, task: Task) -> Fit:
    if issubclass(plan.method, DirectMethod):
        return plan.method(plan.settings).fit(task)
    from outland.training import train

    encoder = plan.options.encoder if plan.from_pixels else None
    return train(plan.method, plan.settings, task, encoder, plan.options.compute)
