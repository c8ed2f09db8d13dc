"""Made-up tasks, and shapes that real ones seldom take: tiny, lopsided, mislabelled, hopeless."""

from dataclasses import replace

import numpy as np
from real_tasks import NEW, Example

from outland.arrays import Array
from outland.blocks import Block


def _between(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def clouds(rng: np.random.Generator, share: float) -> Example:
    """Classes of one or more clouds each, from overlapping to far apart."""
    width, n_known = int(_between(rng, 1.5, 500)), int(_between(rng, 2, 13))
    n_new = int(_between(rng, 1, 7))
    is_plain = rng.random() < 0.6
    apart = _between(rng, 4, 25) / np.sqrt(2 * width) * max(1, width / 10) ** 0.25
    centres = _spaced(rng, n_known + n_new, width) * apart
    if not is_plain:  # some classes are kin, and far nearer to each other than to the rest
        kin = rng.integers(len(centres) // 2 + 1, size=len(centres))
        centres += rng.uniform(0, 2) * apart * rng.normal(size=centres.shape)[kin]
    n_modes = 1 if is_plain else rng.integers(1, 4)
    modes = rng.normal(size=(len(centres), n_modes, width)) * apart * rng.uniform(0, 0.5)
    spreads = np.exp(rng.normal(size=(len(centres), width)) * (0 if is_plain else 0.4))
    spreads *= np.exp(rng.normal(size=(len(centres), 1)) * (0 if is_plain else 0.3))

    def items(classes: Array) -> Array:
        noise = rng.standard_t(1000 if is_plain else 6, (len(classes), width))
        places = centres[classes] + modes[classes, rng.integers(n_modes, size=len(classes))]
        return places + noise * spreads[classes]

    labels = np.repeat(np.arange(n_known), int(_between(rng, 5, 100)))
    sizes = _between(rng, 8, 120) * np.exp(rng.normal(size=n_known) * rng.choice([0, 0, 0.6, 1.2]))
    sizes = np.clip(sizes, 2, 300).astype(int)[
        : max(1, round(n_known * rng.choice([1, 1, 0.7, 0.4])))
    ]
    familiar = np.repeat(np.arange(len(sizes)), sizes)
    n_items = min(round(len(familiar) * share / max(1 - share, 0.1)), 700)
    classes = np.concatenate([familiar, n_known + rng.integers(n_new, size=n_items)])
    # With few features or classes, a wide shift could not be told from novelty.
    size = rng.choice([0, 0.1, 0.2, 0.2, 0.4, 0.7, 1.2]) * min(1, width / 24) ** 0.5
    size = min(size, 0.2 * len(sizes) ** 1.5)
    shifts = rng.normal(size=width) + (0 if is_plain else 0.4) * rng.normal(size=centres.shape)
    target = items(classes) + np.broadcast_to(apart * size * shifts, centres.shape)[classes]
    truth = np.where(classes < n_known, classes, NEW)
    return Example(items(labels), labels, target, truth, [Block("numbers", width)])


def grades(rng: np.random.Generator, share: float) -> Example:
    """Whole numbers or ticks, so that many rows are alike, and no shift."""
    width, n_known = int(_between(rng, 1, 12)), int(_between(rng, 2, 9))
    n_levels = max(rng.choice([2, 5, 20]), int((4 * (n_known + 3)) ** (1 / width)) + 1)
    codes = rng.permutation(np.unique(rng.integers(n_levels, size=(200, width)), axis=0))
    codes = np.eye(n_known + 3) if rng.random() < 0.2 else codes[: n_known + 3].astype(float)
    codes[n_known:] *= rng.choice([1, 1, 1, 5])
    noise = rng.choice([0, 0, 0.05, 0.2])
    labels = np.repeat(np.arange(n_known), int(_between(rng, 5, 100)))
    classes = rng.integers(n_known, size=200)
    classes[: round(200 * share)] = n_known + rng.integers(
        rng.integers(1, 4), size=round(200 * share)
    )
    source, target = (
        codes[each] + rng.poisson(noise / width, (len(each), codes.shape[1]))
        for each in (labels, classes)
    )
    truth = np.where(classes < n_known, classes, NEW)
    return Example(source, labels, target, truth, [Block("numbers", codes.shape[1])])


def _spaced(rng: np.random.Generator, count: int, width: int) -> Array:
    """Random points, no two of which nearly coincide, as they often would in few dimensions."""
    points = rng.normal(size=(1, width))
    while len(points) < count:
        tried = rng.normal(size=(1 + 8 // width, width))
        gaps = np.linalg.norm(tried[:, None] - points, axis=2).min(axis=1)
        points = np.vstack([points, tried[gaps.argmax()]])
    return points


def reshaped(example: Example, rng: np.random.Generator, share: float) -> Example:
    is_new, luck = example.truth == NEW, rng.random()
    if share > 0.6 and is_new.any():
        n_known = round(is_new.sum() * (1 - share) / share)
        kept = [np.flatnonzero(is_new), rng.permutation(np.flatnonzero(~is_new))[:n_known]]
        example = _with_target(example, np.concatenate(kept))
    elif luck < 0.15:
        count = int(_between(rng, 1, 80))
        example = _with_target(example, rng.permutation(len(is_new))[:count])
    elif luck < 0.21:  # one class, or nearly
        is_kept = (example.truth <= 0) | (rng.random(len(is_new)) < rng.choice([0, 0.1]))
        example = _with_target(example, np.flatnonzero(is_kept))
    luck = rng.random()
    if luck < 0.2:
        return _with_tiny_classes(example, rng)
    if luck < 0.28:
        is_wrong = rng.random(len(example.labels)) < rng.choice([0.1, 0.25, 1])
        labels = example.labels.copy()
        labels[is_wrong] = rng.permutation(labels[is_wrong])
        return replace(example, labels=labels)
    if luck < 0.32 and example.target.shape[1] >= 8:
        return _with_hopeless_target(example, rng)
    return example


def _with_target(example: Example, rows: Array) -> Example:
    return replace(example, target=example.target[rows], truth=example.truth[rows])


def _with_tiny_classes(example: Example, rng: np.random.Generator) -> Example:
    """A class that is rare in the source is mostly rare in the target too."""
    classes = np.arange(example.labels.max() + 1)
    is_tiny = rng.random(len(classes)) < rng.choice([0.25, 0.25, 1])
    kept = [
        np.flatnonzero(example.labels == label)[: rng.integers(1, 6) if tiny else None]
        for label, tiny in zip(classes, is_tiny, strict=True)
    ]
    rows = np.concatenate(kept)
    example = replace(example, source=example.source[rows], labels=example.labels[rows])
    is_rare = np.isin(example.truth, classes[is_tiny & (rng.random(len(classes)) < 0.8)])
    is_kept = ~is_rare | (rng.random(len(is_rare)) < 0.05) | is_tiny.all()
    return _with_target(example, np.flatnonzero(is_kept)) if is_kept.any() else example


def _with_hopeless_target(example: Example, rng: np.random.Generator) -> Example:
    centre, spread = example.source.mean(axis=0), example.source.std(axis=0)
    if rng.random() < 0.5:
        target = centre + spread * rng.normal(size=example.target.shape)
    else:
        target = centre + rng.permutation(example.target - centre, axis=1)
    return replace(example, target=target, truth=np.full(len(target), NEW))
