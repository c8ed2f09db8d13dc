"""What a user says about the columns of a table, and how their names are matched."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

from outland.errors import InputError


@dataclass(frozen=True)
class ColumnChoices:
    label: str | None = None
    id: str | None = None
    text: tuple[str, ...] = ()
    image: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    obsm: str | None = None  # the vectors of an AnnData to read in place of its genes

    @property
    def named(self) -> tuple[str, ...]:
        names = (self.label, self.id, *self.text, *self.image, *self.ignore)
        return tuple(name for name in names if name)


def name_key(name: str) -> str:
    """Names are the same in any letter case, and with any spaces or underscores between words.

    A whole number is the same with or without a fraction of zero.
    """
    key = " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())
    return key.removesuffix(".0") if key.removesuffix(".0").isdecimal() else key


class Header:
    """Finds columns by name: as spelled, else by `name_key`."""

    def __init__(self, names: Sequence[str], where: object) -> None:
        self._names, self._exact, self._where = names, set(names), where

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {name_key(name): name for name in self._names}

    def find(self, name: str | None) -> str | None:
        if not name:
            return None
        return name if name in self._exact else self._by_key.get(name_key(name))

    def require(self, name: str) -> str:
        if found := self.find(name):
            return found
        close = (
            get_close_matches(name, self._names, n=1, cutoff=0.8) if len(self._names) > 8 else []
        )
        hint = f"the closest is {close[0]!r}" if close else f"it has {some(self._names)}"
        raise InputError(
            f"{self._where} has no column {name!r} ({hint}); check the name, or add the column."
        )


def some(names: Iterable[str], at_most: int = 8) -> str:
    """For messages. Quoting keeps a user's text on one line."""
    quoted = [repr(name[:60]) for name in names]
    more = f" and {len(quoted) - at_most:,} more" if len(quoted) > at_most else ""
    return ", ".join(quoted[:at_most]) + more
