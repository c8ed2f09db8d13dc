"""What each column of a source table is for."""

import os
import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from outland.arrays import sample_rows
from outland.blocks import USUAL_SHARE
from outland.data.columns import name_key, some
from outland.data.folders import IMAGE_SUFFIXES
from outland.data.labels import label_text
from outland.data.tables.block import UNNAMED
from outland.data.tables.cells import as_text
from outland.data.tables.numbers import AMBIGUOUS
from outland.data.tables.rows import Rows
from outland.errors import InputError, warn

NUMBER, CATEGORY, TEXT, IMAGE = FEATURES = ("number", "category", "text", "image")
LABEL, ID, IGNORED = "label", "id", "ignored"
# Columns that Outland leaves out by itself, each with the reason that it gives.
IDENTIFIER, LABEL_COPY, DATE = "identifier", "copy of the label", "date"
CONSTANT, EMPTY, OTHER = "constant", "empty", "other"
LEFT_OUT = {
    IDENTIFIER: "they only name the items",
    LABEL_COPY: "they repeat the label",
    DATE: "they hold dates or times",
    CONSTANT: "they are the same for every item",
    EMPTY: "they are empty",
    OTHER: "they have no name, or hold neither numbers nor text",
}

_SAMPLE = 20_000  # rows that a column of text is judged by
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|index|idx|row|__index_level_\d+__)|.*[a-z]I[dD]"
)
_SERIAL_NAME = re.compile(r"(?i)(.*[\W_])?(no\.?|nr\.?|#)|.*(id|number|serial|key|code)")
_LABEL_NAME = re.compile(r"label|\b(y|class|target|truth|category|encoded|coded?)\b")
_DATE_NAME = re.compile(r"(.*[\W_])?(date|datetime|timestamp)", re.IGNORECASE)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"\d{1,2}:\d\d[\d:.]* ?([ap]m|z|utc|[-+][\d:]+)?"
_DATE = (
    rf"(?i)^((\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{2,4}}|"
    rf"\d\d?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})([ T]{_CLOCK})?|{_CLOCK})$"
)
_WITH_UNIT = r"^-?\d+( |[.,]\d+ ?)[\p{L}°/²³]{1,5}$"
_IMAGE_PATH = rf"(?i)\.({'|'.join(sorted(suffix[1:] for suffix in IMAGE_SUFFIXES))})$"
# In scripts without spaces, two letters count as a word.
_WORD = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{2}|[^\s\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]+"
)


@dataclass(frozen=True)
class Roles:
    of: dict[str, str]  # by column, in the table's order

    def named(self, *roles: str) -> tuple[str, ...]:
        return tuple(name for name, role in self.of.items() if role in roles)

    @property
    def features(self) -> tuple[str, ...]:
        return self.named(*FEATURES)

    @property
    def numbers(self) -> tuple[str, ...]:
        return self.named(NUMBER)

    @property
    def texts(self) -> tuple[str, ...]:
        return self.named(TEXT)

    @property
    def images(self) -> tuple[str, ...]:
        return self.named(IMAGE)

    def announce(self) -> None:
        for role, reason in LEFT_OUT.items():
            names = self.named(role)
            if role == EMPTY:
                names = tuple(name for name in names if not name.startswith(UNNAMED))
            if names:
                warn(f"These columns are left out, as {reason}: {some(names)}.")


def find_roles(table: Rows, *, keep_doubtful: bool = False) -> Roles:
    """Doubtful are constants and columns with one value for each class; see `settle_roles`."""
    choices, header = table.choices, table.header
    given = {header.require(name): TEXT for name in choices.text}
    given |= {header.require(name): IMAGE for name in choices.image}
    if (label := header.find(choices.label)) in given:
        raise InputError(f"The column {label!r} cannot be both the label and a feature.")
    given = {header.find(choices.id) or "": ID} | given  # an image's path may also be its id
    given |= {header.find(name) or "": IGNORED for name in choices.ignore} | {label or "": LABEL}
    classes = _classes(table)
    roles = {
        column.name: given.get(column.name) or _guess(table, column, classes, keep_doubtful)
        for column in table.cells
    }
    if not any(role in FEATURES for role in roles.values()):
        found = some((f"{name}: {role}" for name, role in roles.items()))
        raise InputError(
            f"{table.where} has no column to learn from ({found}); "
            "name a column of texts with --text, or of image paths with --image."
        )
    return Roles(roles)


def settle_roles(source: Rows, found: Roles, target: Rows) -> Roles:
    """Only the target can show that a doubtful column of the source is a feature."""
    roles = dict(found.of)
    classes = _classes(source)
    for name in found.named(CONSTANT, LABEL_COPY):
        if not target.header.find(name) or 2 * target.column(name).null_count() > len(target):
            continue
        if roles[name] == CONSTANT:
            usual = target.categories(name) == source.take(slice(1)).categories(name).item()
            # Where hardly any item keeps the value, the column only marks the domain.
            if not USUAL_SHARE * len(target) <= usual.sum() < len(target):
                continue
        role = _guess(source, source.column(name), classes, keep_doubtful=True)
        is_text_there = target.column(name).dtype != pl.Float64
        roles[name] = CATEGORY if role == NUMBER and is_text_there else role
    return Roles(roles)


