"""One target item in full."""

from dataclasses import dataclass

import numpy as np

from outland.data.matching import as_table
from outland.encoders import table_encoder
from outland.report.content import cards, texts_of
from outland.report.strips import Strips

_MOST_COLUMNS = 500


@dataclass(frozen=True)
class Whole:
    row: int
    name: str
    image: str | None
    text: str | None
    cells: dict[str, str]  # of the columns that the model reads, the most telling first
    n_more_cells: int

    @classmethod
    def of(cls, strips: Strips, row: int) -> Whole:
        rows, encoder, target = np.array([row]), strips.encoder, strips.run.target
        data, image = target.data.take(rows), strips.blind(rows, ()).cards[0].image
        texts, fitted, table = texts_of(encoder, data), table_encoder(encoder), as_table(data)
        columns = list(dict.fromkeys([*strips.telling, *strips.columns[:_MOST_COLUMNS]]))
        if fitted and table:
            names = dict.fromkeys([*(each.name for each in columns), *fitted.categories])
            cells = {name: table.texts(name)[0] or "" for name in names}
            n_all = len(fitted.numbers) + len(fitted.categories)
        else:
            (card,) = cards(encoder, target.data, rows, columns, str)
            cells = dict(zip((each.name for each in columns), card.cells, strict=True))
            n_all = len(strips.columns)
        name, text = str(target.names[row]), None if texts is None else texts[0]
        return cls(row, name, image and f"{image}?large", text, cells, n_all - len(cells))
