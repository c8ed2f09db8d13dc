"""What one JSON line means to a model: the item's name, and its content or its fault."""

import json
import math
import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from outland.arrays import Array
from outland.data.arrays import LARGEST_VALUE, sparse_data
from outland.data.columns import ColumnChoices, Header
from outland.data.genes import Cells, gene, scale_of
from outland.data.items import TABLE_ROWS, Data, Images, Texts, Vectors
from outland.encoders import columns_for, kind_read_by, table_encoder
from outland.encoders.base import Encoder
from outland.errors import InputError

LONGEST_LINE = 10_000_000  # bytes
_WHERE = "this line"
_BARE = {
    Vectors.kind: ("vector", list, "a list of numbers"),
    Texts.kind: ("text", str, "a text"),
    Images.kind: ("image", str, "the path of an image"),
}


@dataclass
class Line:
    number: int
    item: Any  # its id, else its number among the items
    form: tuple[str, int] | None = None  # lines of one kind and size can be judged together
    content: Any = None
    error: str = ""


class LineReader:
    def __init__(self, encoder: Encoder, id: str | None) -> None:
        self._encoder, self._table = encoder, table_encoder(encoder)
        self._kind, self._lines, self._items = kind_read_by(encoder), 0, 0
        table = self._table
        self._features = table.features if table else ()
        self._columns = {name for name, _ in table.roles} if table else set()
        usual = [name for name in ("id", "item") if not Header(self._features, "").find(name)]
        self._id, self._ids = id, [id] if id else [table.id if table else None, *usual]
        self.has_pictures = bool(table.images) if table else self._kind == Images.kind

    def read(self, raw: bytes) -> Line | None:
        """None for a blank line, which is no item, as in a file."""
        self._lines += 1
        if not raw.strip():
            return None
        line = Line(self._lines, self._items)
        self._items += 1
        try:
            value = _parsed(raw)
            if isinstance(value, dict) and (key := self._id_in(value)):
                line.item = value[key]
                value = value if self._table else {k: v for k, v in value.items() if k != key}
            kind, line.content = self._content(value)
            # Each cell's scale is told from that cell alone.
            size = len(line.content) if kind == Vectors.kind else line.number * (kind == Cells.kind)
            line.form = kind, size
        except InputError as error:
            line.error = str(error)
        except RecursionError:
            line.error = "This line is nested too deeply; send a flatter one."
        return line

    def data(self, lines: Sequence[Line]) -> Data:
        assert lines[0].form
        kind, contents = lines[0].form[0], [line.content for line in lines]
        if kind == TABLE_ROWS:
            from outland.data.tables.read import records_table

            return records_table(contents, _WHERE, columns_for(self._encoder, ColumnChoices()))
        if kind == Vectors.kind:
            return Vectors(np.stack(contents))
        if kind == Cells.kind:
            return lines[0].content  # type: ignore[no-any-return]
        return Texts(contents) if kind == Texts.kind else Images(contents)

    def _id_in(self, row: dict[str, Any]) -> str | None:
        header = Header(list(row), "This line")
        key = header.require(self._id) if self._id else None
        key = key or next(filter(None, map(header.find, self._ids)), None)
        if key and not (isinstance(row[key], str | int | None) or _is_number(row[key])):
            raise InputError(f"The id in {key!r} is no text or number; give one of those.")
        return key

    def _content(self, value: Any) -> tuple[str, Any]:
        table, kind = self._table, self._kind
        if kind == Cells.kind:
            return kind, self._cell(value)
        if table and isinstance(value, dict):
            return self._row(value)
        if table:
            lone = table.texts or table.images if len(table.features) == 1 else ()
            if not lone and table.features != table.numbers:
                raise InputError("The model reads several columns; give an object that has them.")
            kind = Texts.kind if table.texts else Images.kind if table.images else Vectors.kind
        usual, form, wanted = _BARE[kind]
        if isinstance(value, dict):
            fitting = [each for each in value.values() if isinstance(each, form)]
            value = value.get(usual, fitting[0] if len(fitting) == 1 else None)
        if not isinstance(value, form):
            raise InputError(f"The model reads {wanted}; give that, bare or under {usual!r}.")
        if kind == Texts.kind:
            return kind, unicodedata.normalize("NFC", str(value).strip())
        return kind, _image(value) if kind == Images.kind else _numbers(value)

    def _row(self, value: dict[str, Any]) -> tuple[str, Any]:
        from outland.data.tables.json_lines import flat

        assert self._table
        cells: dict[str, Any] = {}
        for name, cell in flat(value):
            if isinstance(cell, list) and f"{name}[0]" in self._columns:
                if f"{name}[{len(cell) - 1}]" not in self._columns:
                    raise InputError(f"The list {name!r} is not as long as the source's; mend it.")
                cells |= {f"{name}[{k}]": each for k, each in enumerate(cell)}
            else:
                cells[name] = cell
        header = Header(list(cells), "This line")
        row = {name: cells[header.require(name)] for name in self._features}
        for name, cell in row.items():
            if isinstance(cell, list | dict) or (type(cell) is float and not math.isfinite(cell)):
                raise InputError(
                    f"This line has {json.dumps(cell)[:40]} in the column {name!r}; "
                    "give a number or a text, or null for an empty cell."
                )
        for name in self._table.images:
            _image(str(row[name]).replace("\\", "/"))
        # Plain numbers need no table, which takes a hundred times as long to make.
        if self._features == self._table.numbers and all(map(_is_number, row.values())):
            return Vectors.kind, _numbers(list(row.values()))
        return TABLE_ROWS, row

    def _cell(self, value: Any) -> Cells:
        genes = self._encoder.known  # type: ignore[attr-defined]
        if isinstance(value, dict):  # genes that it leaves out are not expressed
            own = [gene([name]) for name in value]
            genes, value = [*own, *genes], [*value.values(), *[0] * len(genes)]
        if len(numbers := _numbers(value)) != len(genes):
            raise InputError(
                f"The model reads {len(genes):,} genes, but this line has {len(numbers):,} "
                "numbers; give an object from genes to their values."
            )
        values = sparse_data(numbers[None], _WHERE).values
        return Cells(values, genes, scale_of(values), "This line")


def _parsed(raw: bytes) -> Any:
    if len(raw) > LONGEST_LINE:
        raise InputError(f"This line is longer than {LONGEST_LINE:,} bytes; send less.")
    try:
        value = json.loads(raw.decode("utf-8-sig"))
        if b"\\ud" in raw.lower():  # an escape may stand for half a character
            json.dumps(value, ensure_ascii=False).encode()
    except UnicodeError:
        raise InputError("This line is not UTF-8; send it in that encoding.") from None
    except ValueError as error:
        reason = getattr(error, "msg", "a number is too long")
        raise InputError(f"This line is not JSON ({reason}); send one value a line.") from None
    return value


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < LARGEST_VALUE


def _numbers(values: Any) -> Array:
    for value in values if isinstance(values, list) else [None]:
        if not _is_number(value):
            found = json.dumps(value if isinstance(values, list) else values)[:40]
            raise InputError(f"This line has {found} where numbers below 1e18 belong; mend it.")
    return np.array(values, dtype=np.float32)


def _image(path: Any) -> Path:
    """Reading a pipe or a device could hold up the stream for ever."""
    if not os.path.isfile(path):  # noqa: PTH113 (it takes names that are too long)
        raise InputError(f"The image {path[:200]!r} is not a file; check the path.")
    return Path(path)
