"""How many items each class and each group has, run by run or by the values of a column."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from outland.arrays import Array
from outland.data.items import Data
from outland.data.matching import as_table
from outland.errors import InputError

MOST_PERIODS = 36
_EMPTY, _OTHERS = "(empty)", "(others)"

# {"name": text, "classes": {class: items}, "groups": {number as text: items}}
Period = dict[str, Any]


def period(name: str, numbers: Array, groups: Array, classes: Sequence[str]) -> Period:
    """`numbers` are those of the classes, and anything else for other items."""
    counts = np.bincount(numbers[numbers >= 0], minlength=len(classes)).tolist()
    found, sizes = np.unique(groups[groups > 0], return_counts=True)
    return {
        "name": name,
        "classes": dict(zip(classes, counts, strict=False)),
        "groups": dict(zip(map(str, found), sizes.tolist(), strict=True)),
    }


def renamed(earlier: Period, classes: Mapping[str, str], groups: Mapping[str, str]) -> Period:
    """With today's names for the classes, and for the groups that have been given one."""
    counts: Counter[str] = Counter()
    for name, count in earlier["classes"].items():
        counts[classes.get(name, name)] += count
    for number in earlier["groups"].keys() & groups.keys():
        counts[groups[number]] += earlier["groups"][number]
    unnamed = {number: n for number, n in earlier["groups"].items() if number not in groups}
    return {"name": earlier["name"], "classes": dict(counts), "groups": unnamed}


def split_by(data: Data, column: str) -> tuple[list[str], Array]:
    """The periods or places in a column, and the one of each row."""
    if (table := as_table(data)) is None:
        raise InputError(f"--by names a column, but the target holds {data.kind}; give a table.")
    from outland.data.tables.periods import as_periods

    cells = as_periods(table.texts(column), MOST_PERIODS).fill_null(_EMPTY)
    sizes = cells.alias("value").value_counts().sort("count", "value", descending=[True, False])
    kept = sizes["value"].head(MOST_PERIODS)
    # Numbers stand in their own order, and before any words.
    names = kept.sort()[kept.sort().cast(float, strict=False).arg_sort(nulls_last=True)].to_list()
    places = cells.replace_strict(names, range(len(names)), default=len(names)).to_numpy()
    return names + [_OTHERS] * (len(sizes) > len(kept)), places
