"""Parquet files, a block of rows at a time."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from outland.data.limits import check_limit
from outland.data.tables.block import Block
from outland.errors import InputError

_BLOCK = 2_000_000  # cells


def read_parquet(path: Path) -> Iterator[Block]:
    try:
        scan = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
        width = len(scan.collect_schema())
        check_limit("columns", width, path)
        check_limit("items", scan.select(pl.len()).collect().item(), path)
        done = 0
        for cells in scan.collect_batches(chunk_size=_BLOCK // max(width, 30)):
            rows = pl.int_range(done, done + len(cells), eager=True)
            yield Block(cells, path, rows, is_typed=True)
            done += len(cells)
    except pl.exceptions.PolarsError as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{path} is damaged or not Parquet ({reason}); save it again.") from None
