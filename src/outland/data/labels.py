"""From the user's labels to class numbers."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from outland.arrays import Array
from outland.data.columns import name_key, some
from outland.data.limits import check_limit
from outland.errors import InputError, warn

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Labelling:
    classes: Array  # sorted
    unknown_label: Any
    source: Array  # a class number per source item; len(classes) for background


def number_labels(
    labels: Array,
    n_items: int,
    background: Collection[Any] = (),
    unknown_label: Any = None,
    also_unknown: Collection[Any] = (),
) -> Labelling:
    labels = checked_labels(labels, n_items)
    found, inverse = _distinct(labels)
    counts = np.bincount(inverse)
    check_limit("classes", len(found), "The source")
    names = [label_text(name) for name in found.tolist()]
    as_in_source = respelling(names)
    background = {as_in_source(label_text(name)) for name in background}
    if missing := sorted(background - set(names)):
        raise InputError(
            f"The background class {missing[0]!r} is not in the source, "
            f"whose classes are {some(names)}."
        )
    aside = {
        label_text(name) for name in (*background, unknown_label, *also_unknown) if name is not None
    }
    is_known = np.array([name not in aside and name.casefold() != UNKNOWN for name in names])
    known = found[is_known]
    if len(known) < 2:
        count = f"only one class, {str(known[0])!r}" if len(known) else "no known class"
        raise InputError(f"The source has {count}; give labelled items of at least two classes.")
    if lone := [names[k] for k in np.flatnonzero(is_known & (counts == 1))]:
        warn(f"Classes with only one labelled item will be hard to recognise: {some(lone)}.")

    if twins := next((alike for alike in _by_look(names).values() if len(alike) > 1), None):
        warn(f"These labels look alike, but are separate classes: {some(twins)}.")

    numbers = np.where(is_known, np.cumsum(is_known) - 1, len(known))
    chosen = default_unknown_label(known) if unknown_label is None else unknown_label
    return Labelling(known, chosen, numbers[inverse])


def joined_labels(parts: Sequence[Any]) -> Array:
    """Of several sources. A later one's `Cat` or `7` is an earlier one's `cat` or `007`."""
    parts = [checked_labels(part, len(part)) for part in parts]
    if len(parts) == 1 or all(part.dtype.kind != "U" for part in parts):
        return np.concatenate(parts)
    joined: list[str] = []
    for part in parts:
        joined += map(cache(respelling(set(joined))), map(label_text, part.tolist()))
    return np.array(joined)


def _distinct(labels: Array) -> tuple[Array, Array]:
    """Sorted, and the place of each label. Of 0, 0.0 and 0.00, the shortest names the class."""
    found, inverse = np.unique(labels, return_inverse=True)
    if found.dtype.kind != "U":
        return found, inverse
    whole = [re.sub(r"^(-?\d+)\.0+$", r"\1", name) for name in found.tolist()]
    shortest = dict(zip(whole[::-1], found[::-1], strict=True))
    found, merged = np.unique([shortest[name] for name in whole], return_inverse=True)
    return found, merged[inverse]


def label_text(label: object) -> str:
    """How a label is written and compared. A whole number is the same in any numeric type."""
    if isinstance(label, bytes):
        return label.decode()
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))
    return str(label)


def respelling(classes: Iterable[str]) -> Callable[[str], str]:
    """From a typed label to the class it means: 7 to 007, Cat to cat. Other labels stay."""
    by_look = _by_look(classes)

    def respell(label: str) -> str:
        alike = by_look.get(_loosely(label), [])
        return alike[0] if len(alike) == 1 else label

    return respell


def _by_look(names: Iterable[str]) -> dict[str, list[str]]:
    by_look = defaultdict(list)
    for name in names:
        by_look[_loosely(name)].append(name)
    return by_look


def _loosely(name: str) -> str:
    """Without letter case, a final full stop, leading zeros or a fraction of zero."""
    return re.sub(r"^(-?)0*(\d+)(\.0+)?$", r"\1\2", name_key(name).removesuffix("."))


def checked_labels(labels: Array, n_items: int) -> Array:
    """One label per item, all texts or all whole numbers."""
    if labels.shape not in ((n_items,), (n_items, 1)):
        raise InputError(
            f"The source has {n_items:,} items but labels of shape {labels.shape}; "
            "give one label per item."
        )
    labels = np.asarray(labels).ravel()
    if labels.dtype.kind == "c":
        raise InputError(
            "The labels are complex numbers (Complex data not supported); give classes."
        )
    if labels.dtype.kind in "Of":
        for row, label in enumerate(labels.tolist()):
            if is_missing(label):
                raise InputError(f"Source item {row} has no label; label it or remove it.")
        labels = np.array(labels.tolist()) if labels.dtype.kind == "O" else labels
    if labels.dtype.kind == "S":
        labels = np.char.decode(labels, "utf-8", "replace")
    if labels.dtype.kind not in "biufU":
        labels = labels.astype(str)
    if labels.dtype.kind == "U" and (labels == "").any():
        row = int(np.argmax(labels == ""))
        raise InputError(f"Source item {row} has no label; label it or remove it.")
    if labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == labels.round())).all():
        raise InputError("The labels are continuous numbers (Unknown label type); give classes.")
    return labels


def is_missing(label: object) -> bool:
    return label is None or str(label) in ("", "<NA>") or label != label


def default_unknown_label(classes: Array) -> Any:
    if classes.dtype.kind == "U":
        return UNKNOWN
    return int(classes.min()) - 1 if -1 in classes.tolist() else -1


def typed_classes(names: Sequence[str], like: Array) -> Array:
    """Sorted. Numbers stay numbers, unless one of the classes has been given a name."""
    typed: dict[str, Any] = {label_text(label): label for label in like.tolist()}
    new = set(names) - set(typed)
    if like.dtype.kind in "iuf" and all(re.fullmatch(r"0|-?[1-9]\d{0,17}", name) for name in new):
        typed |= {name: int(name) for name in new}
    elif new:
        return np.unique(list(names))
    return np.unique([typed[name] for name in names])
