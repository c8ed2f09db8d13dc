from pathlib import Path
from typing import Annotated

from typer import Option

from outland.cli import options
from outland.cli.adapt import describe_run
from outland.cli.evaluate import describe_scores


def demo(
    out: Annotated[
        Path | None, Option(metavar="RUN", help="The run folder; a temporary one by default.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Adapt between two real sets of digits, with nothing to prepare."""
    from tempfile import mkdtemp

    from outland.experiments.demo import KNOWN_DIGITS, write_demo_data
    from outland.runs.adapt import adapt

    folder = Path(mkdtemp(prefix="outland-demo-"))
    source, target = write_demo_data(folder)
    out = out or folder / "run"
    run = adapt(source, target, encoder="none", out=out, overwrite=overwrite)
    print(f"Source: MNIST's digits {KNOWN_DIGITS[0]} to {KNOWN_DIGITS[-1]}, labelled ({source}).")
    print(f"Target: UCI's digits 0 to 9, by other writers, unlabelled ({target}).\n")
    print(describe_run(run.summary, out))
    print("\nAgainst the target's true labels, which the run never saw:")
    print(describe_scores(run.evaluate(target)))
