"""The main job: two inputs in, a run folder out."""

import platform
import sys
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from outland.data.identity import Roster
from outland.data.items import Items
from outland.data.labels import UNKNOWN, label_text
from outland.encoders import table_encoder
from outland.errors import InputError, OutlandWarning
from outland.files import check_apart, file_hash
from outland.fitting import Adaptation, fit
from outland.processes import rank
from outland.report import write_report
from outland.runs.audit import audit_rows, write_audit
from outland.runs.request import Request, prepare
from outland.runs.saved import SavedRun
from outland.store.model_folder import FORMAT_VERSION, write_model
from outland.store.predictions_file import predictions_writer
from outland.store.roster_file import write_roster
from outland.store.run_folder import (
    ITEMS,
    MODEL,
    PREDICTIONS,
    REPORT,
    check_run_destination,
    is_run,
    whole_run,
    write_summary,
)
from outland.version import __version__


def adapt(request: Request, out: Path, *, overwrite: bool = False) -> dict[str, Any]:
    """Returns the run's summary."""
    started = time.perf_counter()
    check_run_destination(out, request.source, request.target, overwrite=overwrite)
    if request.corrections:
        check_apart(out / PREDICTIONS, request.corrections)
    with _kept_warnings() as messages:
        source, target, plan, roster = prepare(request, out)
        adaptation = fit(plan)
    summary = _summarise(request, adaptation, source, target, messages)
    if rank() == 0:
        same_items, summary["renumbered"] = _compare_with_replaced(out, roster)
        with whole_run(out, overwrite=overwrite) as folder:
            timings = summary["timings"]
            left_out = {*plan.labelling.corrections, *adaptation.predictions.skipped}
            audit = audit_rows(roster.keys, left_out, plan.options.seed)
            with _timed(timings, "write"):
                write_model(adaptation.predictor, folder / MODEL)
                with predictions_writer(folder / PREDICTIONS) as append:
                    append(target.names, adaptation.predictions, adaptation.groups)
                summary["predictions_sha256"] = file_hash(folder / PREDICTIONS)
                write_roster(folder / ITEMS, roster)
                write_audit(folder, roster, audit, replaced=out, same_items=same_items)
            with _timed(timings, "report"):
                write_report(
                    folder / REPORT, adaptation, source, target, summary, audit, roster.keys
                )
            timings["total"] = time.perf_counter() - started
            write_summary(folder, summary)
    return summary


def _compare_with_replaced(out: Path, roster: Roster) -> tuple[bool, float | None]:
    """Whether the run at `out` had the same items, and when a name there last changed its item."""
    if not is_run(out):
        return False, None
    replaced = SavedRun(out)
    try:
        before = replaced.roster
    except InputError:
        return False, time.time()
    same_items = np.array_equal(np.sort(before.keys), np.sort(roster.keys))
    kept = roster.rows_named(before.names)
    same_names = np.array_equal(before.keys[list(kept)], roster.keys[list(kept.values())])
    return same_items, replaced.summary.get("renumbered") if same_names else time.time()


@contextmanager
def _timed(timings: dict[str, float], name: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    timings[name] = time.perf_counter() - started


def _summarise(
    request: Request, adaptation: Adaptation, source: Items, target: Items, messages: list[str]
) -> dict[str, Any]:
    plan, predictions = adaptation.plan, adaptation.predictions
    classes = [label_text(name) for name in predictions.classes.tolist()]
    counts = Counter(predictions.numbers.tolist())
    timings = dict(adaptation.seconds)
    with _timed(timings, "groups"):
        n_groups = int(adaptation.groups.max())
    encoder = adaptation.predictor.encoder
    table = table_encoder(encoder)
    in_source = set(np.unique(plan.labelling.source).tolist())
    return {
        "format": FORMAT_VERSION,
        "source": str(request.source.resolve()),
        "target": str(request.target.resolve()),
        "columns": asdict(request.columns),
        "feature_columns": list(table.features) if table else [],
        "classes": classes,
        "named": [name for k, name in enumerate(classes) if k not in in_source],
        "background": [str(name) for name in plan.options.background],
        "method": plan.method_name,
        "settings": asdict(plan.settings),
        "encoder": getattr(encoder, "name", plan.options.encoder if plan.from_pixels else "none"),
        "precision": getattr(encoder, "precision", None),
        "threshold": plan.options.threshold,
        "seed": plan.options.seed,
        "versions": versions(),
        "timings": timings,
        "items": {"source": len(source), "target": len(target)},
        "counts": {name: counts[k] for k, name in enumerate([*classes, UNKNOWN])},
        "unknown_share": adaptation.predictor.unknown_share,
        "unknown_share_interval": adaptation.predictor.unknown_share_interval,
        "groups": n_groups,
        "group_names": adaptation.suggested_names,
        "failures": adaptation.failures,
        "corrected": [str(target.names[row]) for row in sorted(plan.labelling.corrections)],
        "skipped": {str(target.names[row]): why for row, why in predictions.skipped.items()},
        "skipped_source": {
            str(source.names[row]): why for row, why in adaptation.source.skipped.items()
        },
        "warnings": messages,
        "history": adaptation.history,
    }


def versions() -> dict[str, str]:
    """Of Outland, Python and the numerical libraries that this process has used."""
    libraries = ("numpy", "scipy", "sklearn", "torch", "timm", "onnxruntime", "openvino", "PIL")
    used = {name: str(sys.modules[name].__version__) for name in libraries if name in sys.modules}
    return {"outland": __version__, "python": platform.python_version(), **used}


@contextmanager
def _kept_warnings() -> Iterator[list[str]]:
    """Collect Outland's warnings, and still show each as it comes."""
    messages: list[str] = []
    show = warnings.showwarning

    def keep(message: Warning | str, category: type[Warning], *rest: Any, **more: Any) -> None:
        if issubclass(category, OutlandWarning):
            if str(message) in messages:
                return
            messages.append(str(message))
        show(message, category, *rest, **more)

    with warnings.catch_warnings():
        warnings.simplefilter("always", OutlandWarning)
        warnings.showwarning = keep
        yield messages
