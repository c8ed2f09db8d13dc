"""The main job. The command, the estimator and the benchmark all come through here."""

import platform
import sys
import time
from collections.abc import Mapping
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from outland.data.embedded import check_same_encoder
from outland.data.inputs import path_of, read_pair
from outland.data.labels import number_labels
from outland.errors import InputError, kept_warnings
from outland.files import check_apart
from outland.fitting.fit import check_needs, fit
from outland.options import Options, listed
from outland.processes import rank
from outland.runs.corrections import read_corrections
from outland.runs.run import Run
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

    Both are paths, or anything that `OpenSetClassifier` takes. `y` gives labels that the source
    does not hold. `corrections` is a file or a dict from items to labels. With `out`, the run is
    saved there. The other keywords are the command's options: method, encoder, label, text, image,
    id, ignore, background, reject, settings, threshold, seed, precision, device and cache.
    """
    folder = path_of(out)
    if folder:
        inputs = filter(None, map(path_of, (source, target)))
        check_run_destination(folder, *inputs, overwrite=overwrite)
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
    started, paths = time.perf_counter(), [path_of(source), path_of(target)]
    options.check()
    check_same_encoder(*filter(None, paths))
    run = Run(
        {
            "format": FORMAT_VERSION,
            "source": paths[0] and str(paths[0].resolve()),
            "target": paths[1] and str(paths[1].resolve()),
            "columns": asdict(options.columns),
            "background": [str(name) for name in listed(options.background)],
            "method": options.method_name,
            "threshold": options.threshold,
            "seed": options.seed,
            "warnings": [],
        }
    )
    run.options = options
    with kept_warnings(run.facts["warnings"]):
        run.source, run.target = read_pair(
            (source, target), y, options.columns, names, pixels=options.trains_encoder
        )
        assert run.source.labels is not None
        run.labelling = number_labels(
            *(run.source.labels, len(run.source), listed(options.background)),
            *(_by_row(corrections, run, out), options.unknown_label),
        )
    check_needs(run)
    run.facts["items"] = {"source": len(run.source), "target": len(run.target)}
    run.facts["timings"] = {"read": time.perf_counter() - started}
    return run


def finish(run: Run) -> Run:
    with kept_warnings(run.facts["warnings"]):
        fit(run)
    run.facts["versions"] = versions()
    return run


def _by_row(corrections: Any, run: Run, out: Path | None) -> Mapping[int, Any]:
    if corrections is None:
        return {}
    if sheet := path_of(corrections):
        source = path_of(run.facts["source"])
        return read_corrections(sheet, source, run.target_path, run.target.data, run.roster, out)
    found = corrections(len(run.target)) if callable(corrections) else None
    if found is not None:
        return dict(found)
    rows = run.roster.rows_named(list(corrections))
    if lost := [item for k, item in enumerate(corrections) if k not in rows]:
        raise InputError(f"The target has no item {lost[0]!r}; name items as the predictions do.")
    return {rows[k]: label for k, label in enumerate(corrections.values())}


def versions() -> dict[str, str]:
    """Of Outland, Python and the numerical libraries that this process has used."""
    libraries = ("numpy", "scipy", "sklearn", "torch", "timm", "onnxruntime", "openvino", "PIL")
    used = {name: str(sys.modules[name].__version__) for name in libraries if name in sys.modules}
    return {"outland": __version__, "python": platform.python_version(), **used}
