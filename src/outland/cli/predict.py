import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from outland.cli import options
from outland.cli.printing import counts_table
from outland.errors import InputError


def predict(
    run: Annotated[Path, Argument(help="A run folder or a model folder.")],
    input: Annotated[
        Path,
        Argument(help="Items of the same kind as the run's target, or - to answer JSON lines."),
    ],
    out: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Where the predictions go.")
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="X", help="Unknown above this score; the run's by default.")
    ] = None,
    min_confidence: Annotated[
        float | None,
        Option(
            metavar="X", help="Leave less confident items unlabelled; see evaluate --max-error."
        ),
    ] = None,
    id: options.Id = None,
    obsm: options.Obsm = None,
    encoder: options.MovedEncoder = None,
    device: options.Device = "auto",
    no_cache: options.NoCache = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Label later items, each alone, without the source."""
    if str(input) == "-":
        if out:
            raise InputError("With -, the answers go to standard output; leave out --out.")
        _answer_lines(run, encoder, threshold, min_confidence, device, id)
        return
    if out is None:
        raise InputError("Say where the predictions should go, with --out FILE.csv.")
    from outland.data.columns import ColumnChoices
    from outland.encoders.base import Compute
    from outland.runs import predict as job

    columns, compute = ColumnChoices(id=id, obsm=obsm), Compute(device, not no_cache)
    counts, unreadable, withheld = job.predict(
        run,
        input,
        out,
        columns,
        compute,
        threshold,
        encoder_name=encoder,
        overwrite=overwrite,
        min_confidence=min_confidence,
    )
    print(f"Labelled {counts.total():,} items.")
    print(counts_table(counts))
    if withheld:
        print(f"Left for a person: {withheld:,}, with an empty label.")
    if unreadable:
        print(f"Unreadable: {unreadable:,}, with an empty label.")
    print(f"Labels: {out}")


def _answer_lines(
    run: Path,
    encoder: str | None,
    threshold: float | None,
    min_confidence: float | None,
    device: str,
    id: str | None,
) -> None:
    from outland.encoders.base import Compute
    from outland.runs.live import serve
    from outland.store.model_folder import load_model

    streams: tuple[Any, Any] = sys.stdin.buffer, sys.stdout.buffer
    compute = Compute(device, cache=False)  # which a stream would fill without end
    try:
        with redirect_stdout(sys.stderr):  # whatever a library prints is no answer
            predictor = load_model(run, encoder).at(threshold)
            serve(
                predictor,
                *streams,
                compute,
                id,
                watch_drift=threshold is None,
                min_confidence=min_confidence,
            )
    except BrokenPipeError:  # nobody listens any more; Python would try again on its way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
