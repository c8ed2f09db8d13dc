"""Columns that are quiet in the whole source, and far out for some target items.

Such a column tells no known class from another, so it is left out, but for those items.
"""

from collections.abc import Sequence

import numpy as np

from outland.arrays import Array
from outland.blocks import USUAL_SHARE
from outland.errors import warn
from outland.model.columns import Outside, Take
from outland.model.layers import Rescale
from outland.model.step import Step
from outland.scaling.gaps import medians

_LOUDNESS = 6  # times the spread of all other features
_FEWEST_ITEMS, _CHANCE = 3, 1e-4


def fit_alarms(
    values: Array, n_source: int, columns: Array, names: Sequence[str], spread: float
) -> list[list[Step]]:
    source, target = values[:n_source, columns], values[n_source:, columns]
    if not target.size:
        return []
    low, high = np.fmin.reduce(source, axis=0), np.fmax.reduce(source, axis=0)
    # A skewed column's next record lies further out than a bell curve's.
    middle = medians(source)
    skew = np.maximum(high - middle, middle - low) / np.maximum(
        np.abs(middle), (high - low) / 20 + 1e-30
    )
    margin = (high - low) * np.maximum(skew, 1)
    usual = ((target >= low) & (target <= high)).mean(axis=0)
    near = Outside(low, high)(target).sum(axis=0)
    far = Outside(low - margin, high + margin)(target).sum(axis=0)
    is_alarm = (usual >= USUAL_SHARE) & (far >= _FEWEST_ITEMS) & (far > 2 * (near - far))
    # A small source is constant by chance in many a column.
    is_alarm &= (high > low) | (far * np.log(len(target) / len(values)) < np.log(_CHANCE))
    for k in np.flatnonzero(is_alarm):
        warn(
            f"{far[k]:,.0f} target items count as new, as their {names[columns[k]]!r} is unlike "
            "any in the source; if that column says nothing about the class, leave it out."
        )
    if not is_alarm.any():
        return []
    outside = Outside((low - margin)[is_alarm], (high + margin)[is_alarm])
    loud = Rescale(np.zeros(is_alarm.sum()), np.full(is_alarm.sum(), 1 / (_LOUDNESS * spread)))
    return [[Take(columns[is_alarm]), outside, loud]]
