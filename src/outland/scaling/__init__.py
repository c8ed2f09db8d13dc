"""Brings features of any kind to entries of order 1, before any method sees them.

Each block of features is scaled as what it is, and weighed by what it says. See docs/features.md.
"""

from collections.abc import Sequence

import numpy as np

from outland.anonymity import FEWEST
from outland.arrays import Array, dense, is_sparse, sample_rows
from outland.blocks import Block
from outland.model import transform
from outland.model.columns import Fill
from outland.model.step import Step
from outland.scaling import gaps, wide
from outland.scaling.weighing import weigh

_ROWS, _CELLS = 10_000, 50_000_000  # of each domain's sample, at most


def fit_scaling(
    source: Array, labels: Array, target: Array, blocks: Sequence[Block], fewest: int = FEWEST
) -> list[Step]:
    width = source.shape[1]
    is_large = width > wide.WIDEST and (source.shape[0] + target.shape[0]) * width > _CELLS
    stays_sparse = is_large and is_sparse(source) and is_sparse(target)
    at_most = _ROWS if stays_sparse else min(_ROWS, _CELLS // width)
    rows, others = (sample_rows(part.shape[0], at_most) for part in (source, target))
    labels = np.unique(labels[rows], return_inverse=True)[1]
    if stays_sparse:
        return [wide.sparse_projection(source[rows], labels, target[others])]

    both = np.concatenate([dense(source[rows]), dense(target[others])])
    marking = gaps.mark_codes(both, blocks)
    steps = weigh(both, labels, blocks)
    scaled_width = transform(steps, both[:1]).shape[1]
    can_have_gaps = marking or any(b.names and b.role != "embedding" for b in blocks)
    if scaled_width > wide.WIDEST:
        steps += [Fill(np.zeros(scaled_width))] if can_have_gaps else []
        both = transform(steps, both)
        steps.append(wide.projection(both))
    elif can_have_gaps:
        steps.append(gaps.fit_imputation(transform(steps, both), fewest))
    return [*marking, *steps]
