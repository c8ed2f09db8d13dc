"""A text's tokens as the windows that its encoder reads, without what most texts share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from outland.arrays import Array
from outland.model.step import Namespace, Values

# A passage is known by the hashes of its runs of eight tokens. The sums stay within 63 bits.
_FACTORS = (
    *(0x6A09E667F3, 0x3B67AE8585, 0x3C6EF372FF, 0x254FF53A5F),
    *(0x510E527FAD, 0x1B05688C2B, 0x1F83D9ABFB, 0x5BE0CD1913),
)
_RUN = len(_FACTORS)
_FEWEST_TEXTS = 5
_LONG_PASSAGE = 32  # tokens; a signature or a legal notice, and no way to word a request


@dataclass(frozen=True)
class Windows:
    """`cut` keeps to the array API, so an exported model cuts texts with the same lines."""

    length: int  # the most tokens that the encoder takes
    head: int  # tokens that open every window: the encoder's marks and its prompt
    tail: int  # and those that close it
    shared: tuple[int, ...] = ()  # sorted hashes of the runs that are left out

    def body(self, tokens: Values) -> Values:
        return tokens[self.head : -self.tail or None]

    def cut(self, xp: Namespace, tokens: Values) -> Values:
        """(tokens,) to (windows, tokens). The windows are equally long, and may overlap a bit."""
        head, body = tokens[: self.head], self.body(tokens)
        tail = tokens[-self.tail :] if self.tail else tokens[:0]
        if self.shared:
            body = body[self._is_kept(xp, body)]
        size = xp.sum(xp.ones_like(body))
        count = xp.maximum((size - 1) // (self.length - self.head - self.tail) + 1, 1)
        each = (size + count - 1) // count
        starts = xp.minimum(xp.arange(count) * each, size - each)
        places = starts[:, None] + xp.arange(each)[None, :]
        zeros = 0 * starts[:, None]
        # ndonnx indexes with no array of two axes.
        taken = xp.take(body, xp.reshape(places, (-1,)), axis=0)
        middle = xp.reshape(taken, xp.stack([count, each]))
        return xp.concat([zeros + head[None, :], middle, zeros + tail[None, :]], axis=1)

    def _is_kept(self, xp: Namespace, body: Values) -> Values:
        shared, hashes = xp.asarray(np.array(self.shared)), _run_hashes(xp, body)
        nearest = xp.minimum(xp.searchsorted(shared, hashes), len(self.shared) - 1)
        starts = xp.astype(xp.take(shared, nearest, axis=0) == hashes, xp.int64)
        padded = xp.concat([xp.zeros(_RUN, dtype=xp.int64), xp.cumulative_sum(starts)])
        kept = padded[_RUN:] == padded[:-_RUN]
        return kept | ~xp.any(kept)  # a text that is nothing else stays whole


def _run_hashes(xp: Namespace, body: Values) -> Values:
    """Of the run that starts at each token. Those that pass the end match no whole run."""
    padded = xp.concat([body, xp.full(_RUN, -1, dtype=xp.int64)])
    return sum(factor * padded[k : k - _RUN] for k, factor in enumerate(_FACTORS))


def shared_runs(
    source: Sequence[Array], labels: Array | None, target: Sequence[Array]
) -> tuple[int, ...]:
    """The runs that most texts of a domain share, unless they set some source classes apart."""
    runs = [[_run_hashes(np, body)[: 1 - _RUN] for body in texts] for texts in (source, target)]
    shared = np.union1d(*map(_common_runs, runs))
    if labels is not None and len(shared):
        has = np.array([np.isin(shared, text) for text in runs[0]])
        shares = np.array([has[labels == label].mean(axis=0) for label in np.unique(labels)])
        is_telling = (shares.max(axis=0) > 0.5) & (np.mean(shares < 0.1, axis=0) > 1 / 3)
        shared = shared[~is_telling]
    return tuple(shared.tolist())


def _common_runs(texts: list[Array]) -> Array:
    """Of passages that half of the texts have, or a tenth if the passage is long."""
    nothing = np.zeros(0, dtype=np.int64)
    runs, counts = np.unique(np.concatenate([nothing, *map(np.unique, texts)]), return_counts=True)
    found = [nothing]
    least = max(_FEWEST_TEXTS, len(texts) / 10)
    for text in texts if (counts >= least).any() else ():
        uses = counts[np.searchsorted(runs, text)]
        edges = np.flatnonzero(np.diff(uses >= least, prepend=False, append=False))
        for start, stop in edges.reshape(-1, 2):
            usual = np.median(uses[start:stop])
            if 2 * usual >= len(texts) or stop - start >= _LONG_PASSAGE:
                # Runs that reach into the message's own first word are rarer, and stay.
                found.append(text[start:stop][uses[start:stop] >= 0.75 * usual])
    return np.unique(np.concatenate(found))
