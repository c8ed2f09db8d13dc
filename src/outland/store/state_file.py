"""state.safetensors: what a run needs to take answers, and to be next month's source."""

import json
from dataclasses import dataclass
from pathlib import Path

import safetensors.numpy
from safetensors import SafetensorError, safe_open

from outland.answers import Survey
from outland.arrays import Array
from outland.errors import InputError
from outland.sources.examples import Examples
from outland.sources.groups import EarlierGroups
from outland.store.packing import pack_fields, unpack
from outland.timeline import Period

STATE = "state.safetensors"


@dataclass(frozen=True)
class State:
    """Its size is bounded, but for a few numbers for each target item."""

    classes: tuple[object, ...]  # of the fit, before any answer
    survey: Survey
    source: Examples
    source_counts: Array  # of each class and of the background, in the whole source
    target_rows: Array  # a sample of the target's readable items, sorted
    target_vectors: Array
    skipped: tuple[tuple[int, str], ...]  # the unreadable ones, with the reasons
    groups: Array | None  # of each target item, as last found
    earlier_groups: EarlierGroups
    earlier_answers: tuple[Array, Array]  # keys, and class numbers
    earlier_runs: tuple[Period, ...]


def write_state(run: Path, state: State) -> None:
    arrays: dict[str, Array] = {}
    index = json.dumps(pack_fields(state, arrays, {}))
    (run / STATE).write_bytes(safetensors.numpy.save(arrays, {"index": index}))


def read_state(run: Path) -> State:
    try:
        with safe_open(run / STATE, "numpy") as file:
            index = json.loads(file.metadata()["index"])
        parts = unpack(index, safetensors.numpy.load_file(run / STATE), {})
        kinds = {"survey": Survey, "source": Examples, "earlier_groups": EarlierGroups}
        return State(**parts | {name: kind(**parts[name]) for name, kind in kinds.items()})
    except (OSError, SafetensorError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{run / STATE} is missing or damaged; give a whole run folder."
        ) from error
