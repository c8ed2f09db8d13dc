"""Types the cells, and reads numbers as people write them: 1.234,5 and (12) and 7 % and n/a."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import polars as pl

from outland.data.columns import ColumnChoices, Header
from outland.data.limits import check_limit
from outland.data.tables.cells import as_text, tidy, trimmed
from outland.errors import InputError, warn

NO_VALUE = (
    r"(?i)^(n/?a|n\.a\.?|nan|null|none|<na>|[-–—?.]|"
    r"#(n/a|nv|div/0!|value!|wert!|ref!|name\?|num!|null!))$"
)
_EXPONENT = r"([eE][-+]?\d+)?$"
_WRITTEN_WITH = {
    ".": r"^[-+]?(\d*|[1-9]\d{0,2}([, '’]\d{3})+)(\.\d*)?" + _EXPONENT,
    ",": r"^[-+]?(\d*|[1-9]\d{0,2}([. '’]\d{3})+)(,\d*)?" + _EXPONENT,
}
AMBIGUOUS = r"^[-+]?[1-9]\d{0,2},\d{3}$"  # a thousand and more, or one and a bit
_SAMPLE = 1000  # rows


def typed(
    cells: pl.DataFrame, where: object, choices: ColumnChoices, marks: Mapping[str, str | None]
) -> pl.DataFrame:
    """Read numbers as numbers, except in the columns that the user gave another role."""
    verbatim = set(map(Header(cells.columns, where).find, choices.named)) if choices.named else ()
    columns = []
    for column in cells:
        if isinstance(column.dtype, pl.Float64):
            columns.append(column)
            continue
        is_declared = isinstance(column.dtype, pl.Categorical | pl.Enum)
        if is_declared:
            column = trimmed(column.cast(pl.String).to_frame()).to_series()
        if column.name in verbatim:
            columns.append(tidy(column) if column.dtype == pl.String else column)
        elif is_declared:  # numbers that the caller calls categories stay so
            columns.append(as_text(_with_numbers(column, ".")).cast(pl.Categorical))
        else:
            columns += [
                _with_numbers(part, marks.get(part.name)) for part in _spread(column, where)
            ]
    check_limit("columns", len(columns), where)
    return pl.DataFrame(columns).fill_nan(None)


def _spread(column: pl.Series, where: object) -> Iterator[pl.Series]:
    """A column of vectors becomes one column per entry."""
    if not (isinstance(column.dtype, pl.List | pl.Array) and column.dtype.inner.is_numeric()):
        yield column
        return
    vectors = column.cast(pl.List(pl.Float64))
    lengths = vectors.list.len().drop_nulls().unique()
    if len(lengths) > 1:
        raise InputError(
            f"The column {column.name!r} of {where} holds lists of different lengths; "
            "leave it out with --ignore."
        )
    for k in range(lengths[0] if len(lengths) else 0):
        yield vectors.list.get(k).alias(f"{column.name}[{k}]")


def decimal_marks(
    columns: Iterable[pl.Series], semicolons_in: Path | None = None
) -> dict[str, str | None]:
    """For each column of text, the mark that its first cells prove, else the one all others do."""
    texts = [column.head(_SAMPLE) for column in columns if column.dtype == pl.String]
    # Otherwise there is nothing like 1,5 or 1.234.567 in sight, and 1.234 is one and a bit.
    telling = r"\d,\d|\d\.\d{3}" + ("$" if semicolons_in else r"\.\d{3}")
    if not texts or not pl.concat(texts).str.contains(telling).any():
        return {}
    marks = {column.name: _proven_mark(column) for column in texts}
    proven = {mark for mark in marks.values() if mark}
    if not proven and semicolons_in:
        return dict.fromkeys(marks, _likely_mark(texts, semicolons_in))
    shared = proven.pop() if len(proven) == 1 else None
    return {name: mark or shared for name, mark in marks.items()}


def _likely_mark(columns: list[pl.Series], file: Path) -> str | None:
    """Spreadsheets use semicolons where the decimal mark is a comma."""
    cells = pl.concat(columns)
    unclear = cells.filter(cells.str.contains(AMBIGUOUS.replace("},", "}[.,]")))
    if unclear.is_empty():
        return None
    # No program writes 950 beside 1.500 for one and a half.
    is_grouped = any(
        column.str.contains(r"^\d+$").any() and column.str.contains(r"\.\d\d0$").any()
        for column in columns
    )
    mark = "," if is_grouped or unclear.str.contains(",").any() else "."
    meant = _parse(unclear.head(1), mark).item()
    warn(f"No number in {file} shows its decimal mark, and {unclear[0]} is read as {meant:g}.")
    return mark


def _with_numbers(column: pl.Series, mark: str | None) -> pl.Series:
    """The column as floats if it has nothing else; else as text, its numbers spelled plainly."""
    dtype = column.dtype
    if dtype.is_numeric() or isinstance(dtype, pl.Boolean | pl.Null):
        return column.cast(pl.Float64)
    if not isinstance(dtype, pl.String):
        return column
    # Nearly every column of numbers is done here, without the slower patterns.
    plain = column.str.replace_many([".", ","], ["?", "."]) if mark == "," else column
    numbers = plain.cast(pl.Float64, strict=False)
    if numbers.null_count() == column.null_count():
        return numbers
    texts = tidy(column)
    texts = texts.set(texts.str.contains(NO_VALUE).fill_null(False), None)
    numbers = _parse(texts, mark)
    if numbers.null_count() == texts.null_count():
        return numbers
    return numbers.cast(pl.String).zip_with(numbers.is_not_null(), texts)


def _proven_mark(texts: pl.Series) -> str | None:
    bare = _bare(texts.drop_nulls())
    point, comma = (bare.str.contains(_WRITTEN_WITH[mark]) for mark in ".,")
    if 2 * (point | comma).sum() <= len(bare) or (point == comma).all():
        return None
    return "," if (comma & ~point).sum() > (point & ~comma).sum() else "."


def _bare(texts: pl.Series) -> pl.Series:
    """Without currency and percent signs, and with a plain minus in front."""
    return (
        texts.str.normalize("NFKC")
        .str.replace_all(r"^\p{Sc} ?| ?[\p{Sc}%]$", "")
        .str.replace(r"^(?:[−–-]\p{Sc}?(.+)|\(\p{Sc}?(.+)\)|(.+)-)$", "-${1}${2}${3}")
    )


def _parse(texts: pl.Series, mark: str | None) -> pl.Series:
    """A cell that can be read in only one way is; `mark` decides the others."""
    cell = pl.col("bare")
    point = pl.when(cell.str.contains(_WRITTEN_WITH["."])).then(cell.str.replace_all("[, '’]", ""))
    comma = pl.when(cell.str.contains(_WRITTEN_WITH[","])).then(
        cell.str.replace_all("[. '’]", "").str.replace(",", ".", literal=True)
    )
    truth = cell.str.to_lowercase().replace_strict({"true": "1", "false": "0"}, default=None)
    plain = pl.coalesce(*((comma, point) if mark == "," else (point, comma)), truth, cell)
    number = plain.cast(pl.Float64, strict=False)
    if mark is None:
        number = pl.when(~cell.str.contains(AMBIGUOUS)).then(number)
    # A spreadsheet stores 7 % as 0.07.
    number = pl.when(pl.col("text").str.ends_with("%")).then(number / 100).otherwise(number)
    frame = pl.DataFrame({"text": texts, "bare": _bare(texts)}).lazy()
    return frame.select(number).collect().to_series().alias(texts.name)
