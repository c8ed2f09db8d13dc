"""Draws tasks as users meet them: few labels, unequal and absent classes, little or much new."""

from dataclasses import dataclass

import numpy as np

from outland.arrays import Array

SHARES = (0, 0.04, 0.12, 0.3, 0.6)  # of the target that is new, taken in turn
_FEWEST_ITEMS = 5  # of a class that takes part


@dataclass(frozen=True)
class Draw:
    known: list[str]
    source_rows: Array
    target_rows: Array


def task_generator(family: str, number: int) -> np.random.Generator:
    return np.random.default_rng([number, *family.encode()])


def draw_task(
    rng: np.random.Generator, labels: Array, truth: Array, share: float, never_known: list[str]
) -> Draw:
    """The order of the calls to `rng` defines the suite's tasks."""

    def pick(among: Array, name: str, count: float) -> Array:
        rows: Array = rng.permutation(np.flatnonzero(among == name))[: int(count)]
        return rows

    def size(among: Array, name: str) -> int:
        return int(np.count_nonzero(among == name))

    names = [n for n in rng.permutation(np.unique(truth)) if size(truth, n) >= _FEWEST_ITEMS]
    eligible = [n for n in names if n not in never_known and size(labels, n) >= _FEWEST_ITEMS]
    known = eligible[: max(2, round(len(eligible) * rng.uniform(0.35, 0.8)))]
    strangers = [name for name in rng.permutation(names) if name not in known]
    present = known[: max(2, round(len(known) * rng.choice([1, 1, 1, 0.7])))]
    labelled = min(int(rng.choice([10, 30, 100])), 1500 // len(known))
    source_rows = np.concatenate([pick(labels, name, labelled) for name in known])

    largest, skew = min(150, max(15, 1200 // len(present))), rng.choice([0, 0, 0.7])
    familiar = np.concatenate(
        [
            pick(truth, name, max(4, min(largest, size(truth, name)) / (1 + rank % 8) ** skew))
            for rank, name in enumerate(present)
        ]
    )
    n_items = round(len(familiar) * share / (1 - share))
    n_classes = max(1, round(n_items / rng.choice([10, 25, 60])))
    supply = np.cumsum([size(truth, name) for name in strangers])
    n_classes = max(n_classes, int(np.searchsorted(supply, n_items)) + 1)
    novel = rng.permutation(np.flatnonzero(np.isin(truth, strangers[:n_classes])))[:n_items]
    target_rows = rng.permutation(np.concatenate([familiar, novel]))
    return Draw([str(name) for name in known], source_rows, target_rows)
