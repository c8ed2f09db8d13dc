"""From table files and data frames to items."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from outland.arrays import Array
from outland.data.columns import ColumnChoices, Header, some
from outland.data.items import Items, Labels
from outland.data.limits import check_limit
from outland.data.tables.block import UNNAMED, distinct_names
from outland.data.tables.cells import read_blocks, trimmed
from outland.data.tables.json_lines import json_column
from outland.data.tables.numbers import decimal_marks, typed
from outland.data.tables.rows import origins
from outland.data.tables.table import Table, joined
from outland.errors import InputError, warn


def read_table(path: Path, labels: Labels, choices: ColumnChoices, needed: Sequence[str]) -> Items:
    return _whole(joined(list(_parts(path, labels, choices, needed))))


def frame_items(table: Table, labels: Labels) -> Items:
    if labels != "never" and not table.choices.label:
        table = replace(table, choices=replace(table.choices, label=table.header.find("label")))
    return _whole(replace(table, labels=_labels(table, labels)))


def _whole(table: Table) -> Items:
    items = _items(table, 0)
    id = table.choices.id
    if id and (repeats := table.texts(id).is_first_distinct().not_()).any():
        row = repeats.arg_true()[0]
        raise InputError(
            f"{table.place(row)} repeats the id {items.names[row]!r}; "
            "give --id a column that is different in every row."
        )
    return items


def stream_table(
    path: Path, labels: Labels, choices: ColumnChoices, needed: Sequence[str], usual_id: str | None
) -> Iterator[Items]:
    start = 0
    for part in _parts(path, labels, choices, needed, usual_id):
        yield _items(part, start)
        start += len(part)


def _items(table: Table, start: int) -> Items:
    if not table.choices.id:
        return Items(table, range(start, start + len(table)), table.labels)
    names = _filled(table, table.choices.id, "give every item an id")
    return Items(table, names.to_list(), table.labels)


def _parts(
    path: Path,
    labels: Labels,
    choices: ColumnChoices,
    needed: Sequence[str],
    usual_id: str | None = None,
) -> Iterator[Table]:
    marks: dict[Path, dict[str, str | None]] = {}
    shared: dict[str, None] = {}  # the columns that every file of a folder must have
    count, has_gaps = 0, False
    for block in read_blocks(path, [choices.label or "label", *choices.named, *needed]):
        check_limit("items", count := count + len(block.cells), path)
        header = Header(block.cells.columns, block.file)
        if not marks:
            label, id = choices.label or header.find("label"), choices.id or header.find(usual_id)
            choices = replace(choices, label=label, id=id)
        if block.blank_rows and not (has_gaps or choices.id or labels == "required"):
            has_gaps = True
            warn(
                f"Blank rows of {block.file} are skipped and not counted, so `item` differs from "
                "the row in the file; name the rows with --id, or join the results with sort."
            )
        if block.file not in marks:
            aside = set(map(header.find, choices.named))
            features = [column for column in block.cells if column.name not in aside]
            marks[block.file] = decimal_marks(
                features, block.file if block.delimiter == ";" else None
            )
        cells = typed(block.cells, block.file, choices, marks[block.file])
        table = Table(cells, str(block.file), origins(block.lines, block.file), choices)
        if not needed:
            optional = {*map(header.find, choices.ignore), header.find(choices.label)}
            own = [n for n in cells.columns if n not in optional and not n.startswith(UNNAMED)]
            shared = shared or dict.fromkeys(own)
            if extra := next((name for name in own if name not in shared), None):
                raise InputError(
                    f"{block.file} has a column {extra!r} that the folder's first table lacks; "
                    "add it there, or leave it out with --ignore."
                )
        for name in needed or shared:
            table.header.require(name)
        yield replace(table, where=str(path), labels=_labels(table, labels))


def _labels(table: Table, labels: Labels) -> Array | None:
    name = table.choices.label
    if labels == "required" and not name:
        # A label has few values, so those columns come first.
        likely = sorted(table.cells.head(1000), key=lambda column: column.n_unique())
        raise InputError(
            f"{table.where} needs --label COLUMN to say which column holds the classes; "
            f"it has {some(column.name for column in likely)}."
        )
    if labels == "never" or not name:
        return None
    fix = "label the row or remove it"
    texts = _filled(table, name, fix) if labels == "required" else table.texts(name).fill_null("")
    return np.array(texts.to_list())


def _filled(table: Table, name: str, fix: str) -> pl.Series:
    texts = table.texts(name)
    if texts.null_count():
        row = texts.is_null().arg_true()[0]
        raise InputError(f"{table.place(row)} has nothing in the column {name!r}; {fix}.")
    return texts


def frame_cells(frame: Any, where: str) -> pl.DataFrame:
    """`frame` is a pandas or Polars data frame."""
    if not len(frame) or not len(frame.columns):
        raise InputError(f"{where} holds no items.")
    check_limit("items", len(frame), where)
    check_limit("columns", len(frame.columns), where)
    return trimmed(frame if isinstance(frame, pl.DataFrame) else _from_pandas(frame, where))


def frame_table(frame: Any, where: str, choices: ColumnChoices) -> Table:
    cells = frame_cells(frame, where)
    cells = typed(cells, where, choices, decimal_marks(cells))
    return Table(cells, where, origins(range(len(cells))), choices)


def records_table(rows: Sequence[Mapping[str, Any]], where: str, choices: ColumnChoices) -> Table:
    """Of JSON objects with the same keys. No row has a say in how another's numbers are read."""
    cells = pl.DataFrame([json_column(name, [row[name] for row in rows]) for name in rows[0]])
    lines = origins(pl.Series([None] * len(rows), dtype=pl.Int64))
    return Table(typed(trimmed(cells), where, choices, {}), where, lines, choices)


def _from_pandas(frame: Any, where: str) -> pl.DataFrame:
    """Column by column, as `polars.from_pandas` needs pyarrow for text."""
    distinct_names(list(map(str, frame.columns)), where)
    return pl.DataFrame({str(name): _pandas_column(column) for name, column in frame.items()})


def _pandas_column(column: Any) -> pl.Series:
    if column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(dtype=float, na_value=np.nan))
    if column.dtype.kind == "m":
        return pl.Series(column.to_numpy(dtype="timedelta64[us]"))
    cells = [None if gap else cell for cell, gap in zip(column, column.isna(), strict=True)]
    first = next((cell for cell in cells if cell is not None), None)
    if isinstance(first, list | np.ndarray) and np.asarray(first).dtype.kind in "iuf":
        vectors = [cell if cell is None else np.ravel(cell).tolist() for cell in cells]
        return pl.Series(vectors, dtype=pl.List(pl.Float64), strict=False)
    texts = pl.Series([cell if cell is None else str(cell) for cell in cells], dtype=pl.String)
    return texts.cast(pl.Categorical) if column.dtype.name == "category" else texts
