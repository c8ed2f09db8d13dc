"""Single cells to vectors: the same genes, brought to the same total, as logs."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from outland.arrays import Array, blocks, sample_rows
from outland.blocks import Block
from outland.data.genes import SCALED, Cells, Gene, check_scale, gathering, shared_genes
from outland.data.items import Data
from outland.encoders.base import Compute, Encoded, Encoder, expect
from outland.errors import InputError, warn

_SAMPLE = 2000  # cells
_LARGEST_TOTAL = 10_000.0


@dataclass(frozen=True)
class GeneInput(Encoder):
    """A gene's entry is log(1 + total × its share of the cell's counts in all of `genes`).

    So it does not matter how deep a cell was read, or how and over which genes it was normalised.
    """

    chunk_size: ClassVar[int] = 2048

    genes: tuple[str, ...]
    ids: tuple[str, ...]  # see `Gene`
    total: float | None  # None for scaled values, which are taken as they are
    usual: Array  # each gene's mean entry in the fit, which stands in where the gene is missing
    shares: Array  # the part of the total that each gene had in the fit

    @classmethod
    def fitting(cls, source: Cells, target: Cells | None) -> GeneInput:
        genes, ids = zip(*shared_genes(source, target), strict=True)
        total, later = None if source.scale == SCALED else _usual_depth(source), target or source
        even = np.ones(len(genes), np.float32)
        plain = cls(genes, ids, total, even, even / len(genes))
        sample = plain.vectors(later.take(sample_rows(len(later), _SAMPLE)))
        weights = sample.expm1().sum(axis=0) if total else even
        return cls(genes, ids, total, sample.mean(axis=0), weights / (weights.sum() or 1))

    @property
    def known(self) -> list[Gene]:
        return list(map(Gene, self.genes, self.ids, strict=True))

    def blocks(self) -> list[Block]:
        return [Block("numbers", len(self.genes))]

    def encode(self, data: Data, compute: Compute) -> Encoded:
        values, is_empty = self._read(expect(Cells, data))
        skipped = dict.fromkeys(np.flatnonzero(is_empty).tolist(), "none of the genes is expressed")
        return Encoded(values[~is_empty] if skipped else values, skipped)

    def vectors(self, cells: Cells) -> Any:
        return self._read(cells)[0]

    def _read(self, cells: Cells) -> tuple[Any, Array]:
        """A sparse row for each cell, and which cells have nothing in any gene."""
        check_scale(cells, is_scaled=self.total is None, other="the model")
        gather = gathering(cells.genes, self.known)
        is_missing = gather.sum(axis=0) == 0
        covered = 1 - float(self.shares[is_missing].sum())
        self._check_missing(int(is_missing.sum()), covered, cells.where)
        filling = sparse.csr_array((self.usual * is_missing)[None], dtype=np.float32)

        parts, is_empty = [], np.zeros(len(cells), dtype=bool)
        for rows in blocks(len(cells), self.chunk_size):
            part = cells.take(rows).unlogged() @ gather
            sizes = np.diff(part.indptr)
            is_empty[rows] = sizes == 0
            if self.total:
                part.data *= self.total * covered / np.repeat(part.sum(axis=1), sizes)
                np.log1p(part.data, out=part.data)
            parts.append(part + filling[np.zeros(len(sizes), int)] if filling.nnz else part)
        return sparse.vstack(parts, format="csr"), is_empty

    def _check_missing(self, count: int, covered: float, where: str) -> None:
        lack = f"{where} lacks {count:,} of the model's {len(self.genes):,} genes"
        if covered < 0.5:
            raise InputError(
                f"{lack}, and with them most of what it reads; name the genes as in "
                f"{self.genes[0]!r}, or adapt to these cells."
            )
        if count:
            warn(f"{lack}, which get their usual values; adapting to these cells is more accurate.")


def _usual_depth(cells: Cells) -> float:
    """The median cell's number of counts. A larger total would blow up the step from 0 to 1.

    A cell's least value stands for one count, however the cell was normalised.
    """
    sample = cells.take(sample_rows(len(cells), _SAMPLE)).unlogged()
    rows = (row[row > 0] for row in np.split(sample.data, sample.indptr[1:-1]))
    depths = [row.sum() / row.min() for row in rows if len(row)]
    return min(float(np.median(depths or [1]).round()), _LARGEST_TOTAL)
