"""A stand-in source from a model that holds no sketch."""

from outland.arrays import Array
from outland.predictor import Predictor


def examples_from_anchors(predictor: Predictor) -> tuple[Array, Array]:
    return predictor.classes, predictor.classes
