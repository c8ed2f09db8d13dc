"""Finds target items by their name or text, by what a picture shows, or by likeness."""

from functools import cached_property

import numpy as np
import polars as pl

from outland.arrays import Array, blocks
from outland.data.items import Texts, take_rows
from outland.data.matching import as_table
from outland.encoders import name_vectors, pictures_alone, table_encoder
from outland.errors import InputError
from outland.geometry import unit
from outland.record import Record


class Search:
    """It reads only what no answer changes."""

    def __init__(self, run: Record) -> None:
        self._run, self._encoder = run, run.fitted.encoder
        pictures = pictures_alone(self._encoder)
        self.reads_words = bool(pictures and pictures.is_siglip)

    def holding(self, words: str) -> Array:
        """Whether each item has all the words, in any letter case."""
        wanted = _plain(pl.Series([words])).item().split()
        found = np.ones(len(self._texts), dtype=bool)
        for word in wanted:
            found &= self._texts.str.contains(word, literal=True).to_numpy()
        return found

    def showing(self, words: str) -> Array:
        """A score for each item."""
        meaning = name_vectors(self._encoder, [words], self._run.compute)
        if meaning is None:
            raise InputError(
                f"The pictures cannot be searched for {words!r}: that needs whole words, and the "
                "text half of the default encoder, which is downloaded on first use."
            )
        vectors = self._run.target_vectors.values
        parts = (unit(take_rows(vectors, rows)) @ meaning[0] for rows in blocks(len(vectors)))
        return self._spread(np.concatenate(list(parts)))

    def like(self, row: int) -> Array:
        """A score for each item. In a large target, a sampled item stands for those near it."""
        survey = self._run.state.survey
        own = survey.points[survey.nearest[self._run.positions([row])[0]]]
        scores = self._spread((survey.points @ own)[survey.nearest])
        scores[row] = np.inf
        return scores

    def _spread(self, scores: Array) -> Array:
        spread = np.full(len(self._run.target), -np.inf, dtype=np.float32)
        spread[self._run.readable] = scores
        return spread

    @cached_property
    def _texts(self) -> pl.Series:
        names, data = self._run.target.names, self._run.target.data
        if isinstance(names, range):
            parts = [pl.int_range(len(names), eager=True).cast(pl.String)]
        else:  # a file name need not be valid Unicode
            parts = [pl.Series([name.encode(errors="replace").decode() for name in names])]
        if isinstance(data, Texts):
            parts.append(
                pl.Series([text.encode(errors="replace").decode() for text in data.values])
            )
        if (fitted := table_encoder(self._encoder)) and (table := as_table(data)):
            parts += map(table.texts, (*fitted.texts, *fitted.categories, *fitted.images))
        return _plain(
            pl.select(pl.concat_str(parts, separator="\n", ignore_nulls=True)).to_series()
        )


def _plain(texts: pl.Series) -> pl.Series:
    return texts.str.normalize("NFKC").str.to_lowercase()
