"""What a file from `embed` holds beside its vectors, so that it can be read as its table was."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from outland.arrays import blocks
from outland.data.arrays import SUFFIXES, open_arrays
from outland.data.columns import ColumnChoices
from outland.data.items import Items, Vectors, take_rows
from outland.errors import InputError

ENCODER = "encoder"  # its name
COLUMNS = "table_columns"  # a name for each column of `x`; empty where that is one-hot
CATEGORIES, CELLS = "table_categories", "table_cells"  # their names, and their values by row
GAPS = "table_gaps"  # packed bits: which of the numbers, the first columns of `x`, were empty


def with_columns(items: Items, path: Path, choices: ColumnChoices, size: int) -> Iterator[Items]:
    """The items of a NumPy file: whole, or in parts of `size` if they are rows of a table."""
    arrays = open_arrays(path, (COLUMNS, CATEGORIES, CELLS, GAPS))
    if COLUMNS not in arrays or not isinstance(items.data, Vectors):
        yield items
        return
    import polars as pl

    from outland.data.tables.rows import origins
    from outland.data.tables.table import Table

    names = arrays[COLUMNS].tolist()
    categories = arrays[CATEGORIES].tolist() if CATEGORIES in arrays else []
    cells = arrays.get(CELLS, np.empty((len(items), 0), dtype=str))
    if (len(names), len(items), len(categories)) != (items.data.values.shape[1], *cells.shape):
        raise InputError(f"{path} no longer fits its {COLUMNS}; save it with x and y alone.")
    for rows, part in zip(blocks(len(items), size), items.chunks(size), strict=True):
        assert isinstance(part.data, Vectors)
        vectors = part.data.values
        values = vectors
        if GAPS in arrays:
            gaps = np.unpackbits(take_rows(arrays[GAPS], rows), axis=1, count=len(names))
            values = np.where(gaps, np.nan, vectors)
        pairs = zip(names, values.T, strict=True)
        columns = [pl.Series(n, v, pl.Float64).fill_nan(None) for n, v in pairs if n]
        for name, texts in zip(categories, take_rows(cells, rows).T, strict=True):
            columns.append(pl.Series(name, texts).replace("", None).cast(pl.Categorical))
        lines = origins(range(rows.start, rows.stop))
        own = ColumnChoices(ignore=choices.ignore)
        table = Table(pl.DataFrame(columns), str(path), lines, own, part.labels, vectors=vectors)
        yield Items(table, part.names, part.labels)


def check_same_encoder(*paths: Path) -> None:
    """Vectors of two encoders have nothing to do with each other, even if they are equally long."""
    files = [path for path in paths if path.suffix.lower() in SUFFIXES and path.is_file()]
    names = [str(name[0]) for file in files for name in open_arrays(file, [ENCODER]).values()]
    if len(set(names)) > 1:
        raise InputError(
            f"{files[0]} was made with the encoder {names[0]} and {files[1]} with {names[1]}; "
            "embed both with the same."
        )
