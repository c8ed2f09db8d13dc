"""How the report words numbers and names, and what it keeps to itself."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from markupsafe import Markup

UNSURE = 0.7  # an item is called unsure below this confidence

_FOLDERS = re.compile(r"(?<![\w./\\])(?:[A-Za-z]:|~)?[/\\](?:[^\s/\\]+[/\\])+")


def counted(count: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("s") else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def percent(share: float) -> str:
    """Never rounds a few items to none, or most to all."""
    if 0 < share < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"


def clip(text: object, at_most: int = 60) -> str:
    text = str(text)
    return text if len(text) <= at_most else text[: at_most - 1] + "…"


def tail(text: str, at_most: int) -> str:
    """The end of a file's name says the most."""
    return text if len(text) <= at_most else "…" + text[1 - at_most :]


def breakable(name: str) -> Markup:
    """A line may break after an underscore."""
    return Markup("_<wbr>").join(name.split("_"))


def grouped(count: int) -> str:
    return f"{count:,}"


FILTERS: dict[str, Callable[..., str]] = {
    write.__name__: write for write in (counted, percent, number, clip, tail, breakable, grouped)
}


def without_folders(text: str, paths: Iterable[str]) -> str:
    """A report gets sent on, and should not tell where its author's files lie.

    `paths` are the run's inputs, whose folders are found even if their names hold spaces.
    """
    for path in paths:
        text = text.replace(path, Path(path).name)
    return _FOLDERS.sub("", text)
