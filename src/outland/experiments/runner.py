"""Runs every trial that a benchmark asks for, keeping each result as it comes."""

from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product
from pathlib import Path

from outland.data.items import Items
from outland.errors import InputError, warn
from outland.experiments import figures
from outland.experiments.inputs import domain_hash, encoder_hash, short_hash
from outland.experiments.protocol import Protocol
from outland.experiments.results import RESULTS, read_results, write_results
from outland.experiments.splits import Problem, make_problem, make_splits, read_domain
from outland.experiments.tables import write_tables
from outland.experiments.trials import Row, Trial, run_trial, takes
from outland.files import check_writable
from outland.methods import find_method
from outland.methods.code import code_hash, outland_hash
from outland.options import Options
from outland.processes import rank
from outland.progress import note
from outland.runs.run import Run

_HASHES = "code", "data", "weights"


@dataclass(frozen=True)
class Benchmark:
    protocol: Protocol
    data: Path
    methods: list[str] = field(default_factory=list)  # by default the protocol's
    tasks: list[str] = field(default_factory=list)  # likewise
    encoder: str | None = None  # likewise
    seeds: list[int] = field(default_factory=lambda: [0])
    changes: dict[str, str] = field(default_factory=dict)
    sweeps: dict[str, list[str]] = field(default_factory=dict)  # one setting at a time
    options: Options = field(default_factory=Options)  # the precision and the device
    held_out: bool = False
    tsne: bool = False


def run_benchmark(benchmark: Benchmark, out: Path, *, resume: bool = False) -> str:
    """Returns the table of means."""
    rows = _earlier_rows(out, resume)
    protocol, partial = benchmark.protocol, _partial_settings(benchmark)
    tasks = protocol.choose_tasks(benchmark.tasks)
    names = dict.fromkeys(name for task in tasks for name in task.split(":"))
    domains = {name: read_domain(protocol, name, benchmark.data) for name in names}
    trials = _trials(benchmark, tasks, domains)

    def prepare(trial: Trial) -> tuple[Problem, Run]:
        problem = make_problem(trial.split, domains, trial.sampling, trial.options.seed)
        return problem, trial.prepare(problem)

    data = {name: domain_hash(items) for name, items in domains.items()}
    data_of = {t.split.name: short_hash(*map(data.get, t.split.task.split(":"))) for t in trials}
    # Taken once: an edit during the run does not change what was imported.
    code = cache(lambda method: code_hash(find_method(method)))
    weights = cache(lambda name, domain: encoder_hash(name, domains[domain].data))

    def hashes(trial: Trial, run: Run) -> dict[str, str]:
        return {
            "code": code(run.ingredients.options.method_name),
            "data": data_of[trial.split.name],
            "weights": weights(run.ingredients.options.encoder, trial.split.task.partition(":")[0]),
        }

    for trial in trials:  # a mistyped setting should not wait for its turn
        if trial.split is trials[0].split and trial.options.seed == benchmark.seeds[0]:
            hashes(trial, prepare(trial)[1])
    weights_of = {}
    for number, trial in enumerate(trials, 1):
        problem, run = prepare(trial)
        row = trial.describe(run, hashes(trial, run))
        weights_of[row["encoder"]] = row["weights"]
        same = [old for old in rows if old["fingerprint"] == row["fingerprint"]]
        if any(_place(old) == _place(row) for old in same):
            continue
        name = " ".join(filter(None, [row["method"], row["task"], row["set"], row["sweep"]]))
        note(f"[{number}/{len(trials)}] {name}, seed {row['seed']}{_why_again(row, rows)}")
        if same:
            row = same[0] | row
        else:
            row |= run_trial(trial, run, problem)
            if rank() == 0 and not trial.sweep and row["seed"] == benchmark.seeds[0]:
                out.mkdir(parents=True, exist_ok=True)
                figures.draw_centroids(out, name, run)
                if benchmark.tsne:
                    figures.draw_tsne(out, name, run, problem)
        rows = [*(old for old in rows if _place(old) != _place(row)), row]
        if rank() == 0:
            write_results(out, rows)
    if rank() > 0:
        return ""
    _warn_of_stale(rows, data_of, weights_of)
    figures.draw_results(out, rows)
    return "\n\n".join([write_tables(out, protocol, rows), *partial])


def _why_again(row: Row, rows: list[Row]) -> str:
    earlier = [old for old in rows if _place(old) == _place(row)]
    changed = [key for old in earlier for key in _HASHES if old.get(key, "") != row[key]]
    return f" (again, for a change of {' and '.join(changed)})" if changed else ""


def _warn_of_stale(rows: list[Row], data_of: dict[str, str], weights_of: dict[str, str]) -> None:
    """Results that this run did not ask for stay in the tables, whatever has changed."""
    stale = dict.fromkeys(
        str(row["method"])
        for row in rows
        if not row.get("code", "").startswith(outland_hash())
        or row["data"] != data_of.get(row["task"], row["data"])
        or row["weights"] != weights_of.get(row["encoder"], row["weights"])
    )
    if stale:
        warn(
            f"The tables keep results of {', '.join(stale)} that came from other code, data or "
            "weights; run those trials again with --resume."
        )


def _partial_settings(benchmark: Benchmark) -> list[str]:
    """Says where each setting goes that only some of the methods have."""
    methods, lines = benchmark.methods or benchmark.protocol.methods, []
    for key in benchmark.changes | benchmark.sweeps:
        takers = [method for method in methods if takes(method, key)]
        if not takers:
            raise InputError(
                f"There is no setting {key!r} in {', '.join(methods)}; `outland methods` lists "
                "their settings."
            )
        if others := [method for method in methods if method not in takers]:
            lines.append(f"{key} applies to {', '.join(takers)}, and not to {', '.join(others)}.")
    return lines


def _earlier_rows(out: Path, resume: bool) -> list[Row]:
    check_writable(out / RESULTS)
    if (out / RESULTS).is_file():
        if not resume:
            raise InputError(
                f"{out} already holds results; pass --resume, or choose another --out."
            )
        return read_results(out)
    if not resume and out.is_dir() and any(out.iterdir()):
        raise InputError(f"{out} exists and is not empty; choose another --out.")
    return []


def _trials(benchmark: Benchmark, tasks: list[str], domains: dict[str, Items]) -> list[Trial]:
    protocol = benchmark.protocol
    trials = []
    for seed, split, method in product(
        benchmark.seeds,
        make_splits(protocol, tasks, domains),
        benchmark.methods or protocol.methods,
    ):
        encoder = benchmark.encoder or protocol.task_encoders.get(split.task, protocol.encoder)
        options = replace(benchmark.options, encoder=encoder, seed=seed)
        changes = {key: value for key, value in benchmark.changes.items() if takes(method, key)}
        sweeps: list[tuple[str, str] | None] = [
            (key, value)
            for key, values in benchmark.sweeps.items()
            for value in values
            if takes(method, key)
        ]
        for sweep in sweeps or [None]:
            trials.append(Trial(split, method, changes, sweep, options, benchmark.held_out))
    return trials


def _place(row: Row) -> list[str]:
    """What tells a row from the others in the table."""
    return [str(row[key]) for key in ("task", "method", "encoder", "set", "sweep", "seed")]
