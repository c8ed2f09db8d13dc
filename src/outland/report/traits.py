"""What sets some items apart from others: columns for tables, and words for texts."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from outland.arrays import Array
from outland.report.content import Column

_TRAITS, _WORDS = 6, 6
_WEAKEST_TRAIT, _WEAKEST_WORD = 0.15, 0.1


@dataclass(frozen=True)
class Trait:
    column: Column
    # A low, a typical and a high value. For a level of a category: 0 and, twice, its share.
    group: list[float]
    others: list[float]

    def place(self, value: float) -> float:
        """From 0 to 1 on an axis that holds both ranges."""
        values = [*self.group, *self.others, *([] if self.column.level is None else [1.0])]
        return (value - min(values)) / (max(values) - min(values) or 1.0)


def traits(columns: Sequence[Column], group: Array, others: Array) -> list[Trait]:
    """Both arrays have one column for each of `columns`."""
    gaps = (group.mean(axis=0) - others.mean(axis=0)) ** 2
    strength = gaps / (gaps + group.var(axis=0) + others.var(axis=0) + 1e-300)
    # "Colour is red" says more than "colour is not blue".
    is_lacking = group.mean(axis=0) < others.mean(axis=0)
    strength[is_lacking & np.array([column.level is not None for column in columns])] /= 2
    return [
        Trait(columns[k], _spread(columns[k], group[:, k]), _spread(columns[k], others[:, k]))
        for k in _strongest(columns, strength, _TRAITS)
        if strength[k] > _WEAKEST_TRAIT
    ]


def telling_columns(
    columns: Sequence[Column], values: Array, labels: Array, at_most: int
) -> list[Column]:
    """Those that differ most from one class to the next."""
    centred = values - values.mean(axis=0)
    between = np.zeros(len(columns))
    for label in np.unique(labels):
        between += np.sum(labels == label) * centred[labels == label].mean(axis=0) ** 2
    strength = between / ((centred**2).sum(axis=0) + 1e-300)
    return [columns[k] for k in _strongest(columns, strength, at_most)]


def keywords(group: Sequence[str], others: Sequence[str]) -> list[str]:
    """Words that many of the group's texts have, and few of the others."""
    ours, theirs = _word_counts(group), _word_counts(others)
    lead = {
        word: count / len(group) - 3 * theirs[word] / max(len(others), 1)
        for word, count in sorted(ours.items())
        if count > 1
    }
    ranked = sorted(lead, key=lambda word: -lead[word])
    return [word for word in ranked[:_WORDS] if lead[word] >= _WEAKEST_WORD]


def _word_counts(texts: Iterable[str]) -> Counter[str]:
    return Counter(w for text in texts for w in set(re.findall(r"\w{3,}", text[:2000].lower())))


def _strongest(columns: Sequence[Column], strength: Array, at_most: int) -> list[int]:
    """Places among `columns`. A category counts once, by its strongest level."""
    by_name: dict[str, int] = {}
    for k in np.argsort(-strength, kind="stable").tolist():
        by_name.setdefault(columns[k].name, k)
        if len(by_name) == at_most:
            break
    return list(by_name.values())


def _spread(column: Column, values: Array) -> list[float]:
    if column.level is None:
        return [float(value) for value in np.quantile(values, [0.1, 0.5, 0.9])]
    return [0.0, float(values.mean()), float(values.mean())]
