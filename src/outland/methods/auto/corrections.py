"""Spreads the user's corrections to similar items."""

import numpy as np

from outland.clustering import natural_clusters
from outland.geometry import NeighbourGraph, unit
from outland.methods.auto.verdicts import Verdicts

_TRUST = 0.9  # how far a claimed item's scores move towards the correction's
_UNRELATED = 0.15  # a cosine; a broad group can hold items that are nothing like the correction


def spread_corrections(verdicts: Verdicts, corrected: Verdicts, source: Verdicts) -> Verdicts:
    """A correction claims the rejected items of its group, and accepted items that resemble it
    more than they resemble their class in the source. So one stray item cannot turn a class."""
    points = verdicts.points
    neighbourhoods = unit(points + NeighbourGraph.link(points, smoothing=0.8).smooth(points))
    claims = neighbourhoods @ corrected.points.T
    same_class = verdicts.labels[:, None] == source.labels
    support = np.where(same_class, neighbourhoods @ source.points.T, -1).max(axis=1)
    nearest = claims.argmax(axis=1)
    claimed = ~verdicts.rejected & (claims.max(axis=1) > support)

    open_rows = np.flatnonzero(claimed | verdicts.rejected)
    groups = natural_clusters(np.vstack([points[open_rows], corrected.points]))
    together = groups[: len(open_rows), None] == groups[len(open_rows) :]
    together &= claims[open_rows] > _UNRELATED
    nearest[open_rows] = np.where(together, claims[open_rows], -1).argmax(axis=1)
    claimed[open_rows] = together.any(axis=1)

    scores = verdicts.scores.copy()
    scores[claimed] += _TRUST * (corrected.scores[nearest[claimed]] - scores[claimed])
    return Verdicts(points, scores)
