"""Rebuilds the weights of `auto`: python scripts/fit_auto DATA WORK

It also fits networks without some families of data, and prints their scores on those.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import safetensors.numpy
from cases import MADE_UP, Case, cases_of
from real_tasks import NEW
from training import fit_network

from outland.methods.auto.judgement import WEIGHTS, Networks, judge_inputs
from outland.metrics import open_set_scores
from outland.predictor import Predictions
from outland.processes import cores

# Families that resemble each other are left out together.
_FOLDS = (
    ("office31", "xsid", "gas", "digits"),
    ("banking77", "clinc150", "pacs", "nsl_kdd"),
    ("hint3", "dsads", "pbmc"),
)
_TASKS = {MADE_UP: 1500, "banking77": 150, "clinc150": 150}
_USUAL_TASKS = 300
_NETWORKS = 4
_COLUMNS = "HOS", "false alarms", "share error", "covered", "width", "sure", "wrong of the sure"


def scores_of(case: Case, networks: Networks) -> list[float]:
    judgement = judge_inputs(case.inputs, networks)
    classes = np.arange(judgement.chances.shape[1])
    table = judgement.scores(classes, len(classes), 0 * classes)
    unknown = table[:, -1]
    said = Predictions(classes, NEW, table[:, :-1], unknown, unknown > 0.5, {}, judgement.lean)
    scores = open_set_scores(case.truth, said.labels, classes, NEW)
    (low, share, high), true_share = (
        judgement.shares(unknown, 0 * classes),
        np.mean(case.truth == NEW),
    )
    sure = said.confidence >= 0.9
    shares = [
        np.nan if true_share else said.rejected.mean(),
        *(abs(share - true_share), low <= true_share <= high, high - low),
        *(sure.mean(), np.mean(sure & (said.labels != case.truth))),
    ]
    return [scores.os_star if scores.hos is None else scores.hos, *np.multiply(100, shares)]


def show(name: str, means: np.ndarray) -> None:
    cells = [*means[:-1], 100 * means[-1] / means[-2]]
    print(f"| {name} |", " | ".join(f"{cell:.1f}" for cell in cells), "|", flush=True)


def main(data: Path, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    names = [MADE_UP, *(name for fold in _FOLDS for name in fold)]
    cases = [
        c for name in names for c in cases_of(name, _TASKS.get(name, _USUAL_TASKS), data, work)
    ]
    with ProcessPoolExecutor(cores(), get_context("spawn")) as pool:
        shipped = pool.map(fit_network, [cases] * _NETWORKS, range(_NETWORKS))
        others = ([case for case in cases if case.family not in fold] for fold in _FOLDS)
        trials = [pool.map(fit_network, [kept] * 2, range(2)) for kept in others]
        arrays = {f"{k}/{name}": each[name] for k, each in enumerate(shipped) for name in each}
        safetensors.numpy.save_file(arrays, WEIGHTS)
        print("| Family left out |", " | ".join(_COLUMNS), "|")
        means = []
        for fold, networks in zip(_FOLDS, map(list, trials), strict=True):
            for name in fold:
                own = [case for case in cases if case.family == name and case.is_field_task]
                found = np.nanmean([scores_of(case, networks) for case in own], axis=0)
                means += [found] * (name != "digits")
                show(name, found)
    show("The field suite's", np.mean(means, axis=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="as for `outland benchmark field`, with digits/")
    parser.add_argument("work", type=Path, help="keeps the signs; empty it when they change")
    main(**vars(parser.parse_args()))
