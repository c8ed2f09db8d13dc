"""What a user can ask of a fit. The names are those of the command's options."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from outland.anonymity import FEWEST
from outland.data.columns import ColumnChoices
from outland.encoders import DIGIT_NETWORKS
from outland.encoders.base import Compute
from outland.encoders.devices import check_device
from outland.errors import InputError
from outland.methods import find_method
from outland.methods.base import Described
from outland.predictor import DEFAULT_THRESHOLD, check_threshold
from outland.settings import make_settings

Several = Collection[Any] | None  # or just one


@dataclass(frozen=True)
class Options:
    method: str | type[Described] = "auto"
    encoder: str = "auto"
    label: str | None = None
    text: Several = None
    image: Several = None
    id: str | None = None
    ignore: Several = None
    by: str | None = None
    background: Several = None
    reject: str | None = None
    settings: Mapping[str, object] | None = None
    threshold: float = DEFAULT_THRESHOLD
    unknown_label: Any = None
    seed: int = 0
    precision: str = "auto"
    device: str = "auto"
    cache: bool = True
    keep_items: bool = False
    obsm: str | None = None

    def check(self) -> None:
        check_threshold(self.threshold)
        check_device(self.device)
        if not 0 <= self.seed < 2**32:
            raise InputError(f"The seed must lie between 0 and {2**32 - 1}, not {self.seed}.")

    @property
    def compute(self) -> Compute:
        return Compute(self.device, self.cache)

    @property
    def columns(self) -> ColumnChoices:
        aside = [*listed(self.ignore), *listed(self.by)]
        named = self.text, self.image, aside
        text, image, ignore = (tuple(map(str, listed(each))) for each in named)
        return ColumnChoices(self.label, self.id, text, image, ignore, self.obsm)

    @property
    def fewest(self) -> int:
        """Items behind any point that the model stores."""
        return 1 if self.keep_items else FEWEST

    @property
    def method_name(self) -> str:
        chosen = self.method
        return chosen if isinstance(chosen, str) else f"{chosen.__module__}:{chosen.__qualname__}"

    @cached_property
    def method_settings(self) -> Any:
        method = find_method(self.method)
        defaults = {
            **(method.digit_settings if self.encoder in DIGIT_NETWORKS else {}),
            **(method.lenet_settings if self.encoder == "lenet" else {}),
        }
        rule = {"reject": self.reject} if self.reject else {}
        return make_settings(method.Settings, {**defaults, **(self.settings or {}), **rule})

    @property
    def trains_encoder(self) -> bool:
        return self.encoder in DIGIT_NETWORKS or getattr(self.method_settings, "finetune", False)

    def parameters(self) -> dict[str, Any]:
        """As the estimator names them, and as JSON holds them."""
        named = {
            "encoder": self.encoder,
            "reject": self.reject,
            "background": listed(self.background) or None,
            "settings": dict(self.settings or {}) or None,
            "unknown_label": self.unknown_label,
            "text_columns": listed(self.text) or None,
            "image_columns": listed(self.image) or None,
            "ignore_columns": listed(self.ignore) or None,
            "obsm": self.obsm,
            "precision": self.precision,
            "cache": self.cache,
            "keep_items": self.keep_items,
            "random_state": self.seed,
        }
        plain: dict[str, Any] = json.loads(json.dumps(named, default=_plain))
        return plain


def listed(values: Any) -> list[Any]:
    if values is None:
        return []
    return [values] if np.isscalar(values) else list(values)


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else str(value)
