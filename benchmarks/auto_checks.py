"""What `outland benchmark` does not measure: python auto_checks.py DATA [CHECK ...]

The checks are stability, groups and names. DATA is as for `outland benchmark`.
"""

import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

import outland
from outland.data.items import Items
from outland.experiments.protocol import load_protocol
from outland.experiments.splits import Sampling, make_problem, make_splits, read_domain
from outland.metrics import nmi, open_set_scores


@cache
def problems(data, suite, seed=0):
    """By task. The seed shuffles the target."""
    protocol = load_protocol(suite)
    domains = {name: read_domain(protocol, name, data) for name in protocol.domains}
    splits = make_splits(protocol, protocol.choose_tasks([]), domains)
    return {split.name: make_problem(split, domains, Sampling(), seed) for split in splits}


def field_problems(data, family, first, count):
    protocol = replace(load_protocol("field"), draws=[first, first + count])
    names = protocol.families[family].domains
    domains = {name: read_domain(protocol, name, data) for name in names}
    for split in make_splits(protocol, protocol.choose_tasks([family]), domains):
        yield make_problem(split, domains, Sampling(), 0)


def adapt(problem, **options):
    source, target = (Items(data, range(len(data))) for data in (problem.source, problem.target))
    return outland.adapt(source, target, y=problem.labels, **options)


def headline(problem, labels):
    """HOS, or OS* where nothing is unknown."""
    scores = open_set_scores(problem.truth, labels, np.unique(problem.labels))
    return scores.os_star if scores.hos is None else scores.hos


def mean_score(tasks, **options):
    runs = ((task, adapt(task, **options)) for task in tasks.values())
    return np.mean([headline(task, run.labelled.labels) for task, run in runs])


def row(name, figures):
    print(f"| {name} | " + " | ".join(f"{figure:.1f}" for figure in figures) + " |", flush=True)


def stability(data):
    print("Suite: its score under three seeds, each with another order of the target's rows")
    for suite in ("office31-a", "pacs", "gas-drift"):
        row(suite, [mean_score(problems(data, suite, seed), seed=seed) for seed in range(3)])


def groups(data):
    print("Task: NMI on the rightly rejected items, groups among them, new classes")
    for name, problem in problems(data, "office31-a").items():
        found = adapt(problem).groups
        new = ~np.isin(problem.truth, problem.labels)
        found, truth = found[new & (found > 0)], problem.truth[new & (found > 0)]
        row(name, [nmi(found, truth), len(set(found)), len(set(problem.truth[new]))])


def names(data):
    print("Task: recall and precision of a name given to three random items; `printer`, then all")
    for name, problem in problems(data, "office31-a").items():
        run, new = adapt(problem), np.setdiff1d(problem.truth, problem.labels).tolist()
        printer = [name_class(run, problem.truth, "printer", seed) for seed in range(5)]
        every = [name_class(run, problem.truth, label, 0) for label in new]
        row(name, [*np.mean(printer, axis=0), *np.mean(every, axis=0)])


def name_class(run, truth, label, seed):
    members = truth == label
    rows = np.random.default_rng(seed).choice(np.flatnonzero(members), 3, replace=False)
    run.answer(dict.fromkeys(rows.tolist(), label))
    named = run.labelled.labels == label
    run.undo()
    named, members = np.delete(named, rows), np.delete(members, rows)
    hits = 100 * np.sum(named & members)
    return hits / members.sum(), hits / max(named.sum(), 1)


if __name__ == "__main__":
    checks = {check.__name__: check for check in (stability, groups, names)}
    for chosen in sys.argv[2:] or checks:
        checks[chosen](Path(sys.argv[1]))
