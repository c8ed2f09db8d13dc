"""How hard each loss pulls on the features: python gradient_shares.py DATA METHOD [KEY=VALUE …]

DATA holds Office-31's vectors. The task is amazon to webcam in split C, and a share is the length
of a loss's gradient over the sum of all lengths, in the second half of training.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import torch

from outland import OpenSetClassifier
from outland.experiments.protocol import load_protocol
from outland.experiments.splits import Sampling, make_problem, make_splits, read_domain
from outland.methods import find_method


def measure(data, method, settings):
    lengths = Counter()

    class Measured(find_method(method)):
        def losses(self, batch):
            terms = super().losses(batch)
            parts = batch.source_features, batch.target_features, batch.background_features
            features = [part for part in parts if part.requires_grad]
            for name, term in terms.items() if batch.progress > 0.5 else ():
                pulls = torch.autograd.grad(
                    term, features, retain_graph=True, materialize_grads=True
                )
                lengths[name] += torch.cat(pulls).norm().item()
            return terms

    protocol = load_protocol("office31-c")
    domains = {name: read_domain(protocol, name, data) for name in ("amazon", "webcam")}
    (split,) = make_splits(protocol, ["amazon:webcam"], domains)
    problem = make_problem(split, domains, Sampling(), seed=0)
    model = OpenSetClassifier(Measured, background=split.background, settings=settings, cache=False)
    model.fit(np.asarray(problem.source.values), problem.labels, X_target=problem.target.values)
    return {name: length / lengths.total() for name, length in lengths.items()}


if __name__ == "__main__":
    data, method, *settings = sys.argv[1:]
    for name, share in measure(Path(data), method, dict(s.split("=") for s in settings)).items():
        print(f"{name}: {share:.1%}")
