"""Which items each step sees. It depends only on the seed, the epoch and the process."""

import numpy as np

from outland.arrays import Array
from outland.methods.trained import TrainingSettings
from outland.processes import rank, world_size

# An epoch is a pass, within bounds: a small set needs more steps, and a huge one no more.
_FEWEST_STEPS, _MOST_STEPS = 20, 150


def steps_per_epoch(n_items: int, settings: TrainingSettings) -> int:
    one_pass = -(-n_items // (settings.batch_size * world_size()))
    return settings.epoch_steps or min(max(one_pass, _FEWEST_STEPS), _MOST_STEPS)


def draw_rows(n_items: int, steps: int, batch_size: int, rng: np.random.Generator) -> Array:
    """(steps, batch_size) for this process. No item repeats before all have been drawn."""
    wanted = steps * batch_size * world_size()
    passes = [
        rng.choice(n_items, min(n_items, left), replace=False)
        for left in range(wanted, 0, -n_items)
    ]
    return np.concatenate(passes).reshape(steps, world_size(), batch_size)[:, rank()]


def draw_balanced_rows(
    labels: Array,
    steps: int,
    batch_size: int,
    rng: np.random.Generator,
    shares: Array | None = None,
) -> Array:
    """Like `draw_rows`, but classes come equally often or by `shares`, so items repeat sooner."""
    counts = np.unique(labels, return_counts=True)[1]
    if shares is None:
        classes = draw_rows(len(counts), steps, batch_size, rng)
    else:
        classes = rng.choice(len(counts), (steps, world_size(), batch_size), p=shares)[:, rank()]
    places = draw_rows(2**31, steps, batch_size, rng) % counts[classes]
    starts = counts.cumsum() - counts
    return np.asarray(np.argsort(labels, kind="stable")[starts[classes] + places])


def split_held_out(labels: Array, share: float, seed: int, at_most: int = 2000) -> Array:
    """Whether each item is kept out of training: the same share of every class, rounded down."""
    rng, held_out = np.random.default_rng(seed), np.zeros(len(labels), dtype=bool)
    share = min(share, at_most / len(labels))
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        held_out[rng.choice(rows, int(share * len(rows)), replace=False)] = True
    return held_out
