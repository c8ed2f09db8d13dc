"""A stand-in source from a model that holds no sketch: its anchors, with its steps undone."""

from collections.abc import Sequence

import numpy as np

from outland.arrays import Array
from outland.errors import InputError
from outland.model import transform
from outland.model.anchors import NearestAnchors, Sphere
from outland.model.columns import CodesToGaps, Fill, Impute, Join, Take
from outland.model.layers import Affine, Arcsinh, Normalise, Rescale
from outland.model.scores import Remoteness
from outland.model.step import Step
from outland.predictor import Predictor


def examples_from_anchors(predictor: Predictor) -> tuple[Array, Array]:
    """Vectors as the encoder gives them, and their class numbers."""
    model = predictor.model
    match model.classes, model.trunk, model.guard:
        case [NearestAnchors() as found, *_], [Affine() as first, Sphere(), *rest], [
            Remoteness() as guard
        ]:
            is_known = found.values[:, -1] <= 0.5
            labels = found.values[is_known, :-1].argmax(axis=1)
            on_sphere = _onto_sphere(rest, found.anchors[is_known])
        case _:
            raise InputError(
                f"This {predictor.method} model was saved by an earlier release, and keeps no "
                "anchors to adapt from; adapt from its labelled source again."
            )
    projected = on_sphere[:, :-1] / np.maximum(1 - on_sphere[:, -1:], 1e-3)
    # What the projection dropped is taken from the nearest class mean.
    means = transform([first], guard.points)
    nearest = (2 * projected @ means.T - np.sum(means**2, axis=1)).argmax(axis=1)
    scaled = guard.points[nearest] + (projected - means[nearest]) @ np.linalg.pinv(first.weight)
    width = sum(block.width for block in predictor.encoder.blocks())
    vectors = _before(model.scaling, scaled, width)
    return np.nan_to_num(vectors).astype(np.float32), labels


def _onto_sphere(steps: Sequence[Step], points: Array) -> Array:
    """The points of the unit sphere that `steps` turn into `points`."""
    match steps:
        case [Affine() as last, Normalise()]:
            inverse = np.linalg.pinv(last.weight)
            ways, start = points @ inverse, -last.bias @ inverse
            # Normalising lost how far along its way each one lies: ‖start + t · way‖ = 1.
            squares, along = np.sum(ways**2, axis=1), ways @ start
            root = np.sqrt(np.maximum(along**2 + squares * (1 - start @ start), 0))
            points = start + ((root - along) / squares)[:, None] * ways
    return points


def _before(steps: Sequence[Step], values: Array, width: int) -> Array:
    """Rows that `steps` turn into `values`, with NaN in the columns that they leave out."""
    for step in reversed(steps):
        match step:
            case Rescale():
                values = values * step.scale + step.centre
            case Arcsinh():
                values = np.sinh(values)
            case Affine():
                values = (values - step.bias) @ np.linalg.pinv(step.weight)
            case Take():
                values, taken = np.full((len(values), width), np.nan), values
                values[:, step.columns] = taken
            case Join():
                blank = np.zeros((1, width), np.float32)
                ends = np.cumsum([transform(chain, blank).shape[1] for chain in step.chains])
                parts = zip(step.chains, np.split(values, ends[:-1], axis=1), strict=True)
                values = np.fmax.reduce([_before(chain, part, width) for chain, part in parts])
            case Fill() | Impute() | CodesToGaps():
                pass
            case _:  # a mark of a gap or of an alarm, which says nothing of the value
                values = values * np.nan
    return values
