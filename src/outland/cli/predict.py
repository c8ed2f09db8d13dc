from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from outland.cli import options
from outland.cli.printing import counts_table


def predict(
    run: Annotated[Path, Argument(help="A run folder or a model folder.")],
    input: Annotated[Path, Argument(help="Items of the same kind as the run's target.")],
    out: Annotated[Path, Option(metavar="FILE.csv", help="Where the predictions go.")],
    threshold: Annotated[
        float | None, Option(metavar="X", help="Unknown above this score; the run's by default.")
    ] = None,
    id: options.Id = None,
    encoder: options.MovedEncoder = None,
    device: options.Device = "auto",
    no_cache: options.NoCache = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Label later items, each alone, without the source."""
    from outland.encoders.base import Compute
    from outland.runs import predict as job

    columns, compute = options.column_choices(id=id), Compute(device, not no_cache)
    counts, unreadable = job.predict(
        run, input, out, columns, compute, threshold, encoder_name=encoder, overwrite=overwrite
    )
    print(f"Labelled {counts.total():,} items.")
    print(counts_table(counts))
    if unreadable:
        print(f"Unreadable: {unreadable:,}, with an empty label.")
    print(f"Labels: {out}")
