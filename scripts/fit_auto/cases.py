"""Each task's signs and truth. They take long to measure, so a work folder keeps them."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from made_tasks import clouds, grades, reshaped
from real_tasks import Example, Family
from scipy import sparse

from outland.arrays import Array
from outland.experiments.field import SHARES, task_generator
from outland.methods.auto.network import Inputs
from outland.methods.auto.sample import Sample
from outland.methods.auto.settings import AutoSettings
from outland.methods.auto.signs import measure
from outland.methods.auto.space import fit_space
from outland.methods.base import Task
from outland.model import transform
from outland.scaling import fit_scaling

MADE_UP = "clouds"
_FIRST_DRAW = 100  # the stated figures come from earlier ones


@dataclass(frozen=True)
class Case:
    family: str
    is_field_task: bool
    inputs: Inputs
    truth: Array


def cases_of(name: str, count: int, data: Path, work: Path) -> Iterator[Case]:
    """Three in ten real tasks are drawn as the field suite draws them."""
    family = None
    for number in range(_FIRST_DRAW, _FIRST_DRAW + count):
        is_field_task = name != MADE_UP and number < _FIRST_DRAW + 0.3 * count
        file = work / f"{name}-{number}.npz"
        if not file.exists():
            rng, share = task_generator(name, number), SHARES[number % len(SHARES)]
            if share and not is_field_task:
                chances = (0.55, 0.15, 0.12, 0.18) if name == MADE_UP else (0.72, 0.14, 0.08, 0.06)
                share = rng.choice([rng.beta(0.8, 2), 0.5, 0.9, 1], p=chances)
            if name == MADE_UP:
                example = (grades if number % 7 == 0 else clouds)(rng, share)
            else:
                family = family or Family.read(name, data)
                example = family.draw(rng, share, varied=not is_field_task)
            _save(file, *_measured(example if is_field_task else reshaped(example, rng, share)))
        yield Case(name, is_field_task, *_load(file))


def sign_names() -> list[str]:
    labels = np.repeat([0, 1], 5)
    points = np.random.default_rng(0).normal(size=(10, 3)).astype(np.float32)
    space = fit_space(points, labels, points, AutoSettings())
    return list(measure(points, labels, points, space).values)


def _measured(example: Example) -> tuple[Inputs, Array]:
    source, target = (np.asarray(part, np.float32) for part in (example.source, example.target))
    with warnings.catch_warnings(action="ignore"):
        scaling = fit_scaling(source, example.labels, target, example.blocks)
    source, target = transform(scaling, source), transform(scaling, target)
    settings = AutoSettings()
    task = Task(source, example.labels, source[:0], target, example.labels.max() + 1)
    sample = Sample.draw(task, settings.sample)
    space = fit_space(sample.source, sample.labels, sample.target, settings)
    signs = measure(sample.source, sample.labels, sample.target, space)
    return Inputs.of(signs), example.truth[sample.rows]


def _save(file: Path, inputs: Inputs, truth: Array) -> None:
    arrays = {"truth": truth}
    for name, value in vars(inputs).items():
        if sparse.issparse(value):
            parts = {key: getattr(value, key) for key in ("data", "indices", "indptr", "shape")}
            arrays |= {f"{name}.{key}": part for key, part in parts.items()}
        else:
            arrays[name] = value
    np.savez(draft := file.with_suffix(".part.npz"), **arrays)
    draft.rename(file)


def _load(file: Path) -> tuple[Inputs, Array]:
    with np.load(file) as arrays:

        def value(name: str) -> object:
            if name in arrays:
                return arrays[name]
            parts = tuple(arrays[f"{name}.{key}"] for key in ("data", "indices", "indptr"))
            return sparse.csr_array(parts, tuple(arrays[f"{name}.shape"]))

        return Inputs(*(value(field.name) for field in fields(Inputs))), arrays["truth"]
