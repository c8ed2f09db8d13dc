"""What items look like on the page. Of a table, only the columns that the model reads are shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from outland.arrays import Array, dense
from outland.data.genes import Cells
from outland.data.items import Data, Images, Texts, Vectors
from outland.data.matching import as_table
from outland.encoders import table_encoder
from outland.encoders.base import Encoder, VectorInput
from outland.encoders.workers import in_parallel
from outland.report.wording import clip, number

if TYPE_CHECKING:
    from outland.encoders.genes import GeneInput

_TEXT_LENGTH, _CELL_LENGTH = 220, 24


@dataclass(frozen=True)
class Column:
    """One entry of an item's vector that a user can read: a number, or one level of a category."""

    position: int
    name: str
    level: str | None = None


@dataclass(frozen=True)
class Card:
    row: int
    image: str | None  # a data URL
    text: str | None
    cells: list[str]


def readable_columns(encoder: Encoder) -> list[Column]:
    if isinstance(encoder, VectorInput):
        return [Column(k, f"x[{k}]") for k in range(encoder.width)]
    if genes := getattr(encoder, "genes", ()):
        return [Column(k, name) for k, name in enumerate(genes)]
    table = table_encoder(encoder)
    if table is None:
        return []
    entries: list[tuple[str, str | None] | None] = [(name, None) for name in table.numbers]
    for name, levels, profile in zip(table.categories, table.levels, table.profiles, strict=True):
        # A profile's entries are shares of classes, and no value that a user would recognise.
        entries += (
            [(name, level) for level in levels] if profile is None else [None] * len(profile.T)
        )
    return [Column(k, *entry) for k, entry in enumerate(entries) if entry]


def images_of(encoder: Encoder, data: Data) -> Images | None:
    """A table's row is shown by its first image."""
    if (fitted := table_encoder(encoder)) and (table := as_table(data)) and fitted.images:
        return table.images(fitted.images[0])
    return data if isinstance(data, Images) else None


def texts_of(encoder: Encoder, data: Data) -> Sequence[str] | None:
    if (fitted := table_encoder(encoder)) and (table := as_table(data)) and fitted.texts:
        rows = zip(*map(table.texts, fitted.texts), strict=True)
        return [" · ".join(filter(None, cells)) for cells in rows]
    return data.values if isinstance(data, Texts) else None


def cards(encoder: Encoder, data: Data, rows: Array, columns: Sequence[Column]) -> list[Card]:
    if not len(rows):
        return []
    data = data.take(rows)
    if isinstance(data, Cells):  # as the model reads them, which is alike for source and target
        data = Vectors(cast("GeneInput", encoder).vectors(data))
    images, texts = images_of(encoder, data), texts_of(encoder, data)
    urls = None if images is None else _thumbnails(images)
    cells = [_cells(data, column) for column in columns]
    return [
        Card(
            row,
            None if urls is None else urls[k],
            None if texts is None else clip(texts[k], _TEXT_LENGTH),
            [column[k] for column in cells],
        )
        for k, row in enumerate(rows.tolist())
    ]


def _thumbnails(images: Images) -> list[str]:
    from outland.report.thumbnails import thumbnail

    return list(in_parallel(thumbnail, images.values))


def _cells(data: Data, column: Column) -> list[str]:
    if isinstance(data, Vectors):
        return [number(value) for value in dense(data.values[:, [column.position]]).flat]
    table = as_table(data)
    assert table is not None
    if column.level is None:
        return ["" if value is None else number(value) for value in table.numbers(column.name)]
    return [clip(text or "", _CELL_LENGTH) for text in table.texts(column.name)]
