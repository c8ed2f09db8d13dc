"""The `outland` command. Each command imports its work when it runs, so that help is instant."""

import sys
import warnings

import typer

from outland.cli import (
    adapt,
    benchmark,
    cache,
    demo,
    embed,
    evaluate,
    export,
    methods,
    predict,
    review,
    sort,
)
from outland.errors import InputError, OutlandWarning, TrainingError
from outland.interrupts import end_on_interrupt
from outland.processes import rank
from outland.progress import show_progress
from outland.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    adapt.adapt,
    review.review,
    predict.predict,
    evaluate.evaluate,
    sort.sort,
    embed.embed,
    export.export,
    methods.methods,
    benchmark.benchmark,
    cache.cache,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"outland {__version__}")
        raise typer.Exit


@app.callback()
def _outland(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Give each item of a new domain a known class or "unknown"."""


def _show_warning(
    message: Warning | str, category: type[Warning], *_: object, **__: object
) -> None:
    prefix = "Warning" if issubclass(category, OutlandWarning) else category.__name__
    print(f"{prefix}: {message}", file=sys.stderr)


def main() -> None:
    end_on_interrupt()
    show_progress(rank() == 0)
    warnings.showwarning = _show_warning
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="outland")
    except (InputError, PermissionError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except (TrainingError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
