"""results.csv, and its means over seeds and tasks."""

import csv
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path

import numpy as np

from outland.data.cells import escape_formula, unescape_formula
from outland.errors import InputError
from outland.experiments.trials import Row
from outland.files import whole_file

RESULTS = "results.csv"


def read_results(folder: Path) -> list[Row]:
    with (folder / RESULTS).open(newline="", encoding="utf-8") as file:
        rows = [
            {k: unescape_formula(v or "") for k, v in row.items()} for row in csv.DictReader(file)
        ]
    if not all("fingerprint" in row for row in rows):
        raise InputError(
            f"{folder / RESULTS} was not written by a benchmark; choose another --out."
        )
    return rows


def write_results(folder: Path, rows: list[Row]) -> None:
    def cell(value: object) -> str:
        return (
            f"{value:.4f}"
            if isinstance(value, float)
            else escape_formula("" if value is None else str(value))
        )

    with (
        whole_file(folder / RESULTS) as draft,
        draft.open("w", newline="", encoding="utf-8") as file,
    ):
        writer = csv.DictWriter(file, list(rows[-1]), lineterminator="\n")
        writer.writeheader()
        writer.writerows({key: cell(value) for key, value in row.items()} for row in rows)


def group_by[K: Hashable](rows: Iterable[Row], key: Callable[[Row], K]) -> dict[K, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def mean_and_spread(rows: list[Row], column: str) -> tuple[float, float | None] | None:
    """The mean over tasks, and its standard deviation over the seeds that all tasks have."""
    scored = [row for row in rows if row[column] not in ("", None)]
    if not scored:
        return None
    tasks = [
        {str(row["seed"]): float(row[column]) for row in of_task}
        for of_task in group_by(scored, lambda row: row["task"]).values()
    ]
    seeds = set.intersection(*map(set, tasks))
    by_seed = [np.mean([task[seed] for task in tasks]) for seed in seeds]
    spread = float(np.std(by_seed, ddof=1)) if len(seeds) > 1 else None
    return float(np.mean([np.mean(list(task.values())) for task in tasks])), spread


def labeller(rows: list[Row]) -> Callable[[Row], str]:
    """Names a row's method, with its encoder where a task was run with several."""
    by_task = group_by(rows, lambda row: row["task"]).values()
    several = any(len({row["encoder"] for row in of_task}) > 1 for of_task in by_task)
    return lambda row: " ".join(
        filter(None, [row["method"], row["encoder"] if several else "", row["set"]])
    )
