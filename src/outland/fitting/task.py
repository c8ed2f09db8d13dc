"""From encoded items to the task that a method sees."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from outland.arrays import Array
from outland.data.items import take_rows
from outland.data.labels import Labelling, label_text
from outland.encoders import name_vectors
from outland.encoders.base import Encoded, Encoder
from outland.errors import InputError
from outland.methods import find_method
from outland.methods.base import NOT_CORRECTED, Task
from outland.model import transform
from outland.model.step import Step
from outland.options import Options

_LARGEST_COPY = 50_000_000  # numbers; a larger target is scaled as it is read


class ScaledRows:
    """Stands in for the scaled copy of a large array."""

    def __init__(self, values: Array, scaling: Sequence[Step]) -> None:
        self._values, self._scaling = values, scaling
        self.shape = values.shape[0], transform(scaling, values[:1]).shape[1]

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, rows: slice | Array) -> Array:
        return transform(self._scaling, take_rows(self._values, rows))


def make_task(
    labelling: Labelling,
    options: Options,
    source: Encoded,
    target: Encoded,
    scaling: Sequence[Step],
) -> Task:
    n_classes = len(labelling.classes)
    labels = labelling.source[source.rows]
    corrections = np.full(len(target) + len(target.skipped), NOT_CORRECTED)
    corrections[list(labelling.corrections)] = list(labelling.corrections.values())
    corrections = corrections[target.rows]
    present = {*labels.tolist(), *corrections.tolist()}
    if lost := [name for k, name in enumerate(labelling.classes) if k not in present]:
        raise InputError(f"No item of the class {str(lost[0])!r} can be read; mend or remove it.")

    def scaled(values: Array) -> Array:
        return values if options.trains_encoder else transform(scaling, values)

    sources, known = scaled(source.values), labels < n_classes
    is_large = len(target) * sources.shape[1] > _LARGEST_COPY and not options.trains_encoder
    task = Task(
        source=sources if known.all() else sources[known],
        labels=labels[known],
        background=sources[~known],
        target=cast(Array, ScaledRows(target.values, scaling))
        if is_large
        else scaled(target.values),
        n_classes=n_classes,
        corrections=corrections,
        seed=options.seed,
        class_names=[label_text(name) for name in labelling.classes.tolist()],
    )
    return (
        task
        if find_method(options.method).spreads_corrections
        else _with_corrections_as_source(task)
    )


def with_names(
    task: Task, options: Options, encoder: Encoder, source: Encoded, target: Encoded
) -> Task:
    """Adds each item's cosines to the classes' names, for a method and an encoder that use them."""
    # A background has no name.
    is_wanted = (
        find_method(options.method).reads_names
        and options.method_settings.names
        and not len(task.background)
    )
    names = name_vectors(encoder, task.class_names, options.compute) if is_wanted else None
    if names is None:
        return task
    return replace(task, source_names=source.values @ names.T, target_names=target.values @ names.T)


def _with_corrections_as_source(task: Task) -> Task:
    rows = np.flatnonzero(task.corrections != NOT_CORRECTED)
    if not len(rows):
        return task
    items, labels = task.target[rows], task.corrections[rows]
    known = labels < task.n_classes
    return replace(
        task,
        source=np.concatenate([task.source, items[known]]),
        labels=np.concatenate([task.labels, labels[known]]),
        background=np.concatenate([task.background, items[~known]]),
    )
