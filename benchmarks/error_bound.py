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


def main(data):
    found, random = defaultdict(list), np.random.default_rng(0)
    for split, task in field_tasks(data, 0, 10):
        truth = np.where(np.isin(task.truth, split.known), task.truth, "unknown")
        first, second = np.array_split(np.arange(len(truth)), 2)
        source, target = task.source, task.target.take(first)
        items = (Items(each, range(len(each))) for each in (source, target))
        run = outland.adapt(*items, y=task.labels)
        own = judged(run.labelled, truth[first])
        alone = judged(run.predictor.predict(target, run.compute), truth[first])
        later = judged(run.predictor.predict(task.target.take(second), run.compute), truth[second])
        for size in (100, 300) * 100:
            for name, (confidence, is_wrong), applied in (
                ("the target, for itself", own, own),
                ("the target judged alone, for later items", alone, later),
                ("the target, for later items", own, later),
                ("later items, for themselves", later, later),
            ):
                rows = random.integers(len(confidence), size=size)
                audit = confidence[rows], confidence[rows[is_wrong[rows]]]
                level = error_bound(confidence, *audit, MAX_ERROR).min_confidence
                level = np.inf if level is None else level
                covered = applied[0] >= level
                wrong, count = applied[1][covered].sum(), covered.sum()
                found[name, size].append(
                    (level <= 1, covered.mean(), wrong > MAX_ERROR * count, wrong, count)
                )
    print("Audit of, its size: gives a bound, share of items covered, over 5% wrong, mean error")
    for (name, size), outcomes in found.items():
        *shares, wrong, count = np.mean(outcomes, axis=0)
        print(f"| {name} | {size} | " + " | ".join(f"{x:.1%}" for x in (*shares, wrong / count)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(Path(sys.argv[1]))
