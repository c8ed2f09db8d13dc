"""Labelled vectors, from whatever source."""

from dataclasses import dataclass, fields

import numpy as np

from outland.arrays import Array, balanced_rows, is_sparse, stacked
from outland.data.items import take_rows

NO_ITEM = -1
_MOST_ROWS, _MOST_NUMBERS = 6000, 25_000_000  # that a run keeps of each domain


@dataclass(frozen=True)
class Examples:
    vectors: Array  # as the encoder gives them
    labels: Array  # class numbers; the number of classes stands for "something else"
    domains: Array  # which source or run each comes from; the newest has the highest number
    rows: Array  # among the source's items, or NO_ITEM
    is_given: Array  # whether a person gave the label

    @classmethod
    def given(cls, vectors: Array, labels: Array, domain: int = 0) -> Examples:
        each = np.ones(len(labels), dtype=np.int64)
        return cls(vectors, labels, domain * each, NO_ITEM * each, each > 0)

    def __len__(self) -> int:
        return len(self.labels)

    def __add__(self, other: Examples) -> Examples:
        parts = ((getattr(self, f.name), getattr(other, f.name)) for f in fields(self))
        return Examples(*map(stacked, parts))

    def take(self, rows: Array) -> Examples:
        return Examples(*(take_rows(getattr(self, f.name), rows) for f in fields(self)))

    def bounded(self) -> Examples:
        """As many as a run keeps, and some of each class in each domain."""
        cells = self.labels * (self.domains.max() + 1) + self.domains
        return self.take(balanced_rows(cells, rows_to_keep(self.vectors)))


def rows_to_keep(vectors: Array) -> int:
    return _MOST_ROWS if is_sparse(vectors) else min(_MOST_ROWS, _MOST_NUMBERS // vectors.shape[1])
