"""Some items side by side, with what the page says under each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from outland.arrays import Array, dense, sample_rows
from outland.data.items import take_rows
from outland.edits import CANNOT_TELL
from outland.record import Record
from outland.report.content import Card, Column, cards, readable_columns
from outland.report.outcome import Outcome
from outland.report.traits import telling_columns
from outland.scaling.gaps import filled
from outland.sources.examples import NO_ITEM

_CELLS = 5_000_000
_COLUMNS = 8  # of a table, in the widest strip

Link = Callable[[str, int], str]  # from a domain and a row to the address of its picture


@dataclass(frozen=True)
class Caption:
    name: str
    given: str = ""  # by a person
    label: str = ""  # this and the rest are left out where they would lead the person
    confidence: float | None = None
    closest: str = ""  # of an unknown item
    fault: str = ""  # why it is unreadable


@dataclass(frozen=True)
class Strip:
    cards: list[Card]
    columns: Sequence[Column]
    captions: list[Caption]  # none for source items


class Strips:
    def __init__(self, run: Record, link: Link | None = None) -> None:
        """Without `link`, pictures go inside the page."""
        self.run, self.encoder, self._link = run, run.fitted.encoder, link
        self.columns = readable_columns(self.encoder)
        self.shown_rows: set[int] = set()  # of the target

    @cached_property
    def outcome(self) -> Outcome:
        return Outcome(self.run)

    @cached_property
    def telling(self) -> list[Column]:
        """The columns that tell the source's classes apart best."""
        source = self.run.state.source
        rows = sample_rows(len(source), self._most_rows)
        values = self.values(source.vectors[rows])
        return telling_columns(self.columns, values, source.labels[rows], _COLUMNS)

    def target(self, rows: Array, columns: Sequence[Column]) -> Strip:
        strip, outcome, said = self.blind(rows, columns), self.outcome, self.run.said
        undecided = set(said.undecided)

        def told(row: int, caption: Caption) -> Caption:
            if row in self.run.unreadable:
                return replace(caption, fault=self.run.unreadable[row])
            is_unknown = self.run.labelled.rejected[row]
            return Caption(
                caption.name,
                CANNOT_TELL if row in undecided else said.answers.get(row, ""),
                outcome.labels[outcome.numbers[row]],
                float(outcome.confidence[row]),
                outcome.labels[outcome.closest[row]] if is_unknown else "",
            )

        return replace(strip, captions=list(map(told, rows.tolist(), strip.captions, strict=True)))

    def blind(self, rows: Array, columns: Sequence[Column] | None = None) -> Strip:
        """Target items without the run's opinion of them."""
        self.shown_rows.update(rows.tolist())
        target, columns = self.run.target, self.telling if columns is None else columns
        found = cards(self.encoder, target.data, rows, columns, self._linker("target"))
        return Strip(found, columns, [Caption(str(target.names[row])) for row in rows.tolist()])

    def source(self, examples: Array, columns: Sequence[Column]) -> Strip:
        """Empty where the source was an earlier run or a model, or is no longer at hand."""
        rows, source = self.run.state.source.rows[examples], self.run.source
        if not source:
            return Strip([], columns, [])
        rows = rows[rows != NO_ITEM]
        found = cards(self.encoder, source.data, rows, columns, self._linker("source"))
        return Strip(found, columns, [])

    def values(self, vectors: Array) -> Array:
        """Of a sample: one column for each of `columns`, with any gaps filled."""
        values = dense(vectors[sample_rows(vectors.shape[0], self._most_rows)])
        return filled(values[:, [each.position for each in self.columns]]).astype(float)

    @property
    def _most_rows(self) -> int:
        return min(1000, _CELLS // max(len(self.columns), 1))

    def _linker(self, domain: str) -> Callable[[int], str] | None:
        return self._link and partial(self._link, domain)


def target_vectors(run: Record, rows: Array) -> Array:
    return take_rows(run.target_vectors.values, run.positions(rows))


def target_features(run: Record, rows: Array) -> Array:
    return run.fitted.model.features(target_vectors(run, rows))
