import json
from collections import Counter
from pathlib import Path
from string import ascii_uppercase
from typing import Annotated, Any

from typer import Argument, Option

from outland.cli import options
from outland.cli.printing import printable, table

_SCORES = {
    "hos": "HOS    harmonic mean of OS* and UNK",
    "os_star": "OS*    mean recall of the known classes",
    "unk": "UNK    recall of unknown items",
    "os": "OS     mean recall, unknown as one class",
    "all": "ALL    share of items labelled rightly",
    "auroc": "AUROC  of the unknown score",
    "group_nmi": "NMI    of the groups and the new classes",
}
_MATRIX_SIZE = 12  # as many classes as a terminal's width holds
_MISTAKES = 5


def evaluate(
    run: Annotated[Path, Argument(help="A run folder.")],
    truth: Annotated[
        Path, Option(metavar="LABELLED", help="All or some of the same items, with true labels.")
    ],
    predictions: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Score these instead of the run's own.")
    ] = None,
    max_error: Annotated[
        float | None,
        Option(metavar="X", help="Find the confidence from which labels err at most this share."),
    ] = None,
    label: options.Label = None,
    id: options.Id = None,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
) -> None:
    """Score a run against true labels."""
    from outland.runs.run import open_run

    result = open_run(run).evaluate(
        truth, predictions=predictions, label=label, id=id, max_error=max_error
    )
    print(json.dumps(result, indent=1) if as_json else describe_scores(result))


def describe_scores(result: dict[str, Any]) -> str:
    parts = [_scores(result), _confusion(result)]
    if result["mistakes"]:
        lines = [
            printable("  {count:>5,}  {truth} labelled {label}, such as item {example}".format(**m))
            for m in result["mistakes"][:_MISTAKES]
        ]
        parts.append("\n".join(["Commonest mistakes:", *lines]))
    if result["error_bound"]:
        parts.append(_bound(result["error_bound"], result))
    return "\n\n".join(parts)


def _bound(bound: dict[str, Any], result: dict[str, Any]) -> str:
    rate, level = f"{100 * bound['max_error']:g}%", bound["min_confidence"]
    if level is None:
        cause = "too few for it" if result["scored"] < bound["needed"] else "not right often enough"
        return (
            f"No confidence can be shown to keep the error within {rate}: the scored items are "
            f"{cause}.\nIt takes {bound['needed']:,} confident items without a mistake, and more "
            "for each mistake. Label a larger random sample, or allow more error."
        )
    found = (
        f"At a confidence of {level:.4f} or more, at most {rate} of the labels are wrong. That "
        f"covers {bound['covered']:,} of {result['items']:,} items.\nIt rests on "
        f"{bound['audited']:,} scored items with {bound['wrong']:,} wrong, and holds for "
        f"{bound['certainty']:.0%} of random audits."
    )
    later = result["predict_bound"]
    if not later or later["min_confidence"] is None:
        return (
            f"{found}\nThis audit shows no such confidence for predict, which judges items alone."
        )
    return (
        f"{found}\nFor later items like these, leave the rest for a person with predict "
        f"--min-confidence {later['min_confidence']:.4f}."
    )


def _scores(result: dict[str, Any]) -> str:
    heading = f"Scored {result['scored']:,} of {result['items']:,} items"
    if result["corrected"]:
        heading += f", leaving out {result['corrected']:,} corrected"
    heading += "."
    if result["intervals"]:
        heading += " The 95% intervals hold if they were picked at random."
    spans = {
        name: f"{low:.1f} to {high:.1f}"
        for name, (low, high) in (result["intervals"] or {}).items()
    }
    rows = [
        (meaning, f"{value:.1f}", spans.get(name, ""))
        for name, meaning in _SCORES.items()
        if (value := result[name]) is not None
    ]
    return f"{heading}\n{table(rows)}"


def _confusion(result: dict[str, Any]) -> str:
    confusion = result["confusion"]
    involved: Counter[str] = Counter(dict.fromkeys(confusion, 0))
    for truth, row in confusion.items():
        for label, count in row.items():
            if label != truth:
                involved.update({truth: count, label: count})
    chosen = {name for name, _ in involved.most_common(_MATRIX_SIZE)}
    names = [name for name in involved if name in chosen]
    # Long names would make the columns too wide, so letters stand for them.
    is_short = all(len(name) <= len("unknown") for name in names)
    keys = names if is_short else list(ascii_uppercase[: len(names)])
    rows: list[list[object]] = [["", *keys, "recall"]]
    for key, truth in zip(keys, names, strict=True):
        counts = [confusion.get(truth, {}).get(label, ".") for label in names]
        recall = f"{result['recall'][truth]:.1f}" if truth in result["recall"] else ""
        rows.append([truth if is_short else f"{key} {truth[:24]}", *counts, recall])
    which = f", for the {len(names)} most confused" if len(names) < len(involved) else ""
    return f"True labels down, predicted labels across{which}:\n{table(rows)}"
