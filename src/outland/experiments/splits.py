"""From a protocol's labelled domains to one problem: a source, and a shuffled target."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from outland.arrays import Array, balanced_rows
from outland.data.items import Data, Items
from outland.data.labels import label_text
from outland.data.read import ColumnChoices, read_items
from outland.errors import InputError
from outland.experiments.digit_files import read_digit_file
from outland.experiments.field import SHARES, Draw, draw_task, task_generator
from outland.experiments.protocol import Protocol
from outland.settings import setting


@dataclass(frozen=True)
class Sampling:
    """What `--set` and `--sweep` can change about the data, beside a method's settings."""

    source_share: float = setting(1.0, "of each source class", least=1e-6, below=1.000001)
    source_per_class: int | None = setting(None, "at most this many labelled items", least=1)
    unknown_share: float | None = setting(None, "of the target, by leaving items out", below=1)


@dataclass(frozen=True)
class Split:
    name: str
    task: str
    known: list[str]
    background: list[str]
    unknown: list[str]
    absent: list[str]
    unknown_share: float | None = None
    draw: Draw | None = None  # the very rows, which no seed changes


@dataclass(frozen=True)
class Problem:
    source: Data
    labels: Array
    target: Data
    truth: Array  # for scoring only


def read_domain(protocol: Protocol, name: str, data: Path) -> Items:
    patterns = protocol.domains[name]
    found = [
        path
        for pattern in patterns
        for path in ([data / pattern] if "*" not in pattern else sorted(data.glob(pattern)))
        if path.exists()
    ]
    if not found:
        raise InputError(f"{data} has no data for {name}; it needs one of {', '.join(patterns)}.")
    text, image, ignore = map(tuple, (protocol.text, protocol.image, protocol.ignore))
    columns = ColumnChoices(label=protocol.label_of(name), text=text, image=image, ignore=ignore)
    items = read_digit_file(found[0]) or read_items(found[0], "required", columns)
    assert items.labels is not None
    return replace(items, labels=np.array([label_text(label) for label in items.labels.tolist()]))


def make_splits(protocol: Protocol, tasks: list[str], domains: dict[str, Items]) -> list[Split]:
    if protocol.families:
        return _drawn_splits(protocol, tasks, domains)
    classes = {name: set(np.unique(_labels(items)).tolist()) for name, items in domains.items()}
    if protocol.random:
        return _random_splits(protocol, tasks, classes)
    splits = []
    for task in tasks:
        source, target = task.split(":")
        in_source = [*protocol.known, *protocol.background]
        if lacking := [name for name in in_source if name not in classes[source]]:
            raise InputError(f"The domain {source} has no class {lacking[0]!r}; mend the protocol.")
        unknown = protocol.unknown
        if unknown is None:
            unknown = sorted(classes[target] - set(in_source))
        splits.append(
            Split(task, task, protocol.known, protocol.background, unknown, protocol.absent)
        )
    return splits


def _drawn_splits(protocol: Protocol, tasks: list[str], domains: dict[str, Items]) -> list[Split]:
    splits = []
    for name, family in protocol.families.items():
        for number in range(*protocol.draws) if family.tasks[0] in tasks else ():
            rng = task_generator(name, number)
            task = family.tasks[rng.integers(len(family.tasks))]
            labels, truth = (_labels(domains[each]) for each in task.split(":"))
            draw = draw_task(rng, labels, truth, SHARES[number % len(SHARES)], protocol.never_known)
            unknown = sorted(set(truth[draw.target_rows].tolist()) - set(draw.known))
            splits.append(Split(f"{name}#{number}", task, draw.known, [], unknown, [], draw=draw))
    return splits


def _random_splits(
    protocol: Protocol, tasks: list[str], classes: dict[str, set[str]]
) -> list[Split]:
    assert protocol.random is not None
    (fewest, most), (least, largest) = protocol.random.known, protocol.random.unknown_share
    splits = []
    for number in range(protocol.random.splits):
        rng, task = np.random.default_rng(number), tasks[number % len(tasks)]
        source, target = task.split(":")
        shared = rng.permutation(sorted(classes[source] & classes[target])).tolist()
        known = sorted(shared[: min(rng.integers(fewest, most + 1), len(shared) - 1)])
        unknown = sorted(classes[target] - set(known))
        share = float(rng.uniform(least, largest))
        splits.append(Split(f"{task}#{number}", task, known, [], unknown, [], share))
    return splits


def make_problem(split: Split, domains: dict[str, Items], sampling: Sampling, seed: int) -> Problem:
    source, target = (domains[name] for name in split.task.split(":"))
    labels, truth = _labels(source), _labels(target)
    if split.draw and sampling != Sampling():
        raise InputError("This protocol draws its own shares and sizes; leave those settings out.")
    source_rows, target_rows = (
        (split.draw.source_rows, split.draw.target_rows)
        if split.draw
        else _choose_rows(split, labels, truth, sampling, seed)
    )
    return Problem(
        source.data.take(source_rows),
        labels[source_rows],
        target.data.take(target_rows),
        truth[target_rows],
    )


def _choose_rows(
    split: Split, labels: Array, truth: Array, sampling: Sampling, seed: int
) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    kept = []
    for name in [*split.known, *split.background]:
        rows = rng.permutation(np.flatnonzero(labels == name))
        kept.append(
            rows[: max(1, round(sampling.source_share * len(rows)))][: sampling.source_per_class]
        )
    source_rows = np.sort(np.concatenate(kept))

    known = np.flatnonzero(np.isin(truth, split.known) & ~np.isin(truth, split.absent))
    unknown = np.flatnonzero(np.isin(truth, split.unknown))
    share = split.unknown_share if sampling.unknown_share is None else sampling.unknown_share
    if share is not None:
        if share and not len(unknown):
            raise InputError(f"{split.name} has no unknown items to make a share of {share} from.")
        total = min(len(known) / (1 - share), len(unknown) / share if share else np.inf)
        known = known[balanced_rows(truth[known], round((1 - share) * total), seed)]
        unknown = rng.permutation(unknown)[: round(share * total)]
    target_rows = rng.permutation(np.concatenate([known, unknown]))
    if not len(target_rows):
        raise InputError(f"The target of {split.name} has none of the protocol's classes.")
    return source_rows, target_rows


def _labels(items: Items) -> Array:
    assert items.labels is not None
    return items.labels
