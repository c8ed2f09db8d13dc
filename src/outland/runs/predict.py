"""Later items through a saved model, a bounded number at a time."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from outland.data.columns import ColumnChoices
from outland.data.items import Items
from outland.data.labels import UNKNOWN, label_text
from outland.data.matching import as_kind
from outland.data.read import stream_items
from outland.encoders import kind_read_by, table_encoder
from outland.encoders.base import Compute, Encoder
from outland.errors import InputError, warn
from outland.files import whole_file
from outland.predictor import check_threshold
from outland.progress import progress
from outland.runs.outputs import check_out
from outland.store.model_folder import load_model
from outland.store.predictions_file import predictions_writer

_MOST_NAMED = 10  # unreadable items


@dataclass(frozen=True)
class Predicted:
    counts: Counter[str]  # by label
    unreadable: int
    fitted_share: float | None  # rejected, of the target of the fit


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
) -> Predicted:
    predictor = load_model(run, encoder_name)
    if threshold is not None:
        predictor = replace(predictor, threshold=check_threshold(threshold))
    encoder = predictor.encoder
    parts, total = _stream(source, columns, encoder)
    if out.suffix.lower() not in (".csv", ".txt", ""):
        raise InputError(f"Predictions are written as .csv, so --out cannot be {out}.")
    if total is None and out.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{out} would lie among the tables of {source}; choose another --out.")
    check_out(out, [source, run], getattr(encoder, "features", ()), overwrite=overwrite)
    names = [*map(label_text, predictor.classes.tolist()), UNKNOWN]
    counts: Counter[str] = Counter()
    unreadable = 0
    with (
        whole_file(out) as draft,
        predictions_writer(draft) as append,
        progress("Predicting", total) as advance,
    ):
        for part in parts:
            suited = replace(part, data=as_kind(part.data, kind_read_by(encoder)))
            for chunk in suited.chunks(encoder.chunk_size):
                predictions = predictor.predict(chunk.data, compute)
                append(chunk.names, predictions)
                numbers = predictions.numbers
                counts.update(names[number] for number in numbers[numbers >= 0].tolist())
                unreadable = name_unreadable(chunk, predictions.skipped, unreadable)
                advance(len(chunk))
    return Predicted(counts, unreadable, predictor.rejected_share)


def name_unreadable(items: Items, skipped: Mapping[int, str], so_far: int) -> int:
    """Warn of the first few, and return the new count."""
    for row, reason in list(skipped.items())[: max(0, _MOST_NAMED - so_far)]:
        warn(f"Item {items.names[row]!r} cannot be read: {reason.removesuffix('.')}.")
    return so_far + len(skipped)


def _stream(
    source: Path, columns: ColumnChoices, encoder: Encoder
) -> tuple[Iterator[Items], int | None]:
    fitted = table_encoder(encoder)
    if fitted is None:
        return stream_items(source, "never", columns)
    columns = replace(columns, text=fitted.texts, image=fitted.images)
    return stream_items(source, "never", columns, fitted.features, fitted.id)
