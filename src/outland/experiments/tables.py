"""The results as Markdown and LaTeX, with the published figures beside ours."""

import csv
import re
from pathlib import Path

from outland.experiments.comparison import Best, compare
from outland.experiments.protocol import Protocol
from outland.experiments.results import group_by, labeller, mean_and_spread
from outland.experiments.trials import Row

Table = list[list[str]]

_SCORES = {"OS": "os", "OS*": "os_star", "UNK": "unk", "ALL": "all", "HOS": "hos"}
_COMPARED = {"HOS, or OS* where nothing is new": "score", "OS": "os"}
_LEGEND = (
    "The best of each column is in bold, and ± is the standard deviation over seeds. p is from a "
    "paired t-test against the best method, with Holm's correction. Its pairs are the tasks, or "
    "the seeds if there is one task."
)
_MORE = {
    "HOS of predict": "predict",
    "held out": "held_out",
    "AUROC": "auroc",
    "calibration error": "calibration_error",
    "share error": "share_error",
    "rejected": "rejected",
    "seconds": "seconds",
}
_FIELD = {
    "HOS": "score",
    "HOS of predict": "predict",
    "rejected if nothing is new": "false_alarms",
    "share error": "share_error",
    "interval holds": "covered",
    "its width": "interval_width",
    "notices": "failed",
    "sure": "sure",
}
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\~{}",
    "^": r"\^{}",
    "±": r"$\pm$",
    "→": r"$\to$",
    "<": "$<$",
}


def write_tables(folder: Path, protocol: Protocol, rows: list[Row]) -> str:
    """Returns the means over tasks, and the comparison of several methods, as Markdown."""
    scores, means = _tables(protocol, rows)
    means = _by_family(rows) if protocol.families else means
    label = labeller(rows)
    methods = group_by(rows, lambda row: f"{label(row)} {row['sweep']}".strip())
    compared = {title: compare(methods, score) for title, score in _COMPARED.items()}
    sections = compared | {"Means over tasks": means, "Every score": scores}
    parts = [f"## {title}\n\n{markdown(table)}" for title, table in sections.items()]
    page = "\n\n".join([f"# {protocol.title}", _LEGEND, *parts]) + "\n"
    (folder / "results.md").write_text(page, encoding="utf-8")
    tabulars = (f"% {title}\n{latex(table)}" for title, table in compared.items())
    (folder / "results.tex").write_text("\n".join(tabulars), encoding="utf-8")
    return "\n\n".join([markdown(means), *(parts[:1] if len(methods) > 1 else [])])


def _tables(protocol: Protocol, rows: list[Row]) -> tuple[Table, Table]:
    published, label = _published(), labeller(rows)
    papers = [f"{name}: OS/OS*/HOS" for name in protocol.published]
    more = {k: v for k, v in _MORE.items() if any(row[v] not in ("", None) for row in rows)}
    scores = [["Method", "Task", "Seeds", *_SCORES, *papers]]
    means = [["Method", "Tasks", *_SCORES, *more]]
    for name, own in group_by(rows, lambda row: f"{label(row)} {row['sweep']}".strip()).items():
        tasks = group_by(own, lambda row: str(row["task"]))
        as_printed = not own[0]["sweep"]
        for task, part in (tasks | {"mean": own} if len(tasks) > 1 else tasks).items():
            comparable = as_printed and (task != "mean" or set(tasks) == set(protocol.tasks))
            theirs = [
                published.get((table, own[0]["method"], task), "") if comparable else ""
                for table in protocol.published
            ]
            seeds = str(len({str(row["seed"]) for row in part}))
            ours = [_cell(part, column) for column in _SCORES.values()]
            scores.append([name, task.replace(":", "→"), seeds, *ours, *theirs])
        means.append([name, str(len(tasks)), *(_cell(own, c) for c in (_SCORES | more).values())])
    return scores, means


def _by_family(rows: list[Row]) -> Table:
    table, label = [["Method", "Family", *_FIELD, "wrong of the sure"]], labeller(rows)
    for name, own in group_by(rows, lambda row: f"{label(row)} {row['sweep']}").items():
        families = group_by(own, lambda row: str(row["task"]).partition("#")[0])
        for family, part in (families | {"mean": own}).items():
            sure, wrong = (sum(float(row[k]) for row in part) for k in ("sure", "sure_and_wrong"))
            cells = [_cell(part, column) for column in _FIELD.values()]
            table.append(
                [name.strip(), family, *cells, f"{100 * wrong / sure:.1f}" if sure else ""]
            )
    return table


def _cell(rows: list[Row], column: str) -> str:
    if (found := mean_and_spread(rows, column)) is None:
        return ""
    mean, spread = found
    digits = 3 if column in ("share_error", "interval_width", "rejected") else 1
    shown = spread is not None and column in _SCORES.values()
    return f"{mean:.{digits}f}" + (f" ± {spread:.1f}" if shown else "")


def _published() -> dict[tuple[str, str, str], str]:
    with (Path(__file__).parent / "published.csv").open(encoding="utf-8") as file:
        return {
            (row["table"], row["method"], row["task"]): "/".join(
                row[score] for score in ("os", "os_star", "hos") if row[score]
            )
            for row in csv.DictReader(file)
        }


def markdown(table: Table) -> str:
    def escape(cell: str) -> str:
        text = re.sub(r"([|<\\\[])", r"\\\1", cell)
        return f"**{text}**" if isinstance(cell, Best) else text

    cells = [list(map(escape, row)) for row in table]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(
        "| " + " | ".join(map(str.ljust, row, widths, strict=True)) + " |" for row in cells
    )


def latex(table: Table) -> str:
    def escape(cell: str) -> str:
        text = re.sub(
            r"[\\~^±→<&%$#_{}]", lambda found: _LATEX.get(found[0], "\\" + found[0]), cell
        )
        return rf"\textbf{{{text}}}" if isinstance(cell, Best) else text

    header, *body = (" & ".join(map(escape, row)) + r" \\" for row in table)
    begin = r"\begin{tabular}{l" + "r" * (len(table[0]) - 1) + "}"
    return "\n".join([begin, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}", ""])
