"""The papers' figures, drawn from whatever a benchmark has run."""

import re
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from outland.arrays import sample_rows
from outland.experiments.results import group_by, labeller, mean_and_spread
from outland.experiments.splits import Problem
from outland.experiments.trials import Row
from outland.runs.run import Run

_SCORES = {"OS": "os", "OS*": "os_star", "UNK": "unk", "HOS": "hos"}
_MAPPED_ITEMS = 1000  # of each domain


def draw_results(folder: Path, rows: list[Row]) -> None:
    """Bars that compare the methods, and one chart for each swept setting."""
    label = labeller(rows)
    plain = group_by((row for row in rows if not row["sweep"]), label)
    if len(plain) > 1:
        _draw_methods(folder, plain)
    swept = group_by((row for row in rows if row["sweep"]), lambda r: r["sweep"].partition("=")[0])
    for key, own in swept.items():
        figure = Figure(figsize=(11, 3), layout="constrained")
        values = list(group_by(own, lambda row: str(row["sweep"]).partition("=")[2]))
        panels = figure.subplots(1, len(_SCORES))
        for axes, (score, column) in zip(panels, _SCORES.items(), strict=True):
            for name, of_method in group_by(own, label).items():
                points = group_by(of_method, lambda row: str(row["sweep"]).partition("=")[2])
                means, spreads = _means([points.get(value, []) for value in values], column)
                axes.errorbar(range(len(values)), means, spreads, marker="o", label=_plain(name))
            axes.set_xticks(
                range(len(values)), map(_plain, values), rotation=45 * (len(values) > 6)
            )
            axes.set(xlabel=key, title=score)
            axes.grid(alpha=0.3)
            # At least ten points high, so that one item's change does not look like an effect.
            low, high = axes.get_ylim()
            axes.set_ylim(min(low, (low + high) / 2 - 5), max(high, (low + high) / 2 + 5))
        panels[0].legend(fontsize="small")
        figure.suptitle(_tasks(own), fontsize="medium")
        _save(figure, folder, f"sweep-{key}")


def _draw_methods(folder: Path, methods: dict[str, list[Row]]) -> None:
    # Only tasks that every method has run can be compared.
    common = set.intersection(*({row["task"] for row in rows} for rows in methods.values()))
    groups = [[row for row in rows if row["task"] in common] for rows in methods.values()]
    if not common:
        return
    figure, axes = _panel(max(6, 1.1 * len(methods)))
    for offset, (score, column) in enumerate(_SCORES.items()):
        means, spreads = _means(groups, column)
        places = np.arange(len(methods)) + 0.2 * offset - 0.3
        bars = axes.bar(places, means, 0.2, yerr=spreads, label=score)
        axes.bar_label(bars, fmt="%.0f", fontsize="x-small")
    axes.set_xticks(range(len(methods)), map(_plain, methods), rotation=20, ha="right")
    axes.set(ylabel="percent", ylim=(0, 108), title=_tasks(groups[0]))
    figure.legend(loc="outside right upper")
    _save(figure, folder, "methods")


def draw_centroids(folder: Path, name: str, run: Run) -> None:
    """For a method that logs them: how far the first target centroid is from source centroids."""
    history = [epoch for epoch in run.facts["history"] if "centroid/0" in epoch]
    if not history:
        return
    classes = [_plain(str(each)) for each in run.predictor.classes]
    figure, axes = _panel(6.5)
    for k, source in enumerate(classes):
        if f"centroid/{k}" in history[0]:
            distances = [epoch[f"centroid/{k}"] for epoch in history]
            axes.plot([e["epoch"] for e in history], distances, label=source, lw=1 if k else 2.5)
    axes.set(xlabel="epoch", ylabel="distance", title=f"From the target's {classes[0]} centroid")
    figure.legend(loc="outside right upper", title="source centroid")
    _save(figure, folder, f"centroids-{name}")


def draw_tsne(folder: Path, name: str, run: Run, problem: Problem) -> None:
    from sklearn.manifold import TSNE

    classes, model = run.predictor.classes, run.predictor.model
    source, target = run.state.source, run.target_vectors
    known = np.flatnonzero(source.labels < len(classes))
    source_rows = known[sample_rows(len(known), _MAPPED_ITEMS)]
    target_rows = sample_rows(len(target.values), _MAPPED_ITEMS)
    both = model.features(np.concatenate([source.vectors[source_rows], target.values[target_rows]]))
    points = TSNE(perplexity=min(30, len(both) / 4), random_state=0).fit_transform(both)
    of_source, of_target = np.split(points, [len(source_rows)])
    is_known = np.isin(problem.truth[target.rows][target_rows], classes)
    figure, axes = _panel(5)
    for label, colour, dots in [
        ("source", "tab:blue", of_source),
        ("target, known", "tab:green", of_target[is_known]),
        ("target, unknown", "tab:red", of_target[~is_known]),
    ]:
        axes.scatter(dots[:, 0], dots[:, 1], s=5, color=colour, label=label)
    axes.set(xticks=[], yticks=[], title=_plain(name))
    figure.legend(loc="outside lower center", ncols=3, markerscale=2, fontsize="small")
    _save(figure, folder, f"tsne-{name}")


def _means(groups: list[list[Row]], column: str) -> tuple[list[float], list[float]]:
    found = [mean_and_spread(rows, column) or (np.nan, None) for rows in groups]
    return [mean for mean, _ in found], [spread or 0.0 for _, spread in found]


def _tasks(rows: list[Row]) -> str:
    tasks = list(dict.fromkeys(_plain(row["task"]).replace(":", "→") for row in rows))
    return ", ".join(tasks) if len(tasks) < 4 else f"mean of {len(tasks)} tasks"


def _plain(text: str) -> str:
    return text.replace("$", r"\$")  # or Matplotlib reads it as a formula


def _panel(width: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, 4), layout="constrained")
    return figure, figure.add_subplot()


def _save(figure: Figure, folder: Path, name: str) -> None:
    (folder / "figures").mkdir(exist_ok=True)
    figure.savefig(folder / "figures" / (re.sub(r"[^\w+=-]+", "-", name) + ".png"), dpi=100)
