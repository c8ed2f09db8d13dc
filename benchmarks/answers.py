"""What answers gain on the field suite, and how long a round takes.

python answers.py curve DATA OUT [FAMILY...] [--first N] [--tasks N] [--method NAME]
    [--picture FILE]
python answers.py speed

DATA is as for `outland benchmark`. The folder OUT keeps each family's scores, which a later call
reads in place of measuring again. Tasks 0 to 19 give the stated figures; tune on 100 and later.
"""

import argparse
import copy
import time
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from auto_checks import adapt, field_problems, headline
from scale import KNOWN, write_domains

import outland
from outland.errors import quietly
from outland.experiments.protocol import load_protocol

ROUND, ROUNDS, SLIP_IN = 10, 4, 20
WAYS = CHOSEN, SLIPS, RANDOM = "chosen", "chosen, one in twenty wrong", "random"


def slip(right, classes, rng):
    """A known item is called unknown as often as it is given another class."""
    if right != "unknown" and rng.random() < 0.5:
        return "unknown"
    return rng.choice(classes[classes != right])


def review(run, truth, way, rng):
    """The run after each round."""
    run, shuffled = copy.copy(run), rng.permutation(len(truth)).tolist()
    slips = np.arange(0, ROUND * ROUNDS, SLIP_IN)
    slips += rng.integers(SLIP_IN, size=len(slips))
    for done in range(0, ROUND * ROUNDS, ROUND):
        rows = shuffled[done : done + ROUND] if way == RANDOM else run.questions(ROUND)
        answers = {row: truth[row] for row in rows}
        for number, row in enumerate(rows, done):
            if way == SLIPS and number in slips:
                answers[row] = slip(truth[row], run.first_classes, rng)
        run.answer(answers)
        yield run


def figures(run, problem, truth):
    labels, share = run.labelled.labels, np.mean(truth == "unknown")
    low, high = run.unknown_share_interval or (np.nan, np.nan)
    is_sure = run.labelled.confidence >= 0.9
    return {
        "HOS": headline(problem, labels),
        "rejected if nothing is new": None if share else 100 * np.mean(labels == "unknown"),
        "share error": abs(run.unknown_share - share),
        "interval holds": 100.0 * (low <= share <= high),
        "its width": high - low,
        "sure": 100 * is_sure.mean(),
        "sure and wrong": 100 * np.mean(is_sure & (labels != truth)),
        "mean confidence": 100 * float(np.nanmean(run.labelled.confidence)),
        "right": 100 * np.mean(labels == truth),
    }


def score_family(family, given):
    rows = []
    for number, problem in enumerate(field_problems(given.data, family, given.first, given.tasks)):
        truth = np.where(np.isin(problem.truth, problem.labels), problem.truth, "unknown")
        with quietly():
            run = adapt(problem, method=given.method)
        for way in WAYS:
            task = {"family": family, "task": given.first + number, "way": way}
            runs = chain([run], review(run, truth, way, np.random.default_rng(number)))
            for rounds, each in enumerate(runs):
                rows.append(task | {"answers": ROUND * rounds} | figures(each, problem, truth))
    return pl.DataFrame(rows, infer_schema_length=None)


def curve(given):
    given.out.mkdir(exist_ok=True)
    parts = []
    for family in given.families or load_protocol("field").families:
        file = given.out / f"{given.method}-{family}-{given.first}-{given.tasks}.parquet"
        if not file.exists():
            score_family(family, given).write_parquet(file)
        parts.append(pl.read_parquet(file))
    tasks = pl.concat(parts, how="vertical_relaxed").drop("task")
    means = tasks.drop("family").group_by("way", "answers", maintain_order=True).mean()
    families = tasks.filter(way=CHOSEN).pivot(
        "answers", index="family", values="HOS", aggregate_function="mean"
    )
    with pl.Config(tbl_rows=-1, tbl_cols=-1, float_precision=3, tbl_width_chars=200):
        print(means, families, sep="\n")
    if given.picture:
        draw(means, given.picture)


def draw(means, file):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
    for way, colour, line in zip(
        WAYS, ("#0072b2", "#0072b2", "#777777"), ("-", ":", "-"), strict=True
    ):
        counts, scores = means.filter(way=way).select("answers", "HOS").to_numpy().T
        axes.plot(counts, scores, line, marker="o", color=colour, label=way.capitalize())
        if way == CHOSEN:
            for count, score in zip(counts, scores, strict=True):
                axes.text(count, score + 0.9, f"{score:.0f}", ha="center", color=colour)
    axes.set(
        xlabel="Answers", ylabel="Mean HOS on the field suite", xticks=counts, ylim=(None, 100)
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(title="Questions", frameon=False, loc="lower right", alignment="left")
    figure.savefig(file, dpi=120)


def speed(_given):
    """A round takes ten answers, updates labels, share and model, and chooses the next ten."""
    print("Target items: the first ten questions; the slowest of four rounds; with groups as well")
    for n_target in 6000, 1_000_000:
        with TemporaryDirectory() as scratch:
            source, target = write_domains(Path(scratch), 3000, n_target)
            run, truth = outland.adapt(source, target), np.load(target)["y"]
            times, rows = [time.perf_counter()], run.questions(ROUND)
            first, rounds = time.perf_counter() - times[0], []
            for _ in range(ROUNDS):
                times = [time.perf_counter()]
                run.answer({row: truth[row] if truth[row] < KNOWN else "unknown" for row in rows})
                _, rows = run.labelled, run.questions(ROUND)
                times.append(time.perf_counter())
                _ = run.groups
                rounds.append(np.subtract([times[1], time.perf_counter()], times[0]))
        alone, whole = np.max(rounds, axis=0)
        print(f"| {n_target:,} | {first:.2f} s | {alone:.2f} s | {whole:.2f} s |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    jobs = parser.add_subparsers(required=True)
    jobs.add_parser("speed", prog="speed").set_defaults(job=speed)
    options = jobs.add_parser("curve", prog="curve")
    options.set_defaults(job=curve)
    options.add_argument("data", type=Path)
    options.add_argument("out", type=Path)
    options.add_argument("families", nargs="*")
    options.add_argument("--first", type=int, default=0)
    options.add_argument("--tasks", type=int, default=20)
    options.add_argument("--method", default="auto")
    options.add_argument("--picture", type=Path)
    arguments = parser.parse_args()
    arguments.job(arguments)
