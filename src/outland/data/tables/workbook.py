"""Spreadsheets. The format holds a million rows at most, so a sheet is read whole."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import fastexcel
import polars as pl

from outland.data.columns import Header, name_key, some
from outland.data.tables.block import HEAD_ROWS, Block, column_names, find_header
from outland.errors import InputError


def read_workbook(path: Path, sheet: str | None, expected: Collection[str]) -> Iterator[Block]:
    """The cells, as text, of the named sheet, or else of the one that holds the table."""
    if not path.stat().st_size:
        raise InputError(f"{path} is empty; save it again.")
    try:
        book = fastexcel.read_excel(path)
        wanted = [_named(book.sheet_names, sheet, path)] if sheet else book.sheet_names
        sheets = {name: _load(book, name, "string") for name in wanted}
        texts = {n: s.to_polars() for n, s in sheets.items() if sheet or s.visible == "visible"}
        heads = {name: cells.head(HEAD_ROWS).fill_null("").rows() for name, cells in texts.items()}
        found = {name: find_header(head, expected) for name, head in heads.items()}
        chosen = max(texts, key=lambda name: (found[name][1], texts[name].height))
        numbers = _load(book, chosen, "float").to_polars()
    except InputError:
        raise
    except (fastexcel.FastExcelError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(
            f"{path} is damaged, locked or not a spreadsheet ({reason}); save it again."
        ) from None
    position, matches = found[chosen]
    headers = {n: head[found[n][0]] for n, head in heads.items() if len(head) > found[n][0] + 1}
    header = heads[chosen][position] if heads[chosen] else ()
    alike = [name for name, other in headers.items() if _are_alike(header, other)]
    if len(alike) > 1:
        raise InputError(
            f"{path} has these columns on the sheets {some(alike)}; "
            f'name one, as in "{path.name}#{chosen}".'
        )
    names = column_names(header, path, recognised=matches > 0)
    columns = zip(names, texts[chosen], numbers, strict=True)
    cells = pl.DataFrame({name: _unrounded(text, number) for name, text, number in columns})
    rows = pl.int_range(1, len(cells) + 1, eager=True)
    yield Block(cells, path, rows, sheet=chosen, header_line=position + 1).take(
        slice(position + 1, None)
    )


def _named(sheets: list[str], sheet: str, path: Path) -> str:
    if found := Header(sheets, path).find(sheet):
        return found
    raise InputError(f"{path} has no sheet {sheet!r}; its sheets are {some(sheets)}.")


def _are_alike(header: Sequence[str], other: Sequence[str]) -> bool:
    """Whether they have nearly the same names, as a source and its target do."""
    ours, theirs = ({name_key(name) for name in row if name} for row in (header, other))
    return len(ours & theirs) >= max(1, len(ours) - 1, len(theirs) - 1, 0.6 * len(ours))


def _load(book: fastexcel.ExcelReader, name: str, kind: fastexcel.DType) -> fastexcel.ExcelSheet:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)


def _unrounded(text: pl.Series, number: pl.Series) -> pl.Series:
    """fastexcel writes numbers with nine decimals, which would lose small measurements."""
    rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
    return number.cast(pl.String).zip_with(rounded, text)
