"""The parts of the page that show items: groups, known classes, close calls and the audit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from outland.arrays import Array, dense, sample_rows
from outland.report.content import Card, Column, cards, images_of, readable_columns, texts_of
from outland.report.selection import Group, KnownClass, Selection, some
from outland.report.traits import Trait, keywords, telling_columns, traits
from outland.scaling.gaps import filled
from outland.sources.examples import NO_ITEM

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
        labels = selection.source.labels[rows]
        values = self._values(selection.source.vectors[rows])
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
            domain, others = "target", self._selection.target_vectors(some(closest.target_rows))
        else:
            domain, others = "source", self._selection.source.vectors[some(closest.source_rows)]
        found: list[Trait] = []
        if self._columns and others.shape[0]:
            own = self._values(self._selection.target_vectors(group.sample))
            found = traits(self._columns, own, self._values(others))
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
            self._source_strip(source, columns),
            self._target_strip(typical, columns),
            self._target_strip(unsure, columns),
        )

    def _target_strip(self, rows: Array, columns: Sequence[Column]) -> Strip:
        self.shown_rows.update(rows.tolist())
        return Strip(cards(self._encoder, self._run.target.data, rows, columns), columns)

    def _source_strip(self, rows: Array, columns: Sequence[Column]) -> Strip:
        """Empty where the source was an earlier run or a model, or is no longer at hand."""
        rows, source = self._selection.source.rows[rows], self._run.source
        found = cards(self._encoder, source.data, rows[rows != NO_ITEM], columns) if source else []
        return Strip(found, columns)

    def _values(self, vectors: Array) -> Array:
        """One column for each of `_columns`, with any gaps filled."""
        values = dense(vectors[sample_rows(vectors.shape[0], self._most)])
        return filled(values[:, [each.position for each in self._columns]]).astype(float)
