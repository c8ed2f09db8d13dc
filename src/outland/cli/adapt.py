import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from outland.cli import options
from outland.cli.printing import counts_table, printable
from outland.errors import InputError
from outland.processes import rank


def adapt(
    sources: Annotated[
        list[Path],
        Argument(
            metavar="source",
            help="Labelled items (a folder, an .npz or .h5ad file, a table or BOOK.xlsx#SHEET), "
            "an earlier run or a model.",
        ),
    ],
    target: Annotated[Path, Argument(help="Unlabelled items of the new domain.")],
    out: Annotated[Path | None, Option(metavar="RUN", help="The run folder to write.")] = None,
    method: Annotated[str, Option(metavar="NAME", help="See `outland methods`.")] = "auto",
    encoder: options.Encoder = "auto",
    label: options.Label = None,
    text: options.Text = None,
    image: options.Image = None,
    id: options.Id = None,
    ignore: options.Ignore = None,
    obsm: options.Obsm = None,
    by: Annotated[
        str | None,
        Option(metavar="COLUMN", help="A date or a site to split the report's counts by."),
    ] = None,
    corrections: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Columns item and label, for some targets.")
    ] = None,
    background: Annotated[
        list[str] | None,
        Option(metavar="CLASS", help='A source class that means "something else". Repeatable.'),
    ] = None,
    reject: Annotated[
        str | None, Option(metavar="RULE", help="gev, osvm, confidence, binary or extra-class.")
    ] = None,
    settings: options.Settings = None,
    threshold: Annotated[float, Option(metavar="X", help="Unknown above this score.")] = 0.5,
    seed: Annotated[int, Option(metavar="N", help="For all random choices.")] = 0,
    precision: options.Precision = "auto",
    device: options.Device = "auto",
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show column roles, class counts and a time estimate.")
    ] = False,
    keep_items: Annotated[
        bool, Option("--keep-items", help="Let the model hold single items, for tiny classes.")
    ] = False,
    no_cache: options.NoCache = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Label a target from a labelled source."""
    from outland.options import Options
    from outland.runs import adapt as job

    chosen: dict[str, Any] = {
        **{"method": method, "encoder": encoder, "background": background, "reject": reject},
        **{"label": label, "text": text, "image": image, "id": id, "ignore": ignore, "by": by},
        **{"settings": options.parse_settings(settings), "threshold": threshold, "seed": seed},
        **{
            "precision": precision,
            "device": device,
            "cache": not no_cache,
            "keep_items": keep_items,
            "obsm": obsm,
        },
    }
    if dry_run:
        from outland.cli.dry_run import describe_plan

        print(
            describe_plan(job.prepare(sources, target, None, Options(**chosen), corrections, out))
        )
        return
    if out is None:
        raise InputError("Say where the run should go, with --out RUN.")
    run = job.adapt(
        sources, target, corrections=corrections, out=out, overwrite=overwrite, **chosen
    )
    if rank() == 0:
        print(describe_run(run.summary, out))


def describe_run(summary: dict[str, Any], out: Path) -> str:
    items, groups = summary["items"], summary["groups"]
    share = f"{summary['unknown_share']:.0%}"
    if interval := summary["unknown_share_interval"]:
        share += f" (90% interval: {interval[0]:.0%} to {interval[1]:.0%})"
    start = f"{items['source']:,} labelled ones"
    if summary["carried_on"]:
        start = f"an earlier {summary['carried_on']}" + " and more labels" * bool(
            summary["sources"]
        )
    lines = [
        *(f"Do not trust this result. {printable(failure)}" for failure in summary["failures"]),
        f"Labelled {items['target']:,} items from {start} "
        f"with {summary['method']} in {summary['timings']['total']:.1f} s.",
        f"Estimated unknown share: {share}"
        + (f", in {groups} group{'s' * (groups > 1)}." if groups else "."),
        counts_table(summary["counts"]),
    ]
    sizes = summary["chain"][-1]["groups"]
    largest = sorted(sizes, key=lambda number: -sizes[number])
    if len(summary["chain"]) > 1:
        new = [n for n in largest if not any(n in run["groups"] for run in summary["chain"][:-1])]
        listed = ", ".join(f"{number} ({sizes[number]:,})" for number in new[:8]) + " …" * (
            len(new) > 8
        )
        lines.append(f"Groups that are new since last time: {listed or 'none'}.")
    if summary["group_names"]:
        names = [summary["group_names"][int(number) - 1] for number in largest]
        lines.append(f"The largest groups look like: {', '.join(names[:8])}.")
    if summary["skipped"]:
        lines.append(f"Unreadable: {len(summary['skipped']):,}, named in {out / 'summary.json'}.")
    lines += [f"Labels: {out / 'predictions.csv'}", f"Report: {out / 'report.html'}"]
    return "\n".join([*lines, f"Review: outland review {shlex.quote(str(out))}"])
