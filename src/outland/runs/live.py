"""`predict` as a service: one JSON line out for each line in, as soon as that has been read."""

import json
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BufferedIOBase
from itertools import groupby
from typing import Any

import numpy as np

from outland.data.items import Images, Texts
from outland.data.labels import UNKNOWN
from outland.drift import warn_of_drift
from outland.encoders import kind_read_by, table_encoder
from outland.encoders.base import Compute
from outland.errors import InputError
from outland.predictor import Predictor, check_min_confidence
from outland.progress import show_progress
from outland.runs.live_lines import LONGEST_LINE, Line, LineReader
from outland.store.predictions_file import PredictionRows

_READ = 1 << 16  # bytes at a time
_MOST_PICTURES = 8  # in a batch, so that the first of them need not wait long
_DRIFT_WINDOW = 200  # answers
_MOST_WARNINGS = 20

Answer = dict[str, Any]


def serve(
    predictor: Predictor,
    lines: BufferedIOBase,
    out: BufferedIOBase,
    compute: Compute,
    id: str | None = None,
    *,
    watch_drift: bool = True,
    min_confidence: float | None = None,
) -> None:
    check_min_confidence(min_confidence)
    _warm_up(predictor, compute)
    show_progress(False)
    reader = LineReader(predictor.encoder, id)
    usual = predictor.rejected_share if watch_drift else None
    shown: set[str] = set()
    window: list[str] = []
    for waiting in _waiting_lines(lines):
        for batch in _batches(list(filter(None, map(reader.read, waiting))), reader.has_pictures):
            with _new_warnings_only(shown):
                answers = _answers(batch, reader, predictor, compute)
            kept = (_withheld_below(min_confidence or 0, answer) for answer in answers)
            out.write("".join(json.dumps(answer) + "\n" for answer in kept).encode())
            out.flush()
            for label in (answer["label"] for answer in answers if "label" in answer):
                window.append(label)
                if len(window) == _DRIFT_WINDOW:
                    warn_of_drift(window.count(UNKNOWN), len(window), usual)
                    window.clear()
    warn_of_drift(window.count(UNKNOWN), len(window), usual)


def _warm_up(predictor: Predictor, compute: Compute) -> None:
    """Load any network now, so that the first line does not wait and missing weights show."""
    table = table_encoder(predictor.encoder)
    samples = {Texts.kind: Texts(["warm"]), Images.kind: Images(np.zeros((1, 8, 8, 3), np.uint8))}
    for part in (table.text_encoder, table.image_encoder) if table else [predictor.encoder]:
        if part and kind_read_by(part) in samples:
            part.encode(samples[kind_read_by(part)], compute)  # type: ignore[arg-type]


def _waiting_lines(stream: BufferedIOBase) -> Iterator[list[bytes]]:
    """All whole lines that have arrived, without waiting for more. Over-long ones are cut."""
    begun = bytearray()
    while arrived := stream.read1(_READ):
        first, *others = arrived.split(b"\n")
        if len(begun) <= LONGEST_LINE:
            begun += first
        if others:
            yield [bytes(begun), *others[:-1]]
            begun = bytearray(others[-1])
    yield [bytes(begun)]


def _batches(lines: list[Line], has_pictures: bool) -> Iterator[list[Line]]:
    size = _MOST_PICTURES if has_pictures else len(lines)
    for _, alike in groupby(lines, key=lambda line: line.form):
        run = list(alike)
        yield from (run[start : start + size] for start in range(0, len(run), size))


def _answers(
    lines: Sequence[Line], reader: LineReader, predictor: Predictor, compute: Compute
) -> list[Answer]:
    if lines[0].error:
        return [_error(line, line.error) for line in lines]
    try:
        predictions = predictor.predict(reader.data(lines), compute)
    except InputError as error:
        if len(lines) == 1:
            return [_error(lines[0], str(error))]
        halves = lines[: len(lines) // 2], lines[len(lines) // 2 :]
        return [each for half in halves for each in _answers(half, reader, predictor, compute)]
    rows, skipped = PredictionRows.of(range(len(lines)), predictions), predictions.skipped
    scores = zip(rows.confidence.tolist(), rows.unknown_score.tolist(), strict=True)
    answers = []
    for k, (line, (confidence, score)) in enumerate(zip(lines, scores, strict=True)):
        if k in skipped or not np.isfinite(confidence + score):
            reason = skipped.get(k, "its numbers are too large").removesuffix(".")
            answers.append(_error(line, f"The item cannot be read: {reason}."))
        else:
            answer = {"item": line.item, "label": rows.labels[k], "confidence": confidence}
            answers.append(answer | {"unknown_score": score, "closest": rows.closest[k]})
    return answers


def _withheld_below(min_confidence: float, answer: Answer) -> Answer:
    return answer | {"label": None} if answer.get("confidence", 1) < min_confidence else answer


def _error(line: Line, message: str) -> Answer:
    return {"item": line.item, "line": line.number, "error": message}


@contextmanager
def _new_warnings_only(shown: set[str]) -> Iterator[None]:
    """And only so many, as a stream that never ends could word them in ever new ways."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield
    for each in caught:
        if str(each.message) not in shown and len(shown) < _MOST_WARNINGS:
            shown.add(str(each.message))
            warnings.warn(each.message, stacklevel=1)
