"""Later items through a saved model, a bounded number at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from outland.data.columns import ColumnChoices, Header
from outland.data.convert import column_names
from outland.data.inputs import path_of
from outland.data.items import Items
from outland.data.labels import UNKNOWN
from outland.data.matching import as_kind
from outland.data.read import stream_items
from outland.drift import warn_of_drift
from outland.encoders import columns_for, kind_read_by, read_for, table_encoder
from outland.encoders.base import Compute, Encoder
from outland.errors import InputError, warn
from outland.files import whole_file
from outland.predictor import Predictor, check_min_confidence
from outland.progress import progress
from outland.runs.outputs import check_out
from outland.store.model_folder import load_model
from outland.store.predictions_file import PredictionRows, predictions_writer

if TYPE_CHECKING:
    import polars as pl

_MOST_NAMED = 10  # unreadable items


def predict(
    run: Path,
    source: Path,
    out: Path,
    columns: ColumnChoices,
    compute: Compute,
    threshold: float | None = None,
    *,
    encoder_name: str | None = None,
    overwrite: bool = False,
    min_confidence: float | None = None,
) -> tuple[Counter[str], int, int]:
    """Returns the number of items by label, of unreadable ones, and of those left for a person."""
    check_min_confidence(min_confidence)
    predictor = load_model(run, encoder_name).at(threshold)
    encoder = predictor.encoder
    parts, total = _stream(source, columns, encoder)
    if out.suffix.lower() not in (".csv", ".txt", ""):
        raise InputError(f"Predictions are written as .csv, so --out cannot be {out}.")
    if total is None and out.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{out} would lie among the tables of {source}; choose another --out.")
    check_out(out, [source, run], getattr(encoder, "features", ()), overwrite=overwrite)
    counts, withheld = Counter[str](), Counter[str]()
    with whole_file(out) as draft, predictions_writer(draft) as append:
        for rows in _labelled(predictor, parts, total, compute):
            append(kept := rows.withheld_below(min_confidence))
            counts.update(rows.labels)
            if kept is not rows:
                withheld.update(compress(rows.labels, kept.is_withheld))
    unreadable = counts.pop("", 0)
    if threshold is None:  # another one changes the share by design
        warn_of_drift(counts[UNKNOWN], counts.total(), predictor.rejected_share)
    return counts - withheld, unreadable, withheld.total()


def predict_frame(
    predictor: Predictor,
    given: Any,
    columns: ColumnChoices,
    compute: Compute,
    min_confidence: float | None = None,
) -> pl.DataFrame:
    import polars as pl

    check_min_confidence(min_confidence)
    usual = getattr(predictor.encoder, "id", None)
    if path := path_of(given):
        parts, total = _stream(path, columns, predictor.encoder)
    else:
        has_id = Header(list(map(str, column_names(given))), "").find(usual)
        items = read_for(
            predictor.encoder, given, "the input", replace(columns, id=columns.id or has_id)
        )
        parts, total = iter([items]), len(items)
    first = next(parts)
    labelled = list(_labelled(predictor, chain([first], parts), total, compute))
    counts = Counter(label for rows in labelled for label in rows.labels if label)
    warn_of_drift(counts[UNKNOWN], counts.total(), predictor.rejected_share)
    kept = (rows.withheld_below(min_confidence) for rows in labelled)
    return pl.concat(rows.frame(is_numbered=isinstance(first.names, range)) for rows in kept)


def _labelled(
    predictor: Predictor, parts: Iterable[Items], total: int | None, compute: Compute
) -> Iterator[PredictionRows]:
    encoder, unreadable = predictor.encoder, 0
    with progress("Predicting", total) as advance:
        for part in parts:
            suited = replace(part, data=as_kind(part.data, kind_read_by(encoder)))
            for chunk in suited.chunks(encoder.chunk_size):
                predictions = predictor.predict(chunk.data, compute)
                unreadable = name_unreadable(chunk, predictions.skipped, unreadable)
                yield PredictionRows.of(chunk.names, predictions)
                advance(len(chunk))


def name_unreadable(items: Items, skipped: Mapping[int, str], so_far: int) -> int:
    """Warn of the first few, and return the new count."""
    for row, reason in list(skipped.items())[: max(0, _MOST_NAMED - so_far)]:
        warn(f"Item {items.names[row]!r} cannot be read: {reason.removesuffix('.')}.")
    return so_far + len(skipped)


def _stream(
    source: Path, columns: ColumnChoices, encoder: Encoder
) -> tuple[Iterator[Items], int | None]:
    fitted, columns = table_encoder(encoder), columns_for(encoder, columns)
    if fitted is None:
        return stream_items(source, "never", columns)
    return stream_items(source, "never", columns, fitted.features, fitted.id)
