"""Tells a source of labelled items from an earlier run, a model, and a list of several."""

import os
from typing import Any

from outland.data.inputs import path_of
from outland.errors import InputError
from outland.fitting.handover import Handover
from outland.predictor import Predictor
from outland.record import Record
from outland.store.model_folder import is_model, load_model
from outland.store.run_folder import is_run, read_summary


def as_sources(source: Any, y: Any) -> tuple[list[Any], list[Any]]:
    """Each source, and the labels given for it. A list of items always comes with one label for
    each, and a list of sources with none, or with a list of labels or None for each."""
    if not isinstance(source, list | tuple) or not source:
        return [source], [y]
    if y is None:
        are_texts = all(
            isinstance(each, str) and not os.path.lexists(each) for each in source[:100]
        )
        return ([source], [y]) if are_texts else (list(source), [None] * len(source))
    is_nested = isinstance(y, list | tuple) and any(map(_is_several, y[: len(source)][:100]))
    if is_nested and len(y) != len(source):
        raise InputError(f"y has {len(y)} entries for {len(source)} sources; give one for each.")
    return (list(source), list(y)) if is_nested else ([source], [y])


def _is_several(labels: Any) -> bool:
    return hasattr(labels, "__len__") and not isinstance(labels, str | bytes) and len(labels) != 1


def split_sources(sources: list[Any], y: list[Any]) -> tuple[list[Any], list[Any], Handover | None]:
    """The sources of labelled items, their labels, and what a run or model among them hands on."""
    found = list(map(_handover, sources))
    if sum(map(bool, found)) > 1:
        raise InputError(
            "Only one of the sources can be a run or a model, as each has its own encoder; "
            "give the others as labelled items."
        )
    labelled = [k for k, handover in enumerate(found) if not handover]
    return [sources[k] for k in labelled], [y[k] for k in labelled], next(filter(None, found), None)


def _handover(source: Any) -> Handover | None:
    if isinstance(source, Record):
        return Handover.from_run(source)
    if isinstance(getattr(source, "predictor_", None), Predictor):  # a fitted estimator
        return Handover.from_model(source.deployable())
    if (path := path_of(source)) is None:
        return None
    if is_run(path):
        return Handover.from_run(Record(read_summary(path), path))
    return Handover.from_model(load_model(path)) if is_model(path) else None
