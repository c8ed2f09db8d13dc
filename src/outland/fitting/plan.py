"""Every choice and every check that comes before the long work."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from outland.arrays import Array
from outland.data.columns import ColumnChoices
from outland.data.items import Data, Images
from outland.data.labels import Labelling, number_labels
from outland.encoders import DIGIT_NETWORKS
from outland.encoders.base import Compute
from outland.encoders.devices import check_device
from outland.errors import InputError
from outland.methods import find_method
from outland.methods.base import Described, DirectMethod
from outland.predictor import DEFAULT_THRESHOLD, check_threshold
from outland.settings import make_settings


@dataclass(frozen=True)
class Options:
    method: str | type[Described] = "auto"
    encoder: str = "auto"
    precision: str = "auto"
    settings: Mapping[str, object] = field(default_factory=dict)
    background: Collection[Any] = ()
    unknown_label: Any = None
    threshold: float = DEFAULT_THRESHOLD
    seed: int = 0
    compute: Compute = field(default_factory=Compute)
    columns: ColumnChoices = field(default_factory=ColumnChoices)

    def parameters(self) -> dict[str, Any]:
        """As the estimator names them, and as JSON holds them."""

        def listed(values: Collection[Any]) -> list[Any] | None:
            return list(values) or None

        settings = dict(self.settings)
        named = {
            "encoder": self.encoder,
            "reject": settings.pop("reject", None),
            "background": listed(self.background),
            "settings": settings or None,
            "unknown_label": self.unknown_label,
            "text_columns": listed(self.columns.text),
            "image_columns": listed(self.columns.image),
            "ignore_columns": listed(self.columns.ignore),
            "precision": self.precision,
            "cache": self.compute.cache,
            "random_state": self.seed,
        }
        plain: dict[str, Any] = json.loads(json.dumps(named, default=_plain))
        return plain


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else str(value)


@dataclass(frozen=True)
class Plan:
    source: Data
    target: Data | None
    labelling: Labelling
    method: type[Described]
    settings: Any
    from_pixels: bool  # whether the encoder is trained too
    options: Options

    @property
    def method_name(self) -> str:
        chosen = self.options.method
        return chosen if isinstance(chosen, str) else f"{chosen.__module__}:{chosen.__qualname__}"


def make_plan(
    source: Data,
    labels: Array,
    target: Data | None,
    options: Options,
    corrections: Mapping[int, Any] | None = None,
) -> Plan:
    """`corrections` maps target rows to labels, which may be new classes or the unknown label."""
    check_threshold(options.threshold)
    check_device(options.compute.device)
    if not 0 <= options.seed < 2**32:
        raise InputError(f"The seed must lie between 0 and {2**32 - 1}, not {options.seed}.")
    if target is not None and target.kind != source.kind:
        raise InputError(
            f"The source holds {source.kind} but the target holds {target.kind}; "
            "give both in the same form."
        )
    labelling = number_labels(
        labels, len(source), options.background, corrections, options.unknown_label
    )
    method = find_method(options.method)
    on_digits = options.encoder in DIGIT_NETWORKS
    defaults = method.digit_settings if on_digits else {}
    if options.encoder == "lenet":
        defaults = {**method.lenet_settings, **defaults}
    settings = make_settings(method.Settings, {**defaults, **options.settings})
    from_pixels = on_digits or getattr(settings, "finetune", False)
    plan = Plan(source, target, labelling, method, settings, from_pixels, options)
    _check_needs(plan)
    return plan


def _check_needs(plan: Plan) -> None:
    if plan.from_pixels and issubclass(plan.method, DirectMethod):
        raise InputError(
            f"{plan.method_name} works on frozen vectors and cannot train {plan.options.encoder}; "
            "choose a trained method, such as --method sca-scm, or another encoder."
        )
    if plan.from_pixels and not isinstance(plan.source, Images):
        raise InputError(
            f"Training an encoder needs images, but the source holds {plan.source.kind}."
        )
    rule = getattr(plan.settings, "reject", None)
    needs_background = plan.method.needs_background or rule in ("binary", "extra-class")
    if needs_background and not (plan.labelling.source == len(plan.labelling.classes)).any():
        who = plan.method_name if plan.method.needs_background else f"--reject {rule}"
        raise InputError(
            f"{who} needs background classes, source classes that only serve as examples of "
            '"something else"; name them with --background CLASS, or use --method auto.'
        )
