"""From encoded items to the task that a method sees."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from outland.arrays import Array
from outland.data.items import take_rows
from outland.data.labels import label_text
from outland.encoders import name_vectors
from outland.encoders.base import Encoded, Encoder
from outland.fitting.shifts import without_shifts
from outland.methods import find_method
from outland.methods.base import Task
from outland.model import transform
from outland.model.step import Step
from outland.options import Options
from outland.sources.examples import Examples
from outland.sources.groups import EarlierGroups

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
    source: Examples,
    earlier: EarlierGroups,
    target: Encoded,
    classes: Array,
    encoder: Encoder,
    scaling: Sequence[Step],
    options: Options,
) -> Task:
    sources, targets = source.vectors, target.values
    if not options.trains_encoder:
        sources = without_shifts(transform(scaling, sources), source.labels, source.domains)
        is_large = len(target) * sources.shape[1] > _LARGEST_COPY
        targets = (
            cast(Array, ScaledRows(targets, scaling)) if is_large else transform(scaling, targets)
        )
    known = source.labels < len(classes)
    task = Task(
        source=sources if known.all() else sources[known],
        labels=source.labels[known],
        background=sources[~known],
        target=targets,
        n_classes=len(classes),
        seed=options.seed,
        class_names=[label_text(name) for name in classes.tolist()],
        fewest=options.fewest,
        suspects=[(transform(scaling, rows), chance) for rows, chance in earlier.suspects()],
    )
    # A background has no name.
    reads_names = find_method(options.method).reads_names and options.method_settings.names
    if not (reads_names and known.all()):
        return task
    if (names := name_vectors(encoder, task.class_names, options.compute)) is None:
        return task
    return replace(
        task, source_names=source.vectors @ names.T, target_names=target.values @ names.T
    )
