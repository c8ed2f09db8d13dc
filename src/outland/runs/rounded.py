"""Finds rows again in a copy that has rounded their numbers, or kept only some of their columns."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from outland.arrays import Array, dense, sample_rows
from outland.data.columns import ColumnChoices
from outland.data.identity import Matches
from outland.data.items import Data, Vectors
from outland.data.matching import as_table
from outland.data.read import read_items

_COLUMNS = 24  # are enough to tell rows apart
_LEAST_FOUND = 0.9  # or the few that match may do so by chance


def match_rounded(copy: Path, label: str | None, original: Path, keys: Array) -> Matches:
    """Only rows that fit a single item count. `keys` are the original's, and show its twins."""
    both = (read_items(path, "never", ColumnChoices(label)).data for path in (copy, original))
    shared = _shared_columns(*both, label=label)
    for rounding in (_last_decimal, _last_significant_digit) if shared else ():
        if found := _match([_in_steps(*each, rounding) for each in shared], keys):
            return found
    return {}


def _match(columns: list[tuple[Array, Array]], keys: Array) -> Matches:
    from scipy.spatial import KDTree

    columns.sort(key=lambda each: -len(np.unique(each[0])))
    theirs, ours = (np.column_stack(side) for side in zip(*columns[:_COLUMNS], strict=True))
    _, firsts, twin_of = np.unique(keys, return_index=True, return_inverse=True)
    # Twins that other columns tell apart stay apart.
    firsts = np.unique(np.column_stack([ours, twin_of]), axis=0, return_index=True)[1]
    if 2 * len(np.unique(ours.round(), axis=0)) < len(firsts):
        return {}
    gaps, nearest = KDTree(ours[firsts]).query(theirs, 2, p=np.inf, distance_upper_bound=0.51)
    rows = np.flatnonzero(np.isfinite(gaps[:, 0]) & np.isinf(gaps[:, 1]))
    if len(rows) < _LEAST_FOUND * min(len(theirs), len(ours)):
        return {}
    return dict(zip(rows.tolist(), firsts[nearest[rows, 0]].tolist(), strict=True))


def _shared_columns(copy: Data, original: Data, *, label: str | None) -> list[tuple[Array, Array]]:
    if isinstance(copy, Vectors) and isinstance(original, Vectors):
        width = copy.values.shape[1]
        chosen = sample_rows(width if original.values.shape[1] == width else 0, 4 * _COLUMNS)
        return list(zip(*(dense(d.values[:, chosen]).T for d in (copy, original)), strict=True))
    theirs, ours = as_table(copy), as_table(original)
    if theirs is None or ours is None:
        return []
    from outland.data.tables.block import UNNAMED

    names = [n for n in theirs.cells.columns if n != label and ours.header.find(n)]
    found = []
    # A column of row numbers would be the rows' order by another name.
    for name in [name for name in names if not name.startswith(UNNAMED)][: 4 * _COLUMNS]:
        if theirs.column(name).dtype.is_float() and ours.column(name).dtype.is_float():
            found.append((theirs.column(name).to_numpy(), ours.column(name).to_numpy()))
        elif not theirs.column(name).dtype.is_nested():
            texts = theirs.categories(name).append(ours.categories(name))
            codes = texts.rank("dense").to_numpy().astype(float)
            found.append((codes[: len(theirs)], codes[len(theirs) :]))
    return found


def _last_decimal(seen: Array) -> float:
    return 10.0 ** -next((d for d in range(7) if np.allclose(seen.round(d), seen, 2e-7, 0)), 7)


def _last_significant_digit(seen: Array) -> float:
    """Of the largest number. Each may also have been through 16 bits."""
    sizes = np.abs(seen[seen != 0])
    if not len(sizes):
        return 1.0
    decades = 10.0 ** np.floor(np.log10(sizes))
    step = decades.max() * _last_decimal(sizes / decades)
    return float(max(step, sizes.max() * 2e-3))


def _in_steps(
    copy: Array, original: Array, rounding: Callable[[Array], float]
) -> tuple[Array, Array]:
    """Both in units of the copy's last digit."""
    copy, original = copy.astype(float), original.astype(float)
    seen = copy[np.isfinite(copy)]
    # A copy that was not rounded may still have been through 32 bits.
    step = max(rounding(seen), np.abs(seen).max(initial=0) * 3e-7)
    far = {"nan": -1e18, "posinf": 1e18, "neginf": -1e18}
    return np.nan_to_num(copy / step, **far), np.nan_to_num(original / step, **far)  # type: ignore[call-overload]
