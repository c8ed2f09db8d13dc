"""What a target's labels add up to: its groups, its totals, and its place among other runs."""

from collections import Counter
from typing import Any

import numpy as np

from outland import timeline
from outland.arrays import Array, balanced_rows, blocks, dense, sample_rows
from outland.data.items import Data, take_rows
from outland.data.labels import UNKNOWN, label_text
from outland.edits import Said
from outland.encoders import pictures_alone, suggest_names
from outland.encoders.base import Encoded
from outland.geometry import cluster_sums
from outland.groups import find_groups
from outland.predictor import Predictions, Predictor
from outland.sources.groups import by_members, by_place
from outland.store.state_file import State

_SAMPLE = 4000  # items that stand for the groups or the classes


def groups(state: State, predictor: Predictor, labelled: Predictions, target: Encoded) -> Array:
    """New groups are numbered largest first, after all numbers that were ever given."""
    found = np.zeros(len(labelled), dtype=np.int64)
    if not labelled.rejected.any():
        return found
    rows = np.flatnonzero(labelled.rejected[target.rows])
    # In parts, or all pages of a mapped file would come into memory.
    parts = (take_rows(target.values, rows[part]) for part in blocks(len(rows), 32_768))
    points = np.concatenate(list(map(predictor.model.features, parts)))
    found[labelled.rejected] = members = find_groups(points)
    numbers, last = {}, state.earlier_groups.last
    if len(state.earlier_groups.numbers):
        some = balanced_rows(members, _SAMPLE)
        numbers = _earlier_numbers(
            state, predictor, labelled, target, (points[some], members[some])
        )
    if state.groups is not None:
        kept, last = by_members(found, state.groups), max(last, int(state.groups.max()))
        numbers = {g: number for g, number in numbers.items() if number not in kept.values()} | kept
    new = [group for group in range(1, members.max() + 1) if group not in numbers]
    numbers |= {group: number for number, group in enumerate(new, last + 1)}
    numbered: Array = np.array([0, *(numbers[group] for group in sorted(numbers))])[found]
    return numbered


def _earlier_numbers(
    state: State,
    predictor: Predictor,
    labelled: Predictions,
    target: Encoded,
    now: tuple[Array, Array],
) -> dict[int, int]:
    """The earlier groups are taken to have moved as the known classes did."""
    features, source = predictor.model.features, state.source
    source = source.take(np.flatnonzero(source.labels < len(state.classes)))
    latest = np.zeros(len(state.classes), dtype=np.int64)
    np.maximum.at(latest, source.labels, source.domains)
    source = source.take(np.flatnonzero(source.domains == latest[source.labels]))
    sizes = np.bincount(source.labels)
    means = cluster_sums(features(source.vectors), source.labels, len(sizes)) / sizes[:, None]
    accepted = np.flatnonzero(~labelled.rejected[target.rows])
    accepted = accepted[sample_rows(len(accepted), _SAMPLE)]
    closest = state.survey.probabilities[accepted].argmax(axis=1)
    moves = features(take_rows(target.values, accepted)) - means[closest]
    shift = moves.sum(axis=0) / (len(moves) + 1)
    then = features(state.earlier_groups.vectors) + shift, state.earlier_groups.numbers
    return by_place(now, then, means + shift)


def totals(
    predictor: Predictor, labelled: Predictions, groups: Array, said: Said, target: Encoded
) -> dict[str, Any]:
    classes, numbers = _names(labelled), labelled.numbers
    counts = np.bincount(numbers[numbers >= 0], minlength=len(classes) + 1).tolist()
    return {
        "classes": classes,
        "named": said.new_names,
        "counts": dict(zip([*classes, UNKNOWN], counts, strict=True)),
        "unknown_share": predictor.unknown_share,
        "unknown_share_interval": predictor.unknown_share_interval,
        "groups": len(np.unique(groups[groups > 0])),
        "group_names": suggested_names(predictor, groups, target),
    }


def suggested_names(predictor: Predictor, groups: Array, target: Encoded) -> list[str]:
    """For each number from 1, if the encoder can read words too; "" where it has no group."""
    if pictures_alone(predictor.encoder) is None or not groups.any():
        return []
    groups = groups[target.rows]
    rows = np.flatnonzero(groups)[balanced_rows(groups[groups > 0], _SAMPLE)]
    numbers, clusters = np.unique(groups[rows], return_inverse=True)
    sums = cluster_sums(dense(target.values[rows]), clusters, len(numbers))
    taken = [label_text(name) for name in predictor.classes.tolist()]
    names = dict(zip(numbers, suggest_names(predictor.encoder, sums, taken) or (), strict=False))
    return [names.get(number, "") for number in range(1, max(names, default=0) + 1)]


def named_groups(state: State, said: Said, labelled: Predictions) -> dict[int, str]:
    """The groups of which most members now have one new name."""
    if state.groups is None or not said.new_names:
        return {}
    names, sizes, grouped = (
        [*_names(labelled), UNKNOWN],
        np.bincount(state.groups),
        state.groups > 0,
    )
    pairs = zip(state.groups[grouped].tolist(), labelled.numbers[grouped].tolist(), strict=True)
    return {
        group: names[number]
        for (group, number), count in Counter(pairs).items()
        if 2 * count > sizes[group] and names[number] in said.new_names
    }


def chain(
    name: str, state: State, said: Said, labelled: Predictions, groups: Array
) -> list[timeline.Period]:
    """The earlier runs, and this one last."""
    classes = dict(zip(map(label_text, state.classes), said.names, strict=True))
    named = {str(group): name for group, name in named_groups(state, said, labelled).items()}
    earlier = [timeline.renamed(each, classes, named) for each in state.earlier_runs]
    return [*earlier, timeline.period(name, labelled.numbers, groups, _names(labelled))]


def periods(data: Data, by: str, labelled: Predictions, groups: Array) -> list[timeline.Period]:
    (names, places), numbers = timeline.split_by(data, by), labelled.numbers
    return [
        timeline.period(name, numbers[places == k], groups[places == k], _names(labelled))
        for k, name in enumerate(names)
    ]


def _names(labelled: Predictions) -> list[str]:
    return [label_text(name) for name in labelled.classes.tolist()]
