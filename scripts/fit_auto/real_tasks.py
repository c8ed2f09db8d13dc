"""Tasks from real data: the field suite's families and digits, in more shapes than the suite's."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from outland.arrays import Array
from outland.blocks import Block
from outland.data.matching import matched
from outland.encoders import choose_encoder
from outland.encoders.base import Compute
from outland.experiments.field import draw_task
from outland.experiments.protocol import load_protocol
from outland.experiments.splits import read_domain
from outland.geometry import principal_axes
from outland.model import transform
from outland.scaling import fit_scaling

NEW = -1


@dataclass(frozen=True)
class Example:
    """Vectors, and classes as numbers. The truth is what the network is fitted to."""

    source: Array
    labels: Array
    target: Array
    truth: Array
    blocks: list[Block]


@dataclass(frozen=True)
class Family:
    pairs: list[Example]  # whole domains, with class names

    @classmethod
    def read(cls, name: str, data: Path) -> Family:
        if name == "digits":
            return cls(_digits(data / "digits"))
        protocol = load_protocol("field")
        family = protocol.families[name]
        domains = {path: read_domain(protocol, path, data) for path in family.domains}
        pairs = []
        for task in family.tasks:
            ours, theirs = (domains[path] for path in task.split(":"))
            source, target = matched(ours.data, theirs.data, pixels=False)
            assert target is not None and ours.labels is not None and theirs.labels is not None
            numbers = np.unique(ours.labels, return_inverse=True)[1]
            # The default encoder for pictures leaves too few mistakes to learn from.
            choice = "fast" if name == "pacs" else "auto", "auto", Compute()
            encoder = choose_encoder(source, target, *choice, labels=numbers)
            first, second = (encoder.encode(part, Compute()) for part in (source, target))
            labels, truth = ours.labels[first.rows], theirs.labels[second.rows]
            pairs.append(Example(first.values, labels, second.values, truth, encoder.blocks()))
        return cls(pairs)

    def draw(self, rng: np.random.Generator, share: float, *, varied: bool) -> Example:
        pair = self.pairs[rng.integers(len(self.pairs))]
        for alter, chance in (_without_shift, 0.25), (_with_other_classes, 0.25):
            pair = alter(pair, rng) if varied and rng.random() < chance else pair
        draw = draw_task(rng, pair.labels, pair.truth, min(share, 0.6), ["oos"])
        number_of = {name: number for number, name in enumerate(draw.known)}
        labels, truth = (
            np.array([number_of.get(name, NEW) for name in names])
            for names in (pair.labels[draw.source_rows], pair.truth[draw.target_rows])
        )
        source, target = pair.source[draw.source_rows], pair.target[draw.target_rows]
        example = Example(source, labels, target, truth, pair.blocks)
        for change, chance in _CHANGES if varied else ():
            example = change(example, rng) if rng.random() < chance else example
        return example


def _digits(folder: Path) -> list[Example]:
    usps, mnist = (np.load(folder / f"{name}.npz") for name in ("usps_train", "mnist_test"))
    small = [Image.fromarray(picture[4:24, 4:24]).resize((16, 16)) for picture in mnist["x"]]
    domains = [
        (np.reshape(pictures, (-1, 256)).astype(np.float32), labels.astype(str))
        for pictures, labels in ((usps["x"], usps["y"]), (np.stack(small), mnist["y"]))
    ]
    blocks = [Block("numbers", 256)]
    return [Example(*domains[0], *domains[1], blocks), Example(*domains[1], *domains[0], blocks)]


def _without_shift(pair: Example, rng: np.random.Generator) -> Example:
    is_source = rng.random(len(pair.truth)) < 0.5
    halves = [(pair.target[rows], pair.truth[rows]) for rows in (is_source, ~is_source)]
    return Example(*halves[0], *halves[1], pair.blocks)


def _with_other_classes(pair: Example, rng: np.random.Generator) -> Example:
    """Fewer of them and, where there are enough, some joined: a class may have several parts."""
    names = rng.permutation(np.intersect1d(pair.labels, pair.truth))
    if len(names) < 12:
        return pair
    names = names[: rng.integers(10, 25)]
    count = rng.choice([len(names), len(names) // 2 + 2])
    joined = {name: names[k if k < count else rng.integers(count)] for k, name in enumerate(names)}
    halves = []
    for vectors, labels in (pair.source, pair.labels), (pair.target, pair.truth):
        kept = np.isin(labels, names)
        halves += [vectors[kept], np.array([joined[name] for name in labels[kept]])]
    return Example(*halves, pair.blocks)


def _with_moved_classes(example: Example, rng: np.random.Generator) -> Example:
    """The target drifts where the data varies: as a whole, and class by class."""
    target = np.nan_to_num(example.target, nan=0.0).astype(np.float32)
    centred, n_classes = target - target.mean(axis=0), example.labels.max() + 2

    def directions(count: int) -> Array:
        return rng.normal(size=(count, len(target))) @ centred / np.sqrt(len(target))

    moves = rng.uniform(0, 0.6) * directions(1) + rng.uniform(0, 0.5) * directions(n_classes)
    return replace(example, target=target + moves[example.truth])


def _with_fewer_features(example: Example, rng: np.random.Generator) -> Example:
    """Like a table: a few of the columns or, of an embedding, its main directions."""
    both = np.nan_to_num(np.vstack([example.source, example.target], dtype=np.float32))
    width = int(np.exp(rng.uniform(np.log(4), np.log(48))))
    if both.shape[1] < 256:
        both = both[:, rng.permutation(np.flatnonzero(np.ptp(example.source, axis=0) > 0))[:width]]
    else:
        both -= both.mean(axis=0)
        both = both @ principal_axes(both, width, both[0] * 0)[1]
    source, target = np.split(both, [len(example.source)])
    return replace(example, source=source, target=target, blocks=[Block("numbers", both.shape[1])])


def _through_other_features(example: Example, rng: np.random.Generator) -> Example:
    """As if measured in another way: by random rectified units, or as noisy counts of those."""
    source, target = (np.asarray(part, np.float32) for part in (example.source, example.target))
    with warnings.catch_warnings(action="ignore"):
        scaling = fit_scaling(source, example.labels, target, example.blocks)
    both = transform(scaling, np.vstack([source, target]))
    width = int(np.exp(rng.uniform(np.log(40), np.log(700))))
    both = both @ rng.normal(size=(both.shape[1], width))
    both = np.clip(both / (both.std() or 1) - rng.uniform(-1, 1), 0, 6)
    if rng.random() < 0.75:
        # So much noise that it makes up most of any distance, as in gene counts or bags of words.
        both = np.log1p(rng.poisson(both * np.exp(rng.uniform(0, 3)) * 30 / width))
    source, target = np.split(both, [len(source)])
    return replace(example, source=source, target=target, blocks=[Block("numbers", width)])


_CHANGES = (_with_fewer_features, 0.3), (_with_moved_classes, 0.2), (_through_other_features, 0.35)