def _classes(table: Rows) -> pl.Series | None:
    if table.labels is None:
        return None
    return pl.Series(np.unique(table.labels, return_inverse=True)[1])


def _guess(table: Rows, column: pl.Series, classes: pl.Series | None, keep_doubtful: bool) -> str:
    if column.null_count() == len(column):
        return EMPTY
    if column.dtype.is_temporal() or _DATE_NAME.fullmatch(column.name):
        return DATE
    is_declared = column.dtype == pl.Categorical
    column = column.cast(pl.String) if is_declared else column
    if column.dtype not in (pl.Float64, pl.String):
        return OTHER
    if column.name.startswith(UNNAMED):
        return IDENTIFIER if column.is_unique().all() else OTHER
    if _ID_NAME.fullmatch(column.name):
        return IDENTIFIER
    is_uniform = column.min() == column.max()
    if is_uniform and not column.null_count() and not keep_doubtful:
        return CONSTANT
    if is_uniform and column.null_count():
        role = CATEGORY  # a tick, or nothing
    elif column.dtype == pl.Float64:
        role = IDENTIFIER if _counts_rows(column) else NUMBER
    else:
        role = _guess_for_text(table.take(sample_rows(len(table), _SAMPLE)), column.name)
        role = CATEGORY if is_declared and role == NUMBER else role
    if role not in (NUMBER, CATEGORY, TEXT) or classes is None:
        return role
    if _spells_label(table, column):
        return LABEL_COPY
    is_doubtful = _has_one_value_each(column, classes)
    return (
        LABEL_COPY if is_doubtful and (not keep_doubtful or _codes_label(table, column)) else role
    )


def _counts_rows(column: pl.Series) -> bool:
    """Distinct whole numbers that always rise, leave hardly a gap, or are named like a serial."""
    values = column.to_numpy()
    if len(values) < 20 or not (np.isfinite(values) & (values == values.round())).all():
        return False
    is_serial = np.ptp(values) < 1.5 * len(values) or _SERIAL_NAME.fullmatch(column.name)
    return bool((is_serial and column.n_unique() == len(values)) or (np.diff(values) > 0).all())


def _guess_for_text(sample: Rows, name: str) -> str:
    cells = sample.texts(name).drop_nulls()
    distinct = cells.n_unique()

    def mostly(found: pl.Series) -> bool:
        return 2 * found.sum() > len(cells)

    is_number = cells.cast(pl.Float64, strict=False).is_not_null() | cells.str.contains(AMBIGUOUS)
    if mostly(is_number):
        # Grades such as 1, 2, 3 and "4+" are categories; one odd cell among numbers is a mistake.
        others = cells.filter(~is_number)
        is_grades = len(others) and distinct <= 12 and not others.is_unique().any()
        return CATEGORY if is_grades else NUMBER
    if mostly(cells.str.contains(_DATE)):
        return DATE
    if distinct > 12 and mostly(cells.str.contains(_WITH_UNIT)):
        return NUMBER  # and so refused, as only the user can say how the units compare
    if mostly(cells.str.contains(_IMAGE_PATH)):
        paths = sample.take(slice(0, 100)).images(name).values
        return IMAGE if any(map(os.path.isfile, map(str, paths))) else IDENTIFIER
    if cells.str.count_matches(_WORD).sum() >= 2.5 * len(cells) and distinct > min(
        len(cells) / 2, 20
    ):
        return TEXT
    return IDENTIFIER if distinct > 0.9 * len(cells) else CATEGORY


def _spells_label(table: Rows, column: pl.Series) -> bool:
    assert table.labels is not None
    if column.dtype != pl.String:
        return False
    rows = sample_rows(len(table), _SAMPLE)
    names = pl.Series(table.labels[rows].astype(str)).str.to_lowercase()
    same = (as_text(column[rows]).str.to_lowercase() == names).drop_nulls()
    return bool(same.sum() > 0.9 * len(same))


def _codes_label(table: Rows, column: pl.Series) -> bool:
    """Of a column with one value for each class: whether its name or its values give it away."""
    assert table.labels is not None
    name, label = name_key(column.name), name_key(table.choices.label or "label")
    if _LABEL_NAME.search(name) or re.search(rf"\b{re.escape(label)}\b", name):
        return True
    rows = column.is_not_null().arg_true()[:_SAMPLE]
    names = pl.Series(list(map(label_text, table.labels[rows.to_numpy()].tolist())))
    return bool((as_text(column[rows]) == names.str.strip_suffix(".0")).all())


def _has_one_value_each(column: pl.Series, classes: pl.Series) -> bool:
    # Most columns are cleared by their first rows.
    if column[: _SAMPLE // 10].n_unique() > classes.to_numpy().max() + 2:
        return False
    pairs = pl.DataFrame({"value": column, "class": classes}).drop_nulls()
    n_pairs = pairs.n_unique()
    one_each = n_pairs == pairs["value"].n_unique() == pairs["class"].n_unique()
    return one_each and 1 < n_pairs <= len(pairs) / 2
