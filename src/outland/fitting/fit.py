"""Encode, scale, fit the method, and survey the target."""

import time
from dataclasses import asdict, replace

import numpy as np

from outland.answers import Survey
from outland.arrays import Array
from outland.data.items import Items
from outland.encoders import choose_encoder, language_mismatch, table_encoder
from outland.encoders.base import Encoded, Encoder
from outland.errors import InputError, TrainingError, warn
from outland.fitting.ingredients import Ingredients
from outland.fitting.task import make_task
from outland.methods import find_method
from outland.methods.base import DirectMethod, Fit, Task
from outland.options import Options
from outland.predictor import Predictor
from outland.progress import progress
from outland.record import Record
from outland.scaling import fit_scaling
from outland.sources.examples import NO_ITEM, Examples
from outland.sources.groups import EarlierGroups
from outland.store.state_file import State


def fit(run: Record, given: Ingredients) -> None:
    """Tells `run` its parts."""
    started, options, classes = time.perf_counter(), given.options, given.labelling.classes
    encoder = _choose_encoder(given)
    items = _encode(encoder, given.source, "source", options) if given.source else None
    source = _examples(given, items)
    target = _encode(encoder, given.target, "target", options) if given.target else None
    target = target or Encoded(source.vectors[:0])
    encoded = time.perf_counter()

    scaling = []
    if not options.trains_encoder:
        blocks = encoder.blocks()
        scaling = fit_scaling(source.vectors, source.labels, target.values, blocks, options.fewest)
    earlier = _earlier_groups(given, target)
    task = make_task(source, earlier, target, classes, encoder, scaling, options)
    fitted = _fit_method(options, task)
    del task  # its scaled copies may be large
    failures = [
        *language_mismatch(encoder, given.target.data) * bool(given.handover),
        *fitted.failures,
    ]
    for failure in failures:
        warn(failure)
    if fitted.network is not None:
        from outland.training.networks import trained_encoder

        pixels = Encoded(source.vectors)
        encoder, vectors, target = trained_encoder(encoder, fitted.network, pixels, target)
        source = replace(source, vectors=vectors.values)
    fitted = _with_target_scores(
        replace(fitted, model=replace(fitted.model, scaling=scaling)), target, options
    )

    answered = np.flatnonzero(np.isin(target.rows, list(run.said.answers)))
    survey = Survey.of(
        fitted, source.vectors, source.labels, target.values, answered, options.fewest
    )
    run.state, run.target_vectors = _state(given, survey, source, target), target
    run.fitted = Predictor(
        *(encoder, fitted.model, classes, given.labelling.unknown_label),
        *(options.threshold, options.method_name, None, options.parameters()),
    )
    run.unreadable = target.skipped
    run.add_edits([])  # what was said before the fit may be about unreadable items
    table, names = table_encoder(encoder), given.source.names if given.source else ()
    run.facts["timings"] |= {"encode": encoded - started, "fit": time.perf_counter() - encoded}
    run.facts |= {
        "feature_columns": list(table.features) if table else [],
        "settings": asdict(options.method_settings),
        "encoder": getattr(encoder, "name", options.encoder if options.trains_encoder else "none"),
        "precision": getattr(encoder, "precision", None),
        "failures": failures,
        "skipped": {str(given.target.names[row]): why for row, why in target.skipped.items()},
        "skipped_source": {
            str(names[row]): why for row, why in (items.skipped if items else {}).items()
        },
        "history": fitted.history,
    }


def _choose_encoder(given: Ingredients) -> Encoder:
    options = given.options
    if given.handover:
        return given.handover.predictor.encoder
    if options.trains_encoder:
        from outland.training.networks import pixel_reader

        return pixel_reader(options.encoder)
    assert given.source
    choice = options.encoder, options.precision, options.compute
    labels = np.unique(given.labelling.source, return_inverse=True)[1]
    return choose_encoder(given.source.data, given.target.data or None, *choice, labels=labels)


def _encode(encoder: Encoder, items: Items, role: str, options: Options) -> Encoded:
    if options.trains_encoder:
        from outland.encoders.images import Pixels

        assert isinstance(encoder, Pixels)
        encoded = encoder.pixels(items.data)
    else:
        encoded = encoder.encode(items.data, options.compute)
    for reason in list(encoded.skipped.values())[:1]:
        if not len(encoded):
            raise InputError(f"No item of the {role} can be read; the first fails with: {reason}.")
        warn(f"{len(encoded.skipped):,} of the {role}'s items cannot be read (first: {reason}).")
    return encoded


def _examples(given: Ingredients, items: Encoded | None) -> Examples:
    labels, classes, parts = given.labelling.source, given.labelling.classes, []
    first_domain = 0
    if given.handover:
        earlier = given.handover.examples
        parts = [
            replace(earlier, labels=labels[-len(earlier) :], rows=np.full(len(earlier), NO_ITEM))
        ]
        first_domain = earlier.domains.max() + 1
    if items:
        own = Examples.given(items.values, labels[items.rows])
        parts.append(
            replace(own, domains=first_domain + given.domains[items.rows], rows=items.rows)
        )
    source = sum(parts[1:], parts[0])
    for lost in np.setdiff1d(np.arange(len(classes)), source.labels)[:1]:
        raise InputError(
            f"No item of the class {str(classes[lost])!r} can be read; mend or remove it."
        )
    return source


def _earlier_groups(given: Ingredients, target: Encoded) -> EarlierGroups:
    none = EarlierGroups(target.values[:0], np.zeros(0, dtype=np.int64), np.zeros(0))
    return (given.handover and given.handover.groups) or none


def _fit_method(options: Options, task: Task) -> Fit:
    method = find_method(options.method)
    if issubclass(method, DirectMethod):
        with progress("Adapting", None):
            return method(options.method_settings).fit(task)
    from outland.training import train

    encoder = options.encoder if options.trains_encoder else None
    return train(method, options.method_settings, task, encoder, options.compute)


def _with_target_scores(fitted: Fit, target: Encoded, options: Options) -> Fit:
    probabilities, unknown = fitted.target_probabilities, fitted.target_unknown
    if probabilities is None or unknown is None:
        probabilities, unknown = fitted.model.judge(target.values)
    if not (np.isfinite(probabilities).all() and np.isfinite(unknown).all()):
        raise TrainingError(f"{options.method_name} gave scores that are not finite numbers.")
    return replace(fitted, target_probabilities=probabilities, target_unknown=unknown)


def _state(given: Ingredients, survey: Survey, source: Examples, target: Encoded) -> State:
    nothing, handover = np.zeros(0, dtype=np.int64), given.handover
    answers: tuple[Array, Array] = nothing.astype(np.uint64), nothing
    if handover and handover.answers:
        keys, numbers = handover.answers
        now = np.full(len(handover.predictor.classes) + 1, len(given.labelling.classes))
        now[handover.examples.labels] = given.labelling.source[-len(handover.examples) :]
        answers = keys, now[numbers]
    return State(
        classes=tuple(given.labelling.classes.tolist()),
        survey=survey,
        source=source.bounded(),
        source_counts=np.bincount(source.labels, minlength=len(given.labelling.classes) + 1),
        target_rows=nothing,
        target_vectors=target.values[:0],
        skipped=tuple(target.skipped.items()),
        groups=None,
        earlier_groups=_earlier_groups(given, target),
        earlier_answers=answers,
        earlier_runs=handover.runs if handover else (),
    )
