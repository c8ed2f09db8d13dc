"""The main job. The command, the estimator and the benchmark all come through here."""

import platform
import sys
import time
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from outland import timeline
from outland.data.inputs import path_of
from outland.data.labels import UNKNOWN, label_text
from outland.errors import kept_warnings
from outland.files import check_apart
from outland.fitting.fit import fit
from outland.fitting.ingredients import Ingredients
from outland.options import Options, listed
from outland.processes import rank
from outland.runs.corrections import read_corrections
from outland.runs.run import Run
from outland.runs.sources import as_sources, split_sources
from outland.store.model_folder import FORMAT_VERSION
from outland.store.run_folder import PREDICTIONS, check_run_destination
from outland.version import __version__


def adapt(
    source: Any,
    target: Any,
    *,
    y: Any = None,
    corrections: Any = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Run:
    """Give each item of `target` a class of `source`, or "unknown".

    Args:
        source: Labelled items, as a path or an object in memory. It may also be an earlier run, a
            model, or a list of several sources.
        target: Unlabelled items of the new domain.
        y: Labels that the source does not hold.
        corrections: Labels for some target items: a file, or a dict from items to labels.
        out: A folder to save the run in.
        overwrite: Whether to replace an earlier run there.
        **options: The options of the command `outland adapt`: method, encoder, label, text, image,
            id, ignore, obsm, by, background, reject, threshold, seed, precision, device and
            keep_items. `settings` is a dict for `--set`, and `cache=False` is `--no-cache`.
    """
    folder = path_of(out)
    if folder:
        inputs = [getattr(each, "folder", each) for each in [*as_sources(source, y)[0], target]]
        check_run_destination(folder, *filter(None, map(path_of, inputs)), overwrite=overwrite)
        check_apart(folder / PREDICTIONS, *filter(None, [path_of(corrections)]))
    run = finish(prepare(source, target, y, Options(**options), corrections, folder))
    if folder and rank() == 0:
        run.save(folder, overwrite=overwrite)
    return run


def prepare(
    source: Any,
    target: Any,
    y: Any,
    options: Options,
    corrections: Any = None,
    out: Path | None = None,
    names: tuple[str, str] = ("the source", "the target"),
) -> Run:
    """A run that has read and checked everything, and done none of the long work."""
    started, warnings = time.perf_counter(), list[str]()
    options.check()
    sources, y = as_sources(source, y)
    labelled, y, handover = split_sources(sources, y)
    earlier = handover and handover.facts
    with kept_warnings(warnings):
        given = Ingredients.read(labelled, y, handover, target, options, names)
    options, paths = given.options, [_resolved(each) for each in labelled]
    if options.by:
        timeline.split_by(given.target.data, options.by)
    run = Run(
        {
            "format": FORMAT_VERSION,
            "id": uuid4().hex,
            "name": (path := path_of(target)) and (path.name if path.is_dir() else path.stem),
            "number": earlier["number"] + 1 if earlier else 1,
            "source": _resolved(getattr(sources[0], "folder", sources[0])),
            "sources": paths if all(paths) else [],
            "carried_on": handover and ("run" if earlier else "model"),
            "target": _resolved(target),
            "columns": asdict(options.columns),
            "by": options.by,
            "background": [str(name) for name in listed(options.background)],
            "unknown_names": [
                *map(label_text, [*listed(options.background), given.labelling.unknown_label])
            ],
            "method": options.method_name,
            "threshold": options.threshold,
            "seed": options.seed,
            "items": {"source": len(given.labelling.source), "target": len(given.target)},
            "warnings": warnings,
        }
    )
    run.ingredients, run.compute, run.roles = given, options.compute, given.roles
    run.source, run.target = given.source, given.target
    run.first_classes, run.unreadable = given.labelling.classes, {}
    with kept_warnings(warnings):
        _add_earlier_answers(run)
        if sheet := path_of(corrections):
            inputs = path_of(run.facts["source"]), run.target_path
            run.answer_rows(read_corrections(sheet, *inputs, run.target.data, run.roster, out))
        elif corrections is not None:
            run.answer(corrections)
    run.facts["timings"] = {"read": time.perf_counter() - started}
    return run


def finish(run: Run) -> Run:
    with kept_warnings(run.facts["warnings"]):
        fit(run, run.ingredients)
    run.facts["versions"] = versions()
    return run


def _add_earlier_answers(run: Run) -> None:
    """An item that comes back keeps its answer."""
    handover = run.ingredients.handover
    if handover and handover.answers and len(handover.answers[0]):
        names = [*map(label_text, handover.predictor.classes.tolist()), UNKNOWN]
        earlier = dict(zip(*(each.tolist() for each in handover.answers), strict=True))
        keys = run.roster.keys
        rows = np.flatnonzero(np.isin(keys, handover.answers[0]) & (keys > 0)).tolist()
        run.answer_rows({row: names[earlier[int(keys[row])]] for row in rows})


def _resolved(given: object) -> str | None:
    return str(path.resolve()) if (path := path_of(given)) else None


def versions() -> dict[str, str]:
    """Of Outland, Python and the numerical libraries that this process has used."""
    libraries = ("numpy", "scipy", "sklearn", "torch", "timm", "onnxruntime", "openvino", "PIL")
    used = {name: str(sys.modules[name].__version__) for name in libraries if name in sys.modules}
    return {"outland": __version__, "python": platform.python_version(), **used}
