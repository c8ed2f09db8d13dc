"""A copy of the user's AnnData with the results in `obs`."""

from pathlib import Path
from typing import Any

from outland.arrays import Array
from outland.data.genes import Cells
from outland.data.h5ad import opened
from outland.files import whole_file
from outland.runs.sorted_table import result_columns
from outland.store.predictions_file import PredictionRows


def annotated_copy(target: Any, predictions: PredictionRows, order: Array) -> Any:
    """`order` holds the row of `predictions` for each cell."""
    import pandas as pd

    with opened(target) as adata:
        copy = adata.to_memory(copy=True) if adata.isbacked else adata.copy()
    for column in result_columns(predictions, map(str, copy.obs.columns))[order]:
        texts = pd.Series(column.cast(str).to_list(), dtype=object)
        # Scanpy colours its plots by categories.
        copy.obs[column.name] = (
            column.to_numpy() if column.dtype.is_float() else pd.Categorical(texts)
        )
    return copy


def plain_anndata(cells: Cells) -> Any:
    import anndata

    adata = anndata.AnnData(cells.values)
    adata.var["gene_symbols"], adata.var["gene_ids"] = zip(*cells.genes, strict=True)
    return adata


def write_anndata(adata: Any, out: Path) -> None:
    import anndata

    # The texts of pandas 3 are of that kind.
    with whole_file(out) as draft, anndata.settings.override(allow_write_nullable_strings=True):
        adata.write_h5ad(draft, convert_strings_to_categoricals=False)
