"""AnnData objects and their .h5ad files. Neither is ever changed."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from outland.arrays import Array, blocks, is_sparse
from outland.data.arrays import array_data, sparse_data
from outland.data.columns import ColumnChoices, Header, some
from outland.data.genes import SCALED, Cells, CellVectors, Gene, gene, scale_of
from outland.data.items import Items, Labels
from outland.data.labels import is_missing, label_text
from outland.errors import InputError, warn
from outland.progress import note

SUFFIX = ".h5ad"
# The columns of `var` in which Scanpy, CELLxGENE and Bioconductor name genes.
_SYMBOLS = "gene_symbols", "gene_symbol", "symbol", "feature_name", "gene_name", "gene_names"
_IDS = "gene_ids", "gene_id", "ensembl_id", "ensembl_ids", "ensembl", "feature_id"


def is_anndata(given: object) -> bool:
    if isinstance(given, Path):
        return given.suffix.lower() == SUFFIX and not given.is_dir()
    return hasattr(given, "obsm") and hasattr(given, "var_names")


@contextmanager
def opened(given: Any) -> Iterator[Any]:
    """An object as it is, or a file as a backed one."""
    if not isinstance(given, Path):
        yield given
        return
    if not given.exists():
        raise InputError(f"{given} does not exist; check the path.")
    try:
        import anndata
    except ImportError:
        raise InputError(f"{given} needs an extra; run pip install 'outland[cells]'.") from None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(Observation|Variable) names are not unique")
        try:
            adata = anndata.read_h5ad(given, backed="r")
        except Exception as error:  # h5py and anndata raise many kinds, some of their own
            reason = str(error).partition("\n")[0]
            raise InputError(
                f"{given} is damaged, in use or not AnnData ({reason}); save it again."
            ) from None
        try:
            yield adata
        finally:
            adata.file.close()


def read_anndata(given: Any, where: str, labels: Labels, columns: ColumnChoices) -> Items:
    with opened(given) as adata:
        if not adata.n_obs:
            raise InputError(f"{where} holds no items.")
        found = None if labels == "never" else cell_labels(adata, where, columns.label)
        names = cell_names(adata, where, columns.id, is_quiet=labels == "required")
        data = _content(adata, where, columns.obsm, None if isinstance(given, Path) else given)
    if found is None or labels != "required" or (found != "").all():
        return Items(data, names, found)
    rows = np.flatnonzero(found != "")
    warn(f"{len(found) - len(rows):,} cells of {where} have no label, and are left out.")
    return Items(data.take(rows), [str(names[row]) for row in rows], found[rows])


def cell_labels(adata: Any, where: str, column: str | None) -> Array:
    """With "" for a cell that has none."""
    if not (column := column or _header(adata, where).find("label")):
        raise InputError(
            f"{where} needs --label COLUMN to say which column of obs holds the classes; "
            f"it has {some(map(str, adata.obs.columns), 20) or 'none'}."
        )
    labels = np.array(_texts(adata.obs[_header(adata, where).require(column)]))
    if (labels == "").all():
        raise InputError(f"The column {column!r} of {where} is empty; name another with --label.")
    return labels


def cell_names(adata: Any, where: str, id: str | None, *, is_quiet: bool) -> list[str] | range:
    names = _texts(adata.obs[_header(adata, where).require(id)] if id else adata.obs_names)
    is_distinct = len(set(names) - {""}) == len(names)
    if not (is_distinct or is_quiet):
        warn(f"The names of the cells of {where} repeat, so `item` is the row number.")
    return names if is_distinct and not _is_numbering(names) else range(len(names))


def _header(adata: Any, where: str) -> Header:
    return Header(list(map(str, adata.obs.columns)), f"The obs of {where}")


def _texts(column: Any) -> list[str]:
    """`astype(str)` leaves "nan" where a value was missing."""
    texts = ("" if is_missing(each) else label_text(each).strip() for each in column.tolist())
    return ["" if text == "nan" else text for text in texts]


def _is_numbering(names: list[str]) -> bool:
    """As AnnData names what was given no names."""
    return all(name == str(k) for k, name in enumerate(names))


def _content(adata: Any, where: str, obsm: str | None, origin: Any) -> Cells | CellVectors:
    if obsm:
        if obsm not in adata.obsm:
            raise InputError(
                f"{where} has no {obsm!r} in obsm (it has {some(adata.obsm) or 'nothing'}); "
                "check the name, or leave out --obsm to use the genes."
            )
        values = adata.obsm[obsm]
        check: Any = sparse_data if is_sparse(values) else array_data
        values = check(values if is_sparse(values) else np.asarray(values), where).values
        return CellVectors(values, obsm, origin)
    first = None
    for place, matrix, var in _matrices(adata):
        values, genes = _in_memory(matrix, where), _genes(var)
        if not genes:
            warn(f"The genes of {where} have no names, so its values are taken as plain vectors.")
            return CellVectors(values, None, origin)
        cells = Cells(values, genes, scale_of(values), where, origin)
        if cells.scale != SCALED:
            note(f"{where}: {place} is read as {cells.scale}.")
            return cells
        first = first or cells
    if first is None:
        raise InputError(f"{where} has no X; give it one, or name its vectors with --obsm KEY.")
    return first


def _matrices(adata: Any) -> Iterator[tuple[str, Any, Any]]:
    """X, and then where Scanpy's users keep their values before they scale it."""
    if (not adata.isbacked or "X" in adata.file) and adata.X is not None:
        yield "X", adata.X, adata.var
    if "counts" in adata.layers:
        yield "the layer 'counts'", adata.layers["counts"], adata.var
    if adata.raw is not None:
        yield "raw", adata.raw.X, adata.raw.var


def _in_memory(matrix: Any, where: str) -> Any:
    from scipy import sparse

    try:
        if hasattr(matrix, "to_memory"):
            matrix = matrix.to_memory()
        if not is_sparse(matrix):  # in parts, as the whole may be far larger than what is not 0
            parts = blocks(matrix.shape[0], 512)
            rows = [sparse.csr_array(np.asarray(matrix[part], np.float32)) for part in parts]
            matrix = sparse.vstack(rows, format="csr")
    except (OSError, ValueError) as error:
        raise InputError(f"The values of {where} are damaged ({error}); save it again.") from None
    return sparse_data(matrix, where).values


def _genes(var: Any) -> list[Gene]:
    find = Header(list(map(str, var.columns)), "var").find
    symbols, ids = ([_texts(var[c]) for c in map(find, kind) if c] for kind in (_SYMBOLS, _IDS))
    index = [] if _is_numbering(names := _texts(var.index)) else [names]
    genes = list(map(gene, zip(*symbols, *index, *ids, strict=True)))
    return genes if any(each.name for each in genes) else []
