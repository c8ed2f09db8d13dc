"""Items to an .npz file of vectors, a bounded number at a time, in one process or several."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from outland.arrays import Array, dense
from outland.blocks import Block
from outland.data import embedded
from outland.data.columns import ColumnChoices
from outland.data.h5ad import is_anndata
from outland.data.items import Data, Items
from outland.data.matching import as_table
from outland.data.read import stream_items
from outland.encoders import choose_encoder, table_encoder
from outland.encoders.base import Compute, Encoded, Encoder
from outland.errors import InputError
from outland.files import whole_file
from outland.processes import rank, world_size
from outland.progress import progress
from outland.runs.outputs import check_out
from outland.runs.predict import name_unreadable
from outland.store.vectors_file import npz_writer


@dataclass(frozen=True)
class Embedded:
    items: int
    width: int
    unreadable: int


def embed(
    source: Path,
    out: Path,
    columns: ColumnChoices,
    compute: Compute,
    encoder_name: str = "auto",
    precision: str = "auto",
    *,
    overwrite: bool = False,
) -> Embedded | None:
    """Writes `x`, `item`, any `y`, and the names of unreadable items as `skipped`; see also
    `outland.data.embedded`.

    Under `torchrun` every process encodes a share, and all but the first return None.
    """
    if out.suffix.lower() != ".npz":
        raise InputError(f"Vectors are written as .npz, so --out cannot be {out}.")
    if is_anndata(source):
        raise InputError(f"The genes of {source} need no embedding; give it to adapt as it is.")
    check_out(out, [source], overwrite=overwrite)
    parts, total = stream_items(source, "optional", columns)
    first = next(parts)
    medians = None
    if as_table(first.data) is None:
        encoder = choose_encoder(first.data, None, encoder_name, precision, compute)
    else:
        choice = encoder_name, precision, compute
        encoder, medians, total = _table_encoder(chain([first], parts), choice)
    # A table of several parts has been read through, and is read again.
    parts = iter([first]) if total == len(first) else stream_items(source, "optional", columns)[0]
    chunks = _encoded_chunks(parts, total, encoder, compute)
    if rank() > 0:
        for _ in chunks:
            pass
        return None

    written = width = unreadable = 0
    with whole_file(out) as draft, npz_writer(draft) as append:
        for chunk, encoded in chunks:
            names, rows = np.array(chunk.names), encoded.rows
            values = dense(encoded.values)
            append("x", _filled(values, medians))
            if medians is not None and len(medians):
                append(embedded.GAPS, np.packbits(np.isnan(values[:, : len(medians)]), axis=1))
            if (fitted := table_encoder(encoder)) and fitted.categories:
                append(embedded.CELLS, _category_cells(chunk.data, fitted.categories)[rows])
            append("item", names[rows])
            append("skipped", names[list(encoded.skipped)])
            if chunk.labels is not None:
                append("y", chunk.labels[rows])
            unreadable = name_unreadable(chunk, encoded.skipped, unreadable)
            written, width = written + len(rows), encoded.values.shape[1]
        if not written:
            raise InputError(f"No item of {source} can be read; see the warnings above.")
        for name, texts in _description(encoder).items():
            append(name, np.array(texts))
    return Embedded(written, width, unreadable)


def _table_encoder(
    parts: Iterable[Items], choice: tuple[str, str, Compute]
) -> tuple[Encoder, Array, int]:
    """The encoder for rows from all over the table, its numbers' medians, and its length."""
    from outland.data.tables.roles import find_roles
    from outland.data.tables.table import even_sample
    from outland.encoders.tables import TableInput

    sample, total = even_sample(filter(None, (as_table(part.data) for part in parts)))
    for column in sample.choices.ignore:
        sample.header.require(column)
    # `adapt` decides on the doubtful columns, once it has both files.
    encoder = TableInput.fitting(sample, find_roles(sample, keep_doubtful=True), None, None, choice)
    medians = np.array([sample.numbers(name).median() for name in encoder.numbers], np.float32)
    return encoder, medians, total


def _filled(values: Array, medians: Array | None) -> Array:
    """`x` has no gaps, since few programs could read it otherwise."""
    if medians is None:
        return values
    return np.where(np.isnan(values), np.pad(medians, (0, values.shape[1] - len(medians))), values)


def _category_cells(data: Data, names: Sequence[str]) -> Array:
    table = as_table(data)
    assert table is not None
    return np.array([table.categories(name).to_list() for name in names]).T


def _description(encoder: Encoder) -> dict[str, Sequence[str]]:
    found: dict[str, Sequence[str]] = {}
    if (name := getattr(encoder, "name", "none")) != "none":
        found[embedded.ENCODER] = [Path(name).name]
    table = table_encoder(encoder)
    # The vectors of a lone text or image column go with those of any other.
    if table and (table.numbers or table.categories or len(table.features) > 1):
        found[embedded.COLUMNS] = [name for block in table.blocks() for name in _names(block)]
        found |= {embedded.CATEGORIES: table.categories} if table.categories else {}
    return found


def _names(block: Block) -> Sequence[str]:
    if block.role == "embedding":
        return [f"{block.names[0]}[{k}]" for k in range(block.width)]
    return block.names if block.role == "numbers" else [""] * block.width


def _encoded_chunks(
    parts: Iterable[Items], total: int | None, encoder: Encoder, compute: Compute
) -> Iterator[tuple[Items, Encoded]]:
    with progress("Embedding", total) as advance:
        for part in parts:
            for chunk in part.chunks(encoder.chunk_size * world_size()):
                yield chunk, _encode(encoder, chunk.data, compute)
                advance(len(chunk))


def _encode(encoder: Encoder, data: Data, compute: Compute) -> Encoded:
    if world_size() == 1:
        return encoder.encode(data, compute)
    from outland.training.sharding import encode_shares

    shares = encode_shares(encoder, data, compute)
    skipped: dict[int, str] = {}
    start = 0
    for share in shares:
        skipped |= {start + row: reason for row, reason in share.skipped.items()}
        start += len(share.values) + len(share.skipped)
    return Encoded(np.concatenate([share.values for share in shares]), skipped)
