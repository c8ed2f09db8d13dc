"""An item is known by a key made from its content, whatever it is called and wherever it stands."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from outland.arrays import Array, blocks, dense
from outland.data.columns import name_key
from outland.data.genes import Cells
from outland.data.items import Data, Images, Texts, Vectors, take_rows
from outland.data.matching import as_table

NO_KEY = 0  # of an item whose content is not at hand
_WIDE = 4096  # columns; longer vectors are hashed without their zeros

Matches = dict[int, int]  # from a row of one list to the row of the same item in another
ColumnRoles = Sequence[tuple[str, str]]  # of a table, in the source's order


@dataclass(frozen=True)
class Roster:
    """Which items some rows are."""

    names: Sequence[str] | range  # "" where a row has none
    keys: Array  # uint64

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def is_numbered(self) -> bool:
        return isinstance(self.names, range)

    def rows_named(self, names: Sequence[str] | range) -> Matches:
        """As spelled, else as a trip through Windows, macOS or a spreadsheet leaves a name."""
        texts = {row: str(name) for row, name in enumerate(names)}
        if self.is_numbered:
            plain = ((row, t if t.isdecimal() else _plainly(t)) for row, t in texts.items())
            return {row: int(t) for row, t in plain if t.isdecimal() and int(t) < len(self)}
        row_of = {str(name): row for row, name in enumerate(self.names)}
        if strangers := set(texts.values()) - row_of.keys() - {""}:
            loosely = {_plainly(name): row for name, row in row_of.items()}
            row_of |= {n: loosely[_plainly(n)] for n in strangers if _plainly(n) in loosely}
        return {row: row_of[name] for row, name in texts.items() if name in row_of}

    def find(self, wanted: Roster) -> Matches:
        """Where each of the wanted items is here. A name decides only where content cannot."""
        theirs, ours = wanted.keys.tolist(), self.keys.tolist()
        by_name = self.rows_named(wanted.names)
        found = {r: own for r, own in by_name.items() if NO_KEY != theirs[r] == ours[own]}
        taken = set(found.values())
        found |= pair(
            ((row, key) for row, key in enumerate(theirs) if key and row not in found),
            ((row, key) for row, key in enumerate(ours) if row not in taken),
        )
        if len(found) == len(wanted):
            return found
        # A row that repeats another's name and key is the same item again.
        written = list(zip(map(str, wanted.names), theirs, strict=True))
        first = {written[row]: own for row, own in found.items() if written[row][0]}
        found = {row: first[each] for row, each in enumerate(written) if each in first} | found
        # An id outlives an edit of its item, as long as most ids still mean what they did.
        confirmed = sum(by_name.get(row) == own for row, own in found.items())
        checked = sum(bool(theirs[row] and ours[own]) for row, own in by_name.items())
        ids_hold = not self.is_numbered and 2 * confirmed >= checked
        taken = set(found.values())
        for row, own in by_name.items():
            is_unchecked = not (theirs[row] and ours[own])
            if row not in found and (is_unchecked or (ids_hold and own not in taken)):
                found[row] = own
        return found


def pair(left: Iterable[tuple[int, Hashable]], right: Iterable[tuple[int, Hashable]]) -> Matches:
    """Rows with equal values. Rows that share a value are paired in their order."""
    waiting: defaultdict[Hashable, list[int]] = defaultdict(list)
    for row, value in reversed(list(right)):
        waiting[value].append(row)
    return {row: waiting[value].pop() for row, value in left if waiting.get(value)}


def unkeyed(names: Sequence[str]) -> Roster:
    is_numbered = set(names) == set(map(str, range(len(names))))
    return Roster(range(len(names)) if is_numbered else names, np.zeros(len(names), np.uint64))


def key_text(key: int) -> str:
    """The letter keeps a spreadsheet from reading it as a number."""
    return f"k{key:016x}" if key else ""


def parse_key(text: str | None) -> int:
    return int(text[1:], 16) if text and re.fullmatch("(?i)k[0-9a-f]{16}", text) else NO_KEY


def item_keys(data: Data, roles: ColumnRoles = ()) -> Array:
    """Of a table only the features count, so a label or a note can be added to it."""
    hashes = (
        hashlib.sha256(content).digest()[:8] if content is not None else bytes(8)
        for content in _contents(data, roles)
    )
    return np.fromiter(hashes, "V8", len(data)).view("<u8")


def _contents(data: Data, roles: ColumnRoles) -> Iterable[bytes | None]:
    # By name, so that the order of the source's columns does not count either.
    numbers = [name for name, role in roles if role == "number"]
    order = sorted(range(len(numbers)), key=lambda k: name_key(numbers[k]))
    if isinstance(data, Vectors):
        return _numbers(
            data.values[:, order] if data.values.shape[1] == len(order) else data.values
        )
    if isinstance(data, Texts):
        return (text.encode(errors="replace") for text in data.values)
    if isinstance(data, Images):
        return map(_picture, data.values)
    if isinstance(data, Cells):
        return _cells(data)
    table = as_table(data)
    assert table is not None
    numbers = [numbers[k] for k in order]
    parts: list[Iterable[bytes | None]] = [_numbers(table.matrix(numbers))] if numbers else []
    for name, role in sorted(roles, key=lambda column: name_key(column[0])):
        if role == "image":
            parts.append(_contents(table.images(name), ()))
        elif role in ("text", "category"):
            cells = table.texts(name).fill_null("") if role == "text" else table.categories(name)
            parts.append(_contents(Texts(cells.to_list()), ()))
    rows = zip(*parts, strict=True)
    return (None if None in row else b"\x1f".join(row) for row in rows)


def _numbers(values: Array) -> Iterator[bytes]:
    is_wide = values.shape[1] > _WIDE
    for rows in blocks(values.shape[0], 64 if is_wide else 1024):
        block = take_rows(values, rows)
        if is_wide:
            from scipy.sparse import csr_array

            block = csr_array(block, dtype=np.float32, copy=True)
            block.eliminate_zeros()
            entries = np.column_stack([block.indices.astype(np.float32), _plain(block.data)])
            yield from (part.tobytes() for part in np.split(entries, block.indptr[1:-1]))
        else:
            yield from (row.tobytes() for row in _plain(dense(block)))


def _cells(cells: Cells) -> Iterator[bytes]:
    """A sum over the expressed genes, so that their order does not count."""
    hashes = (hashlib.sha256(each.name.casefold().encode()).digest()[:8] for each in cells.genes)
    weights = np.frombuffer(b"".join(hashes), "<u8") | np.uint64(1)
    for rows in blocks(len(cells), 1024):
        block = cells.values[rows]
        terms = weights[block.indices] * _plain(block.data).view(np.uint32)
        sums = np.diff(np.cumulative_sum(terms, include_initial=True)[block.indptr])
        yield from (each.tobytes() for each in sums)


def _plain(values: Array) -> Array:
    """With one form of zero and one of NaN."""
    plain: Array = np.add(values, np.float32(0), order="C")
    plain[np.isnan(plain)] = np.nan
    return plain


def _picture(image: Any) -> bytes | None:
    if not isinstance(image, Path):
        return np.asarray(image).tobytes()
    try:
        return image.read_bytes()
    except OSError:
        return None


def _plainly(name: str) -> str:
    name = unicodedata.normalize("NFC", name).strip().replace("\\", "/").removeprefix("./")
    return re.sub(r"^0*(\d+)(\.0+)?$", r"\1", name)
