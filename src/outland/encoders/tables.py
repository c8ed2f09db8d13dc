"""Table rows to vectors: numbers as they are, categories, texts and images each in a block."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np

from outland.arrays import Array, dense
from outland.blocks import Block
from outland.data.columns import some
from outland.data.items import Data, Images, Texts, Vectors
from outland.data.limits import check_limit
from outland.data.tables.roles import CATEGORY, ID, IMAGE, LABEL, NUMBER, TEXT, Roles
from outland.data.tables.table import Table
from outland.encoders import categories, choose_encoder
from outland.encoders.base import Compute, Encoded, Encoder, expect
from outland.errors import InputError, warn

if TYPE_CHECKING:
    from outland.encoders.texts import FrozenTexts


@dataclass(frozen=True)
class TableInput(Encoder):
    """A vector holds, in this order: the numbers, the categories, the texts and the images.

    Columns are found by name, and an empty cell is NaN. A category is matched in lower case. It is
    one-hot, and all zeros for a value that is not among its levels, unless it has `profiles`.
    """

    numbers: tuple[str, ...]  # column names, as are `categories`, `texts` and `images`
    categories: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...]  # of each of `categories`; "" is an empty cell
    profiles: tuple[Array | None, ...]  # likewise: a row for each level, and one for other values
    merits: tuple[float | None, ...]  # of each profile
    texts: tuple[str, ...]
    images: tuple[str, ...]
    text_encoder: FrozenTexts | None
    image_encoder: Encoder | None
    roles: tuple[tuple[str, str], ...]  # every column of the source, with its role
    id: str | None  # the column that names the items, in a table that has it

    @classmethod
    def fitting(
        cls,
        source: Table,
        roles: Roles,
        labels: Array | None,
        target: Table | None,
        choice: tuple[str, str, Compute],
    ) -> TableInput:
        """`choice` is the name, precision and device of the image encoder if there are images,
        else of the text encoder. Without `labels`, every category is one-hot."""
        name, running = choice[0], choice[1:]
        roles.announce()
        numbers, named, texts, images = map(roles.named, (NUMBER, CATEGORY, TEXT, IMAGE))
        if target is not None:
            target.check(roles.features, numbers)
        if not texts and not images and name not in ("auto", "none"):
            raise InputError(
                f"{source.where} has no texts or images for the encoder {name}; "
                "name such a column with --text or --image, or leave --encoder at auto."
            )
        coded = [_code(source, column, labels) for column in named]
        text_encoder = image_encoder = None
        if texts:
            own, theirs = (_all_texts(table, texts) for table in (source, target))
            text_labels = None if labels is None else np.tile(labels, len(texts))
            text_name = "auto" if images else name
            text_encoder = choose_encoder(own, theirs, text_name, *running, labels=text_labels)
        if images:
            from outland.encoders.images import mention_fast

            if name == "auto":
                mention_fast(len(images) * (len(source) + len(target or ())), choice[2])
            first = source.take(slice(0, 100)).images(images[0])
            image_encoder = choose_encoder(first, None, name, *running)
        encoder = cls(
            numbers=numbers,
            categories=named,
            levels=tuple(levels for levels, _, _ in coded),
            profiles=tuple(profile for _, profile, _ in coded),
            merits=tuple(merit for _, _, merit in coded),
            texts=texts,
            images=images,
            text_encoder=cast("FrozenTexts | None", text_encoder),
            image_encoder=image_encoder,
            roles=tuple(roles.of.items()),
            id=source.choices.id,
        )
        check_limit("columns", len(numbers) + sum(encoder._widths), f"One-hot, {source.where}")
        return encoder

    @property
    def features(self) -> tuple[str, ...]:
        return (*self.numbers, *self.categories, *self.texts, *self.images)

    @property
    def name(self) -> str:
        """Of the pretrained encoder, if there is one."""
        return getattr(self.image_encoder or self.text_encoder, "name", "none")

    @property
    def precision(self) -> str | None:
        return getattr(self.image_encoder or self.text_encoder, "precision", None)

    @property
    def _widths(self) -> list[int]:
        pairs = zip(self.levels, self.profiles, strict=True)
        return [len(levels) if table is None else table.shape[1] for levels, table in pairs]

    def blocks(self) -> list[Block]:
        found = [Block("numbers", len(self.numbers), self.numbers)] if self.numbers else []
        for column, width, merit in zip(self.categories, self._widths, self.merits, strict=True):
            found.append(Block("category", width, (column,), merit))
        for encoder, columns in (self.text_encoder, self.texts), (self.image_encoder, self.images):
            if encoder:
                found += [Block("embedding", encoder.blocks()[0].width, (c,)) for c in columns]
        return found

    def category_vectors(self, number: int) -> Array:
        """A row for each level of that category, one for other values, and one for a gap."""
        table, n_levels = self.profiles[number], len(self.levels[number])
        table = np.eye(n_levels + 1, n_levels) if table is None else table
        return np.vstack([table, np.full(table.shape[1], np.nan)], dtype=np.float32)

    def encode(self, data: Data, compute: Compute) -> Encoded:
        """A model of one text or image column, or of numbers alone, also reads those bare."""
        if isinstance(data, Texts) and self.text_encoder and len(self.features) == 1:
            return self.text_encoder.encode(data, compute)
        if isinstance(data, Images) and self.image_encoder and len(self.features) == 1:
            return self.image_encoder.encode(data, compute)
        if isinstance(data, Vectors) and self.features == self.numbers:
            return Encoded(self._by_position(dense(data.values)))
        table = expect(Table, data)
        empty = table.empty_cells(self.features)
        blank = np.zeros(len(table), dtype=bool)
        if len(empty) == len(self.features):
            blank = np.logical_and.reduce(list(empty.values()))
        gappy = [n for n, gaps in empty.items() if n not in self.images and (gaps & ~blank).any()]
        if gappy:
            warn(f"Empty cells of {table.where} are filled in, in the columns {some(gappy)}.")

        parts = [Encoded(table.matrix(self.numbers))] if self.numbers else []
        parts += [Encoded(self._category(table, k)) for k in range(len(self.categories))]
        if self.text_encoder:
            texts = (_all_texts(table, (column,)).values for column in self.texts)
            parts += [Encoded(self.text_encoder.vectors(each, compute)) for each in texts]
        if self.image_encoder:
            parts += [self.image_encoder.encode(table.images(c), compute) for c in self.images]
        skipped = {row: reason for part in parts for row, reason in part.skipped.items()}
        skipped |= dict.fromkeys(np.flatnonzero(blank).tolist(), "all its features are empty")
        kept = [
            part.values[~np.isin(part.rows, list(skipped))] if skipped else part.values
            for part in parts
        ]
        values = kept[0] if len(kept) == 1 else np.hstack(kept, dtype=np.float32)
        return Encoded(values, dict(sorted(skipped.items())))

    def _category(self, table: Table, number: int) -> Array:
        column, levels = self.categories[number], self.levels[number]
        cells = table.categories(column)
        codes = categories.level_numbers(cells, levels)
        is_new, is_empty = codes == len(levels), (cells == "").to_numpy()
        if (new := cells.filter(is_new & ~is_empty)).len() and self.profiles[number] is None:
            warn(
                f"The column {column!r} of {table.where} has values that the source lacks, "
                f"such as {new[0][:60]!r}."
            )
        vectors: Array = self.category_vectors(number)[codes + (is_new & is_empty)]
        return vectors

    def _by_position(self, values: Array) -> Array:
        """Vectors with the source's feature columns, or with all its columns, in their order."""
        columns = [column for column, role in self.roles if role not in (LABEL, ID)]
        if values.shape[1] == len(self.numbers):
            return values
        if values.shape[1] == len(columns):
            return values[:, np.isin(columns, self.numbers)]
        raise InputError(
            f"The model reads {len(self.numbers)} columns, {some(self.numbers)}, but these "
            f"vectors have {values.shape[1]} features; give a table with those columns."
        )


def _code(
    source: Table, column: str, labels: Array | None
) -> tuple[tuple[str, ...], Array | None, float | None]:
    cells = source.categories(column)
    if labels is None or not categories.has_many_values(cells, labels.max() + 1):
        return categories.one_hot(cells), None, None
    from outland.relevance import above_chance

    levels, table, agreement = categories.profiles(cells, labels)
    return levels, table, above_chance(agreement, labels, comparisons=1)


def _all_texts(table: Table | None, columns: tuple[str, ...]) -> Texts:
    if table is None:
        return Texts([])
    return Texts([text for c in columns for text in table.texts(c).fill_null("").to_list()])
