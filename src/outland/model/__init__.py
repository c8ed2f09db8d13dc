"""What a fit leaves: short chains of steps from a closed set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from outland.arrays import Array, blocks, dense, is_sparse
from outland.model import anchors, columns, layers, scores
from outland.model.step import Step, Values, run_both, run_steps

_CELLS = 8_000_000
_STEP_MODULES = (anchors, columns, layers, scores)

# The only steps that a saved model may name. Their names and fields are part of the file format.
STEPS: dict[str, type[Step]] = {
    name: kind
    for module in _STEP_MODULES
    for name, kind in vars(module).items()
    if isinstance(kind, type) and issubclass(kind, Step) and kind is not Step
}


@dataclass(frozen=True)
class Model:
    """Judges each vector alone.

    vectors ─ scaling ─┬─ trunk ─┬─ classes ── probabilities of the K known classes, (N, K)
                       │         └─ unknown ─┬ the larger is the unknown score, (N, 1)
                       └─ guard ─────────────┘
    """

    trunk: Sequence[Step]
    classes: Sequence[Step]
    unknown: Sequence[Step]
    scaling: Sequence[Step] = ()
    guard: Sequence[Step] = ()

    def __call__(self, vectors: Values) -> tuple[Values, Values]:
        """Class probabilities (N, K) and unknown scores (N,), in NumPy or as an ONNX trace."""
        scaled = run_steps(self.scaling, vectors)
        xp = scaled.__array_namespace__()
        classes, unknown = run_both(self.classes, self.unknown, run_steps(self.trunk, scaled))
        if self.guard:
            unknown = xp.maximum(unknown, run_steps(self.guard, scaled))
        return classes, xp.clip(unknown[:, 0], min=0.0, max=1.0)

    def judge(self, vectors: Array) -> tuple[Array, Array]:
        """The same for any number of rows, with bounded working memory."""
        parts = [self(block) for _, block in _blocks(self.scaling, vectors)]
        probabilities, unknown = zip(*parts, strict=True)
        return np.concatenate(probabilities), np.concatenate(unknown)

    def features(self, vectors: Array) -> Array:
        """The space that the model decides in, where both domains are comparable."""
        return transform([*self.scaling, *self.trunk], vectors)


def transform(steps: Sequence[Step], vectors: Array) -> Array:
    """Run a chain on any number of rows, with bounded working memory."""
    result = None
    for rows, block in _blocks(steps, vectors):
        values = run_steps(steps, block)
        if result is None:
            result = np.empty((vectors.shape[0], values.shape[1]), dtype=np.float32)
        result[rows] = values
    assert result is not None
    return result


def _blocks(steps: Sequence[Step], vectors: Array) -> Iterator[tuple[slice, Array]]:
    """At least one, of a bounded number of cells. Only a product can take sparse rows."""
    n_rows, width = vectors.shape
    stays_sparse = is_sparse(vectors) and bool(steps) and isinstance(steps[0], layers.Affine)
    size = 4096 if stays_sparse else min(4096, max(1, _CELLS // max(width, 1)))
    for rows in list(blocks(n_rows, size)) or [slice(0, 0)]:
        yield rows, vectors[rows].astype(np.float32) if stays_sparse else dense(vectors[rows])
