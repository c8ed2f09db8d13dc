from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from outland.cli import options
from outland.cli.printing import counts_table


def sort(
    run: Annotated[Path, Argument(help="A run folder.")],
    out: Annotated[
        Path,
        Option(metavar="DIR|FILE", help="A new folder for images, or a file for a table or .h5ad."),
    ],
    target: Annotated[
        Path | None, Option(metavar="PATH", help="The run's target, if it has moved.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Copy the target's images into folders, or add the results to its table or AnnData."""
    from outland.runs.run import open_run

    counts = open_run(run, target=target).sort(out, overwrite=overwrite)
    print(f"Wrote {counts.total():,} items to {out}.")
    print(counts_table(counts))
