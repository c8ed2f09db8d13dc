"""How often `evaluate --max-error` is right: python error_bound.py DATA

Each of 100 field tasks is fitted on half of its target, and audited 100 times. The other half
stands for later items. DATA is as for `outland benchmark`.
"""

import sys
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
from carrying_on import field_tasks

import outland
from outland.data.items import Items
from outland.error_bound import error_bound

MAX_ERROR = 0.05


def judged(predictions, truth):
    return predictions.confidence, predictions.labels != truth


def error_from(level, confidence, is_wrong):
    return is_wrong[confidence >= level].sum() / max(np.sum(confidence >= level), 1)


def main(data):
    found, random = defaultdict(list), np.random.default_rng(0)
    for split, task in field_tasks(data, 0, 10):
        truth = np.where(np.isin(task.truth, split.known), task.truth, "unknown")
        first, second = np.array_split(np.arange(len(truth)), 2)
        source, target = task.source, task.target.take(first)
        items = (Items(each, range(len(each))) for each in (source, target))
        run = outland.adapt(*items, y=task.labels)
        own = judged(run.labelled, truth[first])
        later = judged(run.predictor.predict(task.target.take(second), run.compute), truth[second])
        for size in (100, 300) * 100:
            for name, (confidence, is_wrong), applied in (
                ("the target, for itself", own, own),
                ("the target, for later items", own, later),
                ("later items, for themselves", later, later),
            ):
                rows = random.integers(len(confidence), size=size)
                audit = confidence[rows], confidence[rows[is_wrong[rows]]]
                level = error_bound(confidence, *audit, MAX_ERROR).min_confidence
                level = np.inf if level is None else level
                broken = error_from(level, *applied) > MAX_ERROR
                found[name, size].append((level <= 1, np.mean(applied[0] >= level), broken))
    print("Audit of, its size: gives a bound, share of items covered, bound is broken")
    for (name, size), outcomes in found.items():
        print(f"| {name} | {size} | " + " | ".join(f"{x:.1%}" for x in np.mean(outcomes, axis=0)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(Path(sys.argv[1]))
