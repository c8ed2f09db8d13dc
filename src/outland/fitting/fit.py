"""Encode, scale, fit the method, and label the target."""

import time
from dataclasses import asdict, replace

import numpy as np

from outland.arrays import Array
from outland.data.items import Images, Items
from outland.encoders import choose_encoder, table_encoder
from outland.encoders.base import Encoded, Encoder
from outland.errors import InputError, TrainingError, warn
from outland.fitting.task import make_task, with_names
from outland.methods import find_method
from outland.methods.base import NOT_CORRECTED, DirectMethod, Fit, Task
from outland.options import Options
from outland.predictor import Predictor
from outland.record import Record
from outland.scaling import fit_scaling


def check_needs(run: Record) -> None:
    """What can be refused before the long work."""
    options, labelling = run.options, run.labelling
    method, kind = find_method(options.method), run.source.data.kind
    if options.trains_encoder and issubclass(method, DirectMethod):
        raise InputError(
            f"{options.method_name} works on frozen vectors and cannot train {options.encoder}; "
            "choose a trained method, such as --method sca-scm, or another encoder."
        )
    if options.trains_encoder and kind != Images.kind:
        raise InputError(f"Training an encoder needs images, but the source holds {kind}.")
    rule = getattr(options.method_settings, "reject", None)
    needs_background = method.needs_background or rule in ("binary", "extra-class")
    if needs_background and not (labelling.source == len(labelling.classes)).any():
        who = options.method_name if method.needs_background else f"--reject {rule}"
        raise InputError(
            f"{who} needs background classes, source classes that only serve as examples of "
            '"something else"; name them with --background CLASS, or use --method auto.'
        )


def fit(run: Record) -> None:
    started, options = time.perf_counter(), run.options
    encoder, source, target = _encode(run)
    encoded = time.perf_counter()

    scaling = []
    if not options.trains_encoder:
        labels = run.labelling.source[source.rows]
        scaling = fit_scaling(source.values, labels, target.values, encoder.blocks())
    task = make_task(run.labelling, options, source, target, scaling)
    fitted = _fit_method(options, with_names(task, options, encoder, source, target))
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
        raise TrainingError(f"{options.method_name} gave scores that are not finite numbers.")
    _keep_corrections(task, probabilities, unknown)
    rejected_share = float(np.mean(unknown > options.threshold)) if len(unknown) else None
    share = rejected_share if fitted.unknown_share is None else fitted.unknown_share
    run.predictor = Predictor(
        *(encoder, model, run.labelling.classes, run.labelling.unknown_label),
        *(options.threshold, options.method_name, share, options.parameters()),
        *(fitted.unknown_share_interval, rejected_share, fitted.lean),
    )
    run.source_vectors, run.target_vectors = source, target
    run.labelled = run.predictor.decide(target, probabilities, unknown)
    corrected = target.rows[task.corrections != NOT_CORRECTED]
    # Whatever the threshold.
    run.labelled.rejected[corrected] = run.labelled.unknown_score[corrected] == 1
    table = table_encoder(encoder)
    run.facts |= {
        "feature_columns": list(table.features) if table else [],
        "settings": asdict(options.method_settings),
        "encoder": getattr(encoder, "name", options.encoder if options.trains_encoder else "none"),
        "precision": getattr(encoder, "precision", None),
        "timings": run.facts["timings"]
        | {"encode": encoded - started, "fit": time.perf_counter() - encoded},
        "failures": fitted.failures,
        "skipped": {str(run.target.names[row]): why for row, why in target.skipped.items()},
        "skipped_source": {str(run.source.names[row]): why for row, why in source.skipped.items()},
        "history": fitted.history,
    }


def _encode(run: Record) -> tuple[Encoder, Encoded, Encoded]:
    options = run.options
    encoder: Encoder
    if options.trains_encoder:
        from outland.training.networks import pixel_reader

        encoder = pixels = pixel_reader(options.encoder)
    else:
        choice = options.encoder, options.precision, options.compute
        labels = np.unique(run.labelling.source, return_inverse=True)[1]
        encoder = choose_encoder(run.source.data, run.target.data or None, *choice, labels=labels)

    def read(items: Items, role: str) -> Encoded:
        if options.trains_encoder:
            encoded = pixels.pixels(items.data)
        else:
            encoded = encoder.encode(items.data, options.compute)
        for reason in list(encoded.skipped.values())[:1]:
            if not len(encoded):
                raise InputError(
                    f"No item of the {role} can be read; the first fails with: {reason}."
                )
            warn(
                f"{len(encoded.skipped):,} of the {role}'s items cannot be read (first: {reason})."
            )
        return encoded

    source = read(run.source, "source")
    return encoder, source, read(run.target, "target") if run.target else Encoded(source.values[:0])


def _fit_method(options: Options, task: Task) -> Fit:
    method = find_method(options.method)
    if issubclass(method, DirectMethod):
        return method(options.method_settings).fit(task)
    from outland.training import train

    encoder = options.encoder if options.trains_encoder else None
    return train(method, options.method_settings, task, encoder, options.compute)


def _keep_corrections(task: Task, probabilities: Array, unknown: Array) -> None:
    rows = np.flatnonzero(task.corrections != NOT_CORRECTED)
    labels = task.corrections[rows]
    known = labels < task.n_classes
    unknown[rows] = ~known
    probabilities[rows[known]] = 0
    probabilities[rows[known], labels[known]] = 1
