"""Each class and group over the chain of runs, or over the values of a column."""

from dataclasses import dataclass
from typing import Any

from outland.timeline import Period

_MOST_LINES = 40  # of classes, and of groups


@dataclass(frozen=True)
class Line:
    name: str
    kind: str  # known or unknown
    counts: list[int]
    shades: list[float]  # its share of each period, as a part of its largest share
    is_new: bool  # it has items in the last period alone


@dataclass(frozen=True)
class Timeline:
    column: str | None  # None for the chain of runs
    periods: list[str]
    totals: list[int]
    lines: list[Line]
    new: list[Line]
    gone: list[Line]  # they had items in the last period but one, and have none now
    n_not_shown: int


def timelines(summary: dict[str, Any]) -> list[Timeline]:
    both = (None, summary["chain"][1:] and summary["chain"]), (summary["by"], summary["periods"])
    return [_timeline(column, periods) for column, periods in both if periods]


def _timeline(column: str | None, periods: list[Period]) -> Timeline:
    totals = [sum(each["classes"].values()) + sum(each["groups"].values()) for each in periods]

    def lines(part: str, kind: str, prefix: str) -> list[Line]:
        found = []
        for name in dict.fromkeys(name for each in periods for name in each[part]):
            counts = [each[part].get(name, 0) for each in periods]
            shares = [count / max(total, 1) for count, total in zip(counts, totals, strict=True)]
            shades = [share / (max(shares) or 1) for share in shares]
            is_new = column is None and counts[-1] > 0 and not any(counts[:-1])
            found.append(Line(prefix + name, kind, counts, shades, is_new))
        return sorted(
            found, key=lambda line: (not line.is_new, -line.counts[-1], -sum(line.counts))
        )

    groups, classes = lines("groups", "unknown", "group "), lines("classes", "known", "")
    every, shown = groups + classes, groups[:_MOST_LINES] + classes[:_MOST_LINES]
    if column is None:  # what has gone stands last
        shown.sort(key=lambda line: not line.counts[-1])
    new = [line for line in every if line.is_new]
    gone = [each for each in every if column is None and each.counts[-2] and not each.counts[-1]]
    names = [each["name"] for each in periods]
    return Timeline(column, names, totals, shown, new, gone, len(every) - len(shown))
