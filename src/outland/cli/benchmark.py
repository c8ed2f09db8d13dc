from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from outland.cli import options
from outland.errors import InputError


def benchmark(
    protocol: Annotated[
        str, Argument(help="A TOML file, or a built-in name such as office31-a or digits-adagev.")
    ],
    data: Annotated[Path, Option(metavar="DIR", help="Where the protocol's domains lie.")],
    out: Annotated[Path, Option(metavar="DIR", help="For results.csv, tables and figures.")],
    method: Annotated[
        list[str] | None, Option(metavar="A,B", help="By default those of the protocol's table.")
    ] = None,
    tasks: Annotated[
        list[str] | None, Option(metavar="SOURCE:TARGET,…", help="By default all.")
    ] = None,
    seeds: Annotated[str, Option(metavar="N|A,B,C", help="How many seeds, or which.")] = "1",
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="By default the protocol's.")
    ] = None,
    settings: options.Settings = None,
    sweep: Annotated[
        list[str] | None,
        Option(metavar="KEY=A,B,C", help="Try each value of a setting, one key at a time."),
    ] = None,
    held_out: Annotated[
        bool, Option("--held-out", help="Also score predict on items left out of the fit.")
    ] = False,
    tsne: Annotated[bool, Option("--tsne", help="Draw a map of the features.")] = False,
    resume: Annotated[
        bool, Option("--resume", help="Keep finished trials, and add to them.")
    ] = False,
    precision: options.Precision = "auto",
    device: options.Device = "auto",
    no_cache: options.NoCache = False,
) -> None:
    """Run a published protocol or your own, as tables and figures."""
    from outland.experiments.protocol import load_protocol
    from outland.experiments.runner import Benchmark, run_benchmark
    from outland.options import Options

    swept = options.parse_settings(sweep, "--sweep")
    asked = Benchmark(
        load_protocol(protocol),
        data,
        methods=_split(method or []),
        tasks=_split(tasks or []),
        encoder=encoder,
        seeds=_seeds(seeds),
        changes=options.parse_settings(settings),
        sweeps={key: _split([values]) for key, values in swept.items()},
        options=Options(precision=precision, device=device, cache=not no_cache),
        held_out=held_out,
        tsne=tsne,
    )
    if means := run_benchmark(asked, out, resume=resume):
        print(f"{asked.protocol.title}\n\n{means}\n\nEvery task: {out / 'results.md'}")


def _split(lists: list[str]) -> list[str]:
    return [part.strip() for each in lists for part in each.split(",") if part.strip()]


def _seeds(text: str) -> list[int]:
    parts = _split([text])
    if not parts or not all(part.isdecimal() for part in parts):
        raise InputError(f"--seeds takes a count or a list such as 3,4,5, not {text!r}.")
    return [int(part) for part in parts] if "," in text else list(range(int(text))) or [0]
