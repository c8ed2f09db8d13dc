"""Runs and models as sources: python carrying_on.py DATA [CHECK ...] [--first N]

The checks are model, gas, months and people. DATA is as for `outland benchmark`. `--first` moves
the random draws away from the reported ones, for tuning.
"""

import argparse
import itertools
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import outland
from outland.data.items import Items
from outland.experiments.protocol import load_protocol
from outland.experiments.splits import Sampling, make_problem, make_splits, read_domain
from outland.metrics import open_set_scores

STATED_GASES = ("ammonia", "ethanol", "ethylene")


def score(run, truth, known):
    """HOS, or OS* where nothing is unknown."""
    scores = open_set_scores(truth, run.labelled.labels, np.array(known))
    return scores.os_star if scores.hos is None else scores.hos


def row(name, figures):
    print(f"| {name} | " + " | ".join(f"{figure:.1f}" for figure in figures) + " |", flush=True)


def field_tasks(data, first, count):
    protocol = replace(load_protocol("field"), draws=(first, first + count))
    domains = {name: read_domain(protocol, name, data) for name in protocol.domains}
    for split in make_splits(protocol, protocol.choose_tasks([]), domains):
        yield split, make_problem(split, domains, Sampling(), 0)


def from_source_and_model(split, task):
    source, target = (Items(each, range(len(each))) for each in (task.source, task.target))

    def from_model(encoder):
        with tempfile.TemporaryDirectory() as folder:
            outland.OpenSetClassifier(encoder=encoder).fit(source, task.labels).save(folder)
            return outland.adapt(folder, target)

    direct, alone = outland.adapt(source, target, y=task.labels), from_model("auto")
    needed = direct.facts["encoder"]  # for texts, it depends on the target's language
    suited = alone if alone.facts["encoder"] == needed else from_model(needed)
    return [score(run, task.truth, split.known) for run in (direct, alone, suited)]


def model(data, first):
    print(
        "Family: HOS from the source, from a model of it alone, and from one with a suited encoder"
    )
    found, tasks = [], field_tasks(data, first, 20)
    for family, own in itertools.groupby(tasks, lambda each: each[0].name.split("#")[0]):
        found.append(np.mean(list(itertools.starmap(from_source_and_model, own)), axis=0))
        row(family, found[-1])
    row("mean", np.mean(found, axis=0))


def review(run, truth, known):
    """Ten questions, answered rightly."""
    rows = run.question_rows(10)
    run.answer_rows({k: truth[k] if truth[k] in known else "unknown" for k in rows})


def gas_chain(batches, known):
    """The HOS of each later batch: from the first one, from the run before, and from the run before
    once that has had ten answers."""
    labelled, chained, reviewed = batches[0].filter(pl.col("gas").is_in(known)), None, None
    for batch in batches[1:]:
        target, truth = batch.drop("gas"), batch["gas"].to_numpy()
        direct = outland.adapt(labelled, target, label="gas")
        chained, reviewed = (
            outland.adapt(run or labelled, target, label="gas") for run in (chained, reviewed)
        )
        yield [score(run, truth, known) for run in (direct, chained, reviewed)]
        review(reviewed, truth, known)


def gas(data, first):
    print("Known gases: mean HOS from the first batch, in a chain, and in a reviewed chain")
    batches = [pl.read_csv(file) for file in sorted(data.glob("gas_drift/batch*.csv"))]
    triples = list(itertools.combinations(sorted(set(batches[0]["gas"])), 3))
    found = {known: np.mean(list(gas_chain(batches, known)), axis=0) for known in triples}
    row(", ".join(STATED_GASES), found.pop(STATED_GASES))
    others = np.array(list(found.values()))
    row(f"the other {len(found)} triples", others.mean(axis=0))
    gains = others[:, 1] - others[:, 0]
    print(f"The chain wins {np.sum(gains > 0)} of them; its worst change is {gains.min():.1f}")


def six_months(table, seed, is_reviewed):
    """Twenty labelled topics, and two more each month, which three answers each give a name."""
    random, labels = np.random.default_rng(seed), table["label"].to_numpy()
    topics = [t for t in random.permutation(np.unique(labels)) if np.sum(labels == t) >= 150][:32]
    piles = {topic: iter(random.permutation(np.flatnonzero(labels == topic))) for topic in topics}

    def some(chosen, count):
        rows = [k for topic in chosen for k in itertools.islice(piles[topic], count)]
        return table[random.permutation(rows)]

    run, known = some(topics[:20], 30), topics[:20]
    for month in range(6):
        named, new = topics[20 : 20 + 2 * month], topics[20 + 2 * month : 22 + 2 * month]
        items = some([*known, *named, *new], 20)
        run = outland.adapt(run, items.drop("label"), **({} if month else {"label": "label"}))
        truth, found = items["label"].to_numpy(), run.labelled.labels
        yield (
            100 * np.mean((found == truth)[np.isin(truth, known)]),
            100 * np.mean((found == truth)[np.isin(truth, named)]) if named else np.nan,
            100 * np.mean(found[np.isin(truth, new)] == "unknown"),
        )
        for topic in new:  # a person meets a new topic among the unknown items first
            rows = np.flatnonzero(truth == topic)
            rows = rows[np.argsort(found[rows] != "unknown", kind="stable")[:3]]
            run.answer_rows(dict.fromkeys(rows.tolist(), topic))
        if is_reviewed:
            review(run, truth, [*known, *named, *new])


def months(data, first):
    print("Month: recall of the first topics, of those named earlier, and new ones called unknown")
    table = pl.concat(map(pl.read_csv, sorted(data.glob("banking77/*.csv"))))
    for is_reviewed in False, True:
        chains = [list(six_months(table, seed, is_reviewed)) for seed in range(first, first + 10)]
        for month, figures in enumerate(np.mean(chains, axis=0), 1):
            row(f"{month}{', with ten more answers a month' * is_reviewed}", figures)


def people(data, first):
    print("HOS from the worse person, the better one, both as one source, and both as two")
    files = [np.load(file) for file in sorted(data.glob("dsads/person*.npz"))]
    everyone, found = [(f["x"].astype(np.float32), f["y"].astype(str)) for f in files], []
    for seed in range(first, first + 40):
        random = np.random.default_rng(seed)
        *sources, (target, truth) = (everyone[k] for k in random.permutation(len(everyone))[:3])
        known = random.permutation(np.unique(truth))[: random.integers(7, 16)]
        xs, ys = zip(
            *((x[np.isin(y, known)], y[np.isin(y, known)]) for x, y in sources), strict=True
        )
        choices = [*zip(xs, ys, strict=True), (np.vstack(xs), np.hstack(ys)), (list(xs), list(ys))]
        scores = [score(outland.adapt(x, target, y=y), truth, known) for x, y in choices]
        found.append([*sorted(scores[:2]), *scores[2:]])
    row("dsads", np.mean(found, axis=0))


if __name__ == "__main__":
    checks = {check.__name__: check for check in (model, gas, months, people)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("checks", nargs="*", default=list(checks))
    parser.add_argument("--first", type=int, default=0)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in given.checks:
        checks[name](given.data, given.first)
