"""A table as papers print it: methods in rows, tasks in columns, and a paired test."""

import numpy as np
from scipy.stats import ttest_rel

from outland.experiments.results import group_by, mean_and_spread
from outland.experiments.trials import Row


class Best(str):
    """A cell to be set in bold."""


def compare(methods: dict[str, list[Row]], score: str) -> list[list[str]]:
    """Drawn tasks share a column. A method that lacks one of a column's tasks has no cell."""
    methods = {
        name: [row for row in rows if row[score] not in ("", None)]
        for name, rows in methods.items()
    }
    tasks = group_by((row for rows in methods.values() for row in rows), _column)
    columns = {name: {row["task"] for row in rows} for name, rows in tasks.items()}
    every = set().union(*columns.values())
    if len(columns) > 1:
        columns["Mean"] = every
    cells: dict[str, list[str]] = {name: [] for name in methods}
    means: dict[str, tuple[float, float | None]] = {}
    for wanted in columns.values():
        own = {name: [r for r in rows if r["task"] in wanted] for name, rows in methods.items()}
        means = {
            name: found
            for name, rows in own.items()
            if {row["task"] for row in rows} == wanted and (found := mean_and_spread(rows, score))
        }
        top = max((round(mean, 1) for mean, _ in means.values()), default=None)
        for name in methods:
            cells[name].append(_cell(*means[name], top) if name in means else "")
    # The last column covers every task.
    ranked = sorted(means, key=lambda name: -means[name][0])
    pair_by = "task" if len(every) > 1 else "seed"
    tests = holm(
        {name: paired_p(methods[ranked[0]], methods[name], score, pair_by) for name in ranked[1:]}
    )
    shown = {name: f"{p:.3f}" if p >= 0.001 else "< 0.001" for name, p in tests.items()}
    return [
        ["Method", *columns, "p"],
        *([name, *cells[name], shown.get(name, "")] for name in methods),
    ]


def paired_p(first: list[Row], second: list[Row], score: str, pair_by: str) -> float:
    """Of a two-sided paired t-test; NaN with fewer than two pairs."""

    def means(rows: list[Row]) -> dict[str, float]:
        parts = group_by(rows, lambda row: str(row[pair_by]))
        return {key: float(np.mean([float(r[score]) for r in part])) for key, part in parts.items()}

    ours, theirs = means(first), means(second)
    gaps = np.array([ours[k] - theirs[k] for k in ours if k in theirs])
    if len(gaps) < 2:
        return np.nan
    if np.ptp(gaps) < 1e-6:  # no spread to test against
        return float(abs(gaps[0]) < 1e-6)
    return float(ttest_rel(gaps, np.zeros(len(gaps))).pvalue)


def holm(tests: dict[str, float]) -> dict[str, float]:
    """Holm's correction for making several comparisons."""
    order = sorted((name for name, p in tests.items() if not np.isnan(p)), key=tests.__getitem__)
    scaled = [min((len(order) - rank) * tests[name], 1.0) for rank, name in enumerate(order)]
    return dict(zip(order, np.maximum.accumulate(scaled).tolist(), strict=True))


def _column(row: Row) -> str:
    return str(row["task"]).partition("#")[0].replace(":", "→")


def _cell(mean: float, spread: float | None, top: float | None) -> str:
    text = f"{mean:.1f}" + ("" if spread is None else f" ± {spread:.1f}")
    return Best(text) if round(mean, 1) == top else text
