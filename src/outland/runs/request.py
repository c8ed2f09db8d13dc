"""What a user asks `adapt` for, and the reading and checking that come before any long work."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from outland.data.columns import ColumnChoices
from outland.data.embedded import check_same_encoder
from outland.data.identity import Roster, item_keys
from outland.data.items import Items
from outland.data.matching import as_table, matched
from outland.data.read import read_items
from outland.encoders import trains_encoder
from outland.fitting import Options, Plan, make_plan
from outland.runs.corrections import read_corrections


@dataclass(frozen=True)
class Request:
    source: Path
    target: Path
    options: Options = field(default_factory=Options)
    columns: ColumnChoices = field(default_factory=ColumnChoices)
    corrections: Path | None = None


def prepare(
    request: Request, out: Path | None = None, *, is_dry: bool = False
) -> tuple[Items, Items, Plan, Roster]:
    """Read and check everything, without any long work. The roster is the target's.

    Keys take a read of every image, so a dry run has them only to check corrections.
    """
    check_same_encoder(request.source, request.target)
    options = request.options
    source, target = _read_both(request)
    assert source.labels is not None
    pixels = trains_encoder(options.encoder, options.settings)
    source_data, target_data = matched(source.data, target.data, pixels=pixels)
    assert target_data is not None
    options = replace(options, columns=request.columns)
    table = as_table(source_data)
    roles = () if table is None else tuple(table.roles.of.items())
    roster = Roster(target.names, np.zeros(len(target), np.uint64))
    if request.corrections or not is_dry:
        roster = Roster(target.names, item_keys(target_data, roles))
    corrections = {}
    if sheet := request.corrections:
        corrections = read_corrections(
            sheet, request.source, request.target, target_data, roster, out
        )
    plan = make_plan(source_data, source.labels, target_data, options, corrections)
    return replace(source, data=source_data), replace(target, data=target_data), plan, roster


def _read_both(request: Request) -> tuple[Items, Items]:
    columns = request.columns
    # Only the target's items are named, so the source may lack the id column or repeat ids.
    aside = (*columns.ignore, columns.id) if columns.id else columns.ignore
    source = read_items(request.source, "required", replace(columns, id=None, ignore=aside))
    table = as_table(source.data)
    if table is None:
        return source, read_items(request.target, "never", columns)

    table = replace(table, choices=replace(columns, label=table.choices.label))
    roles = table.roles
    target_columns = replace(columns, text=roles.texts, image=roles.images)
    target = read_items(request.target, "never", target_columns, roles.features)
    target_table = as_table(target.data)
    for name in columns.ignore:  # a misspelt name would leave its column among the features
        if target_table is None or not target_table.header.find(name):
            table.header.require(name)
    if target_table is not None:
        target_table.check(roles.features, roles.numbers)
    table.check(roles.features, roles.numbers)
    return replace(source, data=table), target
