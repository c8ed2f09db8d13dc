"""What a fit leaves: short chains of steps from a closed set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from outland.arrays import Array, blocks, dense, is_sparse
from outland.model import anchors, columns, layers, scores
from outland.model.step import Step, Values, run_both, run_steps
from outland.threads import for_each

_ROWS = 256  # at a time, so that their tables stay in the processor's cache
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
        probabilities, unknown = _by_blocks(self, self.scaling, vectors)
        return probabilities, unknown

    def features(self, vectors: Array) -> Array:
        """The space that the model decides in, where both domains are comparable."""
        return transform([*self.scaling, *self.trunk], vectors)


def transform(steps: Sequence[Step], vectors: Array) -> Array:
    """Run a chain on any number of rows, with bounded working memory."""
    return _by_blocks(lambda block: [run_steps(steps, block)], steps, vectors)[0]


def _by_blocks(
    function: Callable[[Array], Sequence[Array]], steps: Sequence[Step], vectors: Array
) -> list[Array]:
    """Its results for all rows. It starts with `steps`, and only a product can take sparse rows."""
    n_rows, width = vectors.shape
    stays_sparse = is_sparse(vectors) and bool(steps) and isinstance(steps[0], layers.Affine)
    size = _ROWS if stays_sparse else min(_ROWS, max(1, _CELLS // max(width, 1)))

    def of(rows: slice) -> Sequence[Array]:
        return function(vectors[rows].astype(np.float32) if stays_sparse else dense(vectors[rows]))

    def fill(rows: slice) -> None:
        for result, part in zip(results, of(rows), strict=True):
            result[rows] = part

    first = of(slice(0, size))
    results = [np.empty((n_rows, *part.shape[1:]), dtype=np.float32) for part in first]
    for result, part in zip(results, first, strict=True):
        result[:size] = part
    for_each(fill, list(blocks(n_rows, size))[1:])
    return results
