"""JSON lines, a block of rows at a time. Each object is a row, and its keys name the columns."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from outland.data.limits import check_limit
from outland.data.tables.block import Block
from outland.data.tables.text import open_text
from outland.errors import InputError

_BLOCK = 8_000_000  # characters


def read_json_lines(path: Path) -> Iterator[Block]:
    """A writer may leave out empty values, so the file is read twice if it has several blocks."""
    blocks = _blocks(path)
    first = next(blocks, [])
    names = dict.fromkeys(name for _, row in first for name in row)
    is_whole = True
    for rows in blocks:
        names |= dict.fromkeys(name for _, row in rows for name in row)
        is_whole = False
    check_limit("columns", len(names), path)
    for rows in [first] if is_whole else _blocks(path):
        if rows and names:
            cells = pl.DataFrame([json_column(n, [row.get(n) for _, row in rows]) for n in names])
            yield Block(cells, path, pl.Series([line for line, _ in rows]), is_typed=True)


def _blocks(path: Path) -> Iterator[list[tuple[int, dict[str, Any]]]]:
    done = 0
    with open_text(path) as file:
        while lines := file.readlines(_BLOCK):
            numbered = enumerate(lines, done + 1)
            yield [(number, _row(line, path, number)) for number, line in numbered if line.strip()]
            done += len(lines)


def _row(line: str, path: Path, number: int) -> dict[str, Any]:
    try:
        if isinstance(row := json.loads(line), dict):
            return dict(flat(row)) if dict in map(type, row.values()) else row
    except ValueError:
        pass
    except RecursionError:
        raise InputError(f"{path}, line {number}, is nested too deeply; flatten it.") from None
    raise InputError(f"{path}, line {number}, is not a JSON object; give one on each line.")


def flat(row: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in row.items():
        if isinstance(value, dict):
            yield from flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def json_column(name: str, cells: list[Any]) -> pl.Series:
    """Of the one type that its cells have, else as text."""
    kinds = set(map(type, cells)) - {type(None)}
    try:
        if kinds == {list}:
            lists = [cell and [float(each) for each in cell] for cell in cells]
            return pl.Series(name, lists, pl.List(pl.Float64))
        if kinds == {int, float}:
            return pl.Series(name, [c if c is None else float(c) for c in cells], pl.Float64)
        if len(kinds) == 1:
            return pl.Series(name, cells)
    except TypeError, ValueError, OverflowError:
        pass
    texts = [cell if cell is None or isinstance(cell, str) else json.dumps(cell) for cell in cells]
    return pl.Series(name, texts, pl.String)
