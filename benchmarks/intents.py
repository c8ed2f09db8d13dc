"""Open intent detection on whole data sets: python intents.py DATA [NAME ...]

The known classes are drawn at random, all their training rows are the source, and the whole test
set is the target. The score is macro-F1 over the known classes and unknown, in three draws.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import f1_score

from outland import OpenSetClassifier
from outland.experiments.baseline import ClassifierWithCut


def scores(train, test, share, seed):
    names = np.setdiff1d(train["label"], ["oos"])
    known = np.random.default_rng(seed).permutation(names)[: round(share * len(names))].tolist()
    source, target = train.filter(pl.col("label").is_in(known)), test["text"].to_list()
    truth = np.where(test["label"].is_in(known), test["label"], "unknown")
    ours, plain = (
        OpenSetClassifier(method).fit(source["text"].to_list(), source["label"], X_target=target)
        for method in ("auto", ClassifierWithCut)
    )
    answers = ours.target_labels_, ours.predict(target), plain.target_labels_
    return [100 * f1_score(truth, labels, average="macro") for labels in answers]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Data | Known | `auto` | `predict` | Classifier and cut |")
    for name in sys.argv[2:] or ("banking77", "clinc150"):
        train, test = (pl.read_csv(Path(sys.argv[1], name, f"{p}.csv")) for p in ("train", "test"))
        for share in 0.25, 0.5, 0.75:
            means = np.mean([scores(train, test, share, seed) for seed in range(3)], axis=0)
            cells = " | ".join(f"{mean:.1f}" for mean in means)
            print(f"| {name} | {share:.0%} | {cells} |", flush=True)
