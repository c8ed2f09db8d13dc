"""Single cells as items: which genes their columns are, and on what scale their values lie."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from outland.arrays import Array, sample_rows, stacked
from outland.data.columns import some
from outland.data.items import Vectors
from outland.errors import InputError, warn

COUNTS, SCALED = "counts", "scaled values"  # counts may have been divided by each cell's total
_LOGS = {"natural logs": 1.0, "logs to base 2": math.log(2), "logs to base 10": math.log(10)}
_LARGEST_LOG = 30
_ENSEMBL = re.compile(r"(ENS[A-Z]*G\d+)(\.\d+)?", re.IGNORECASE)  # and its version
_LEAST_SHARED, _FEWEST_SHARED = 0.2, 10


class Gene(NamedTuple):
    name: str  # its symbol, if it has one
    id: str  # Ensembl's, or "". Genes of one name have all their ids here, with spaces between.


@dataclass(frozen=True)
class Cells:
    kind: ClassVar[str] = "cells"

    values: Any  # a float32 CSR array
    genes: Sequence[Gene]
    scale: str
    where: str  # for messages
    origin: Any = field(default=None, repr=False)  # the caller's AnnData object

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def take(self, rows: slice | Array) -> Cells:
        return replace(self, values=self.values[rows])

    def unlogged(self) -> Any:
        if self.scale not in _LOGS:
            return self.values
        return (self.values * np.float32(_LOGS[self.scale])).expm1()


@dataclass(frozen=True)
class CellVectors(Vectors):
    """From an AnnData's `obsm`, or from an X whose genes have no names."""

    obsm: str | None = None
    origin: Any = field(default=None, repr=False)


def gene(names: Iterable[str]) -> Gene:
    """From all that one gene is called, the likeliest symbol first."""
    symbol = id = ""
    for name in map(str.strip, names):
        if found := _ENSEMBL.fullmatch(name):
            id = id or found[1].upper()
        else:
            symbol = symbol or name
    return Gene(symbol or id, id)


def _places(genes: Sequence[Gene], among: Sequence[Gene]) -> Array:
    """Where each gene stands among the others, by its id or else its name; -1 if nowhere."""
    by_name = {each.name.casefold(): k for k, each in enumerate(among) if each.name}
    by_id = {id: k for k, each in enumerate(among) for id in each.id.split()}
    found = (
        by_id.get(id.partition(" ")[0], by_name.get(name.casefold(), -1)) for name, id in genes
    )
    return np.fromiter(found, np.int32)


def gathering(genes: Sequence[Gene], among: Sequence[Gene]) -> Any:
    """The sparse matrix that takes columns of `genes` to those of `among`, and adds namesakes."""
    from scipy.sparse import csr_array

    found = _places(genes, among)
    own = np.flatnonzero(found >= 0).astype(np.int32)
    links = np.ones(len(own), np.float32), (own, found[own])
    return csr_array(links, shape=(len(genes), len(among)))


def joined_cells(parts: Sequence[Cells]) -> Cells:
    """By the genes that all have."""
    first = whole = parts[0]
    scale = SCALED if first.scale == SCALED else COUNTS
    for part in parts[1:]:
        genes = shared_genes(whole, part, "another source")
        values = [each.unlogged() @ gathering(each.genes, genes) for each in (whole, part)]
        whole = Cells(stacked(values), genes, scale, first.where)
    return whole


def shared_genes(source: Cells, target: Cells | None, other: str = "the target") -> list[Gene]:
    """In the source's order, and each name once."""
    merged: dict[str, Gene] = {}
    for name, id in source.genes:
        first = merged.get(name.casefold(), Gene(name, ""))
        merged[name.casefold()] = Gene(first.name, f"{first.id} {id}".strip())
    own = [each for each in merged.values() if each.name]
    if target is None:
        return own
    check_scale(target, is_scaled=source.scale == SCALED, other="the source")
    shared = [own[k] for k in np.unique(_places(target.genes, own)) if k >= 0]
    most = min(len(own), len(set(target.genes)))
    if len(shared) < max(_LEAST_SHARED * most, min(_FEWEST_SHARED, most)):
        ours, theirs = (some(each.name for each in genes[:3]) for genes in (own, target.genes))
        raise InputError(
            f"Only {len(shared):,} genes are in both the source (such as {ours}) and {other} "
            f"(such as {theirs}); name them in the same way, or give var both ids and symbols."
        )
    if len(shared) < len(own):
        warn(f"Of the source's {len(own):,} genes, {other} has {len(shared):,}; those are used.")
    if source.scale == SCALED:
        warn("Scaled values depend on each sample's mix of cells; counts or logs compare better.")
    return shared


def check_scale(cells: Cells, *, is_scaled: bool, other: str) -> None:
    if is_scaled != (cells.scale == SCALED):
        raise InputError(
            f"{cells.where} holds {cells.scale}, and {other} "
            f"{SCALED if is_scaled else 'counts or logs'}, which cannot be compared; give "
            "counts or logs for both, in X, in raw or in the layer 'counts'."
        )


def scale_of(values: Any) -> str:
    """The least two values of a cell nearly always stand for one count and for two."""
    if values.data.min(initial=0) < 0:
        return SCALED
    sample = values[sample_rows(values.shape[0], 200)]
    if values.data.max(initial=0) > _LARGEST_LOG or (sample.data == sample.data.round()).all():
        return COUNTS
    distinct = (np.unique(row[row > 0]) for row in np.split(sample.data, sample.indptr[1:-1]))
    least = np.array([row[:2] for row in distinct if len(row) > 1] or [np.ones(2)], dtype=float)
    readings = {COUNTS: least} | {name: np.expm1(least * base) for name, base in _LOGS.items()}
    misfits = {name: np.median(abs(v[:, 1] / v[:, 0] - 2)) for name, v in readings.items()}
    best = min(misfits, key=misfits.__getitem__)
    return best if misfits[best] < 0.01 else next(iter(_LOGS))
