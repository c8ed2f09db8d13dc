"""From table files to items."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from outland.arrays import Array
from outland.data.columns import ColumnChoices, Header, some
from outland.data.items import Items, Labels
from outland.data.limits import check_limit
from outland.data.tables.block import Block
from outland.data.tables.cells import read_blocks
from outland.data.tables.frames import typed
from outland.data.tables.header import UNNAMED
from outland.data.tables.numbers import decimal_marks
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
    if table.choices.id:
        repeats = table.texts(table.choices.id).is_first_distinct().not_().arg_true()
        if len(repeats):
            raise InputError(
                f"{table.place(repeats[0])} repeats the id {items.names[repeats[0]]!r}; "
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
        floats = [name for name, dtype in cells.schema.items() if dtype == pl.Float64]
        block.numbers.update(name for name in floats if marks[block.file].get(name) != ",")
        table = Table(cells, str(block.file), _origins(block), choices)
        if not needed:
            optional = {*map(header.find, choices.ignore), header.find(choices.label)}
            own = [n for n in cells.columns if n not in optional and not n.startswith(UNNAMED)]
            shared = shared or dict.fromkeys(own)
            for name in own:
                if name not in shared:
                    raise InputError(
                        f"{block.file} has a column {name!r} that the folder's first table lacks; "
                        "add it there, or leave it out with --ignore."
                    )
        for name in needed or shared:
            table.header.require(name)
        yield replace(table, where=str(path), labels=_labels(table, labels))


def _origins(block: Block) -> pl.DataFrame:
    name = str(block.file).encode(errors="replace").decode()
    return pl.DataFrame({"line": block.lines}).select(pl.lit(name).alias("file"), "line")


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
