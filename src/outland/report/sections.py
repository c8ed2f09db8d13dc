"""The parts of the page that show items: groups, known classes, close calls and the audit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from outland.arrays import Array, dense
from outland.encoders.base import Encoded
from outland.report.content import Card, Column, cards, images_of, readable_columns, texts_of
from outland.report.selection import Group, KnownClass, Selection, some, vectors_of
from outland.report.traits import Trait, keywords, telling_columns, traits
from outland.scaling.gaps import filled

_CELLS = 5_000_000
_WIDE_STRIP, _HALF_STRIP, _NARROW_STRIP = 8, 4, 2  # columns of a table
_GROUP_PICTURES, _GROUP_ROWS = 12, 8
_FEWEST_TO_COMPARE = 5


@dataclass(frozen=True)
class Strip:
    cards: list[Card]
    columns: Sequence[Column]


@dataclass(frozen=True)
class GroupSection:
    group: Group
    strip: Strip
    traits: list[Trait]
    compared_with: str  # the domain that the closest class's items were taken from
    keywords: list[str]


@dataclass(frozen=True)
class ClassSection:
    known: KnownClass
    source: Strip
    typical: Strip
    unsure: Strip


class Sections:
    def __init__(self, selection: Selection, audit: Array) -> None:
        self._selection, self._run = selection, (run := selection.run)
        self._encoder = run.predictor.encoder
        self._columns = readable_columns(self._encoder)
        self._most = min(1000, _CELLS // max(len(self._columns), 1))  # rows for statistics
        self.shown_rows: set[int] = set()  # of the target

        rows = some(np.concatenate([each.source_rows for each in selection.classes]), self._most)
        labels = run.labelling.source[rows]
        values = self._values(run.source_vectors, rows)
        self._telling = telling_columns(self._columns, values, labels, _WIDE_STRIP)
        known = np.flatnonzero((selection.numbers >= 0) & ~run.labelled.rejected)
        self._known_texts = texts_of(self._encoder, run.target.data.take(some(known))) or []

        self.groups = [self._group(group) for group in selection.groups]
        self.classes = [self._class(known) for known in selection.shown_classes]
        self.close_calls = [
            self._target_strip(rows, self._telling[:_HALF_STRIP])
            for rows in selection.close_calls()
        ]
        self.audit = self._target_strip(audit, self._telling)

    def _group(self, group: Group) -> GroupSection:
        closest = self._selection.classes[group.closest]
        # Within the target, a shift of the whole domain does not pass for a trait of the group.
        if len(closest.target_rows) >= _FEWEST_TO_COMPARE or not len(closest.source_rows):
            domain, encoded, rows = "target", self._run.target_vectors, closest.target_rows
        else:
            domain, encoded, rows = "source", self._run.source_vectors, closest.source_rows
        found: list[Trait] = []
        if self._columns and len(rows):
            own = self._values(self._run.target_vectors, group.sample)
            found = traits(self._columns, own, self._values(encoded, some(rows)))
        sample = self._run.target.data.take(group.sample)
        texts = texts_of(self._encoder, sample)
        words = keywords(texts, self._known_texts) if texts else []
        columns = ([trait.column for trait in found] or self._telling)[:_HALF_STRIP]
        shown = group.shown(_GROUP_PICTURES if images_of(self._encoder, sample) else _GROUP_ROWS)
        return GroupSection(group, self._target_strip(shown, columns), found, domain, words)

    def _class(self, known: KnownClass) -> ClassSection:
        source, typical, unsure = known.shown(self._selection.per_strip)
        columns = self._telling[:_NARROW_STRIP]
        return ClassSection(
            known,
            Strip(cards(self._encoder, self._run.source.data, source, columns), columns),
            self._target_strip(typical, columns),
            self._target_strip(unsure, columns),
        )

    def _target_strip(self, rows: Array, columns: Sequence[Column]) -> Strip:
        self.shown_rows.update(rows.tolist())
        return Strip(cards(self._encoder, self._run.target.data, rows, columns), columns)

    def _values(self, encoded: Encoded, rows: Array) -> Array:
        """One column for each of `_columns`, with any gaps filled."""
        rows = some(rows, self._most)
        values = dense(vectors_of(encoded, rows))[:, [each.position for each in self._columns]]
        return filled(values).astype(float)
