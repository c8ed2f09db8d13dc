"""The geometry of the report's charts, in the units of their SVG view boxes."""

import math
from dataclasses import dataclass

import numpy as np

from outland.arrays import Array
from outland.report.layout import lay_out
from outland.report.selection import Selection, evenly, some
from outland.report.wording import clip

_MAP_SOURCE, _MAP_TARGET = 400, 800  # points
_MAP_WIDTH, _MAP_HEIGHT = 600, 380
_NAME_LENGTH, _LETTER_WIDTH, _LINE_HEIGHT = 24, 6.8, 13
_MOST_NAMES, _NEAR = 50, 70
_BINS = 40
_CURVE_POINTS = 200


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    kind: str  # source, known or unknown
    text: str


@dataclass(frozen=True)
class Map:
    points: list[Mark]
    names: list[Mark]


@dataclass(frozen=True)
class Bar:
    start: float
    stop: float
    count: int
    height: float  # from 0 to 1
    unknown: bool


@dataclass(frozen=True)
class Curve:
    name: str
    points: str  # in a box of 100 by 100
    low: float
    high: float
    first_epoch: float
    last_epoch: float


def domain_map(selection: Selection) -> Map:
    run = selection.run
    source = some(np.concatenate([each.source_rows for each in selection.classes]), _MAP_SOURCE)
    target = some(np.flatnonzero(selection.numbers >= 0), _MAP_TARGET)
    labels, numbers = selection.source.labels[source], selection.numbers[target]
    sources = run.predictor.model.features(selection.source.vectors[source])
    targets = run.predictor.model.features(selection.target_vectors(target))
    # A model is made for the target, and may see the whole source shifted.
    if shifts := [
        targets[numbers == k].mean(axis=0) - sources[labels == k].mean(axis=0)
        for k in np.intersect1d(labels, numbers)
    ]:
        sources += np.mean(shifts, axis=0)
    places = lay_out(sources, targets)
    places = _MAP_WIDTH * places.real + 1j * _MAP_HEIGHT * places.imag
    names = [clip(each.name, _NAME_LENGTH) for each in selection.classes]
    tags = [("source", names[k]) for k in labels]
    for k, group in zip(numbers, run.groups[target], strict=True):
        unknown = f"group {group}" if group else "unknown"
        tags.append(("known", names[k]) if k < len(names) else ("unknown", unknown))
    points = [Mark(z.real, z.imag, *tag) for z, tag in zip(places.tolist(), tags, strict=True)]
    return Map(points, _place_names(points))


def _place_names(points: list[Mark]) -> list[Mark]:
    """Each name goes above or below the middle of its points if there is room, commonest first."""
    members: dict[tuple[str, str], list[complex]] = {}
    for point in points:
        members.setdefault((point.kind, point.text), []).append(complex(point.x, point.y))
    # The target's names come first; the source's only where the same name is not near.
    ranked = sorted(members, key=lambda key: (key[0] == "source", -len(members[key])))
    placed: list[Mark] = []
    for kind, text in ranked[:_MOST_NAMES]:
        places = members[kind, text]
        middle = places[np.abs(np.subtract.outer(places, places)).sum(axis=1).argmin()]
        if any(o.text == text and abs(middle - complex(o.x, o.y)) < _NEAR for o in placed):
            continue
        half = len(text) * _LETTER_WIDTH / 2
        x = min(max(middle.real, half), _MAP_WIDTH - half)
        rivals = [o for o in placed if abs(x - o.x) < half + len(o.text) * _LETTER_WIDTH / 2]
        for y in (middle.imag - 12, middle.imag + 20):
            if all(abs(y - other.y) > _LINE_HEIGHT for other in rivals):
                placed.append(Mark(x, y, kind, text))
                break
    return placed


def histogram(scores: Array, rejected: Array) -> list[Bar]:
    """Heights follow the root of the count, or the few items near the cut would not show."""
    edges = np.linspace(0, 1, _BINS + 1)
    sides = {side: np.histogram(scores[rejected == side], edges)[0] for side in (False, True)}
    tallest = max(counts.max() for counts in sides.values())
    return [
        Bar(edges[k], edges[k + 1], int(counts[k]), math.sqrt(counts[k] / tallest), side)
        for side, counts in sides.items()
        for k in np.flatnonzero(counts)
    ]


def curves(history: list[dict[str, float]]) -> list[Curve]:
    """One for each loss. Names with a slash are diagnostics."""
    names = {name: None for row in history for name in row if name != "epoch" and "/" not in name}
    drawn = []
    for name in names:
        pairs = np.array([(row["epoch"], row[name]) for row in history if name in row], dtype=float)
        pairs = np.concatenate([evenly(pairs[:-1], _CURVE_POINTS), pairs[-1:]])
        low, high = pairs.min(axis=0), pairs.max(axis=0)
        scaled = 100 * (pairs - low) / np.where(high > low, high - low, 1)
        points = " ".join(f"{x:.1f},{100 - y:.1f}" for x, y in [scaled[0], *scaled])
        drawn.append(Curve(name, points, low[1], high[1], low[0], high[0]))
    return drawn
