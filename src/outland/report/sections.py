"""The parts of the overview that show items: groups, known classes and close calls."""

from dataclasses import dataclass

import numpy as np

from outland.report.content import images_of, texts_of
from outland.report.selection import Group, KnownClass, Selection, some
from outland.report.strips import Strip, Strips, target_vectors
from outland.report.traits import Trait, keywords, traits

_HALF_STRIP, _NARROW_STRIP = 4, 2  # columns of a table
_GROUP_PICTURES, _GROUP_ROWS = 10, 8
_FEWEST_TO_COMPARE = 5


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
    def __init__(self, selection: Selection, strips: Strips) -> None:
        self._selection, self._strips, self._run = selection, strips, (run := selection.run)
        known = np.flatnonzero((selection.outcome.numbers >= 0) & ~run.labelled.rejected)
        self._known_texts = texts_of(strips.encoder, run.target.data.take(some(known))) or []

        self.groups = [self._group(group) for group in selection.groups]
        self.classes = [self._class(known) for known in selection.shown_classes]
        self.close_calls = [
            strips.target(rows, strips.telling[:_HALF_STRIP]) for rows in selection.close_calls()
        ]

    def _group(self, group: Group) -> GroupSection:
        run, strips, closest = self._run, self._strips, self._selection.classes[group.closest]
        # Within the target, a shift of the whole domain does not pass for a trait of the group.
        if len(closest.target_rows) >= _FEWEST_TO_COMPARE or not len(closest.source_rows):
            domain, others = "target", target_vectors(run, some(closest.target_rows))
        else:
            domain, others = "source", self._selection.source.vectors[some(closest.source_rows)]
        found: list[Trait] = []
        if strips.columns and others.shape[0]:
            own = strips.values(target_vectors(run, group.sample))
            found = traits(strips.columns, own, strips.values(others))
        sample = run.target.data.take(group.sample)
        texts = texts_of(strips.encoder, sample)
        words = keywords(texts, self._known_texts) if texts else []
        columns = ([trait.column for trait in found] or strips.telling)[:_HALF_STRIP]
        shown = group.shown(_GROUP_PICTURES if images_of(strips.encoder, sample) else _GROUP_ROWS)
        return GroupSection(group, strips.target(shown, columns), found, domain, words)

    def _class(self, known: KnownClass) -> ClassSection:
        source, typical, unsure = known.shown(self._selection.per_strip)
        strips, columns = self._strips, self._strips.telling[:_NARROW_STRIP]
        return ClassSection(
            known,
            strips.source(source, columns),
            strips.target(typical, columns),
            strips.target(unsure, columns),
        )
