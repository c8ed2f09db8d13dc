"""Open-set domain adaptation: a known class or "unknown" for each item of a new domain."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from outland.errors import InputError, OutlandWarning, TrainingError
from outland.privacy import silence_telemetry
from outland.timeouts import cap_hub_timeouts
from outland.version import __version__

silence_telemetry()
cap_hub_timeouts()

if TYPE_CHECKING:
    from outland.estimator import OpenSetClassifier
    from outland.methods.base import DirectMethod
    from outland.methods.trained import (
        Batch,
        ClassifierSettings,
        Draws,
        Method,
        TrainingSettings,
        reverse_gradient,
    )
    from outland.runs.adapt import adapt
    from outland.runs.run import Run
    from outland.runs.run import open_run as open  # noqa: F401
    from outland.testing import check_method

# Imported on first use, so that neither scikit-learn nor torch slows the command's start.
_HOMES = {
    "Batch": "outland.methods.trained",
    "ClassifierSettings": "outland.methods.trained",
    "DirectMethod": "outland.methods.base",
    "Draws": "outland.methods.trained",
    "Method": "outland.methods.trained",
    "OpenSetClassifier": "outland.estimator",
    "Run": "outland.runs.run",
    "adapt": "outland.runs.adapt",
    "TrainingSettings": "outland.methods.trained",
    "check_method": "outland.testing",
    "reverse_gradient": "outland.methods.trained",
}

__all__ = [
    "Batch",
    "ClassifierSettings",
    "DirectMethod",
    "Draws",
    "InputError",
    "Method",
    "OpenSetClassifier",
    "OutlandWarning",
    "Run",
    "TrainingError",
    "TrainingSettings",
    "__version__",
    "adapt",
    "check_method",
    "reverse_gradient",
]


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return import_module("outland.metrics")
    if name == "open":  # not in `__all__`, where it would hide Python's own
        return import_module("outland.runs.run").open_run
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'outland' has no attribute {name!r}")
