"""Settings are frozen dataclasses. This fills them from what a user typed or passed.

Pydantic would do the same, but adds 0.14 s to a command, and its messages need rewording.
"""

import math
from collections.abc import Mapping
from dataclasses import field, fields
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from outland.errors import InputError

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def setting[T](default: T, help: str, *, least: float = 0, below: float = math.inf) -> T:
    """A field with the text that `outland methods` shows, and the range of a number."""
    return field(default=default, metadata={"help": help, "least": least, "below": below})


def make_settings(kind: type[Any], given: Mapping[str, object]) -> Any:
    types = get_type_hints(kind)
    known = {each.name: each for each in fields(kind)}
    values = {}
    for key, raw in given.items():
        name = key.strip().lower().replace("-", "_")
        if name not in known:
            raise InputError(
                f"This method has no setting {key!r}; its settings are "
                f"{', '.join(known) or 'none'}."
            )
        value = _convert(name, types[name], raw)
        least = known[name].metadata.get("least", -math.inf)
        below = known[name].metadata.get("below", math.inf)
        if isinstance(value, int | float) and not least <= value < below:
            upper = f" and below {below:g}" if below < math.inf else ""
            raise InputError(f"The setting {name} must be at least {least:g}{upper}, not {raw}.")
        values[name] = value
    return kind(**values)


def _convert(name: str, kind: Any, raw: object) -> object:
    text = str(raw).strip()
    if get_origin(kind) in (Union, UnionType):
        if text.lower() == "none":
            return None
        kind = next(option for option in get_args(kind) if option is not NoneType)
    if get_origin(kind) is Literal:
        if text.lower() in get_args(kind):
            return text.lower()
        expected = "one of " + ", ".join(get_args(kind))
    elif kind is bool:
        if text.lower() in _BOOLEANS:
            return _BOOLEANS[text.lower()]
        expected = "true or false"
    elif kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            expected = "a whole number" if kind is int else "a number"
    else:
        return raw
    raise InputError(f"The setting {name} must be {expected}, not {text!r}.")
