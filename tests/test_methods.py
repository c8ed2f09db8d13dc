"""What every method promises."""

import os
import re
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from outland import InputError, Method, OpenSetClassifier, TrainingError, check_method
from outland.methods import METHODS, find_method
from outland.methods.base import DirectMethod, Fit
from outland.methods.trained import TrainingSettings
from outland.model import Model, transform
from outland.model.layers import Affine, Softmax
from outland.model.scores import Sigmoid


def quick(method):
    return {} if issubclass(find_method(method), DirectMethod) else {"epochs": 2}


@pytest.mark.parametrize("method", METHODS)
def test_contract_at_the_defaults(method):
    check_method(method)


@pytest.mark.parametrize("rule", ["gev", "osvm", "confidence", "binary", "extra-class"])
def test_contract_with_each_rejection_rule(rule):
    check_method("dann", {"reject": rule, "epochs": 10})


@pytest.mark.parametrize("method", METHODS)
def test_a_distant_cluster_in_two_dimensions_is_rejected(method):
    rng = np.random.default_rng(0)
    centres = np.array([[0, 0], [8, 0], [0, 8], [-8, -8], [30, 2]])
    labels = np.arange(200) % 5
    x, target = (centres[labels] + rng.normal(size=(200, 2)) for _ in range(2))
    model = OpenSetClassifier(method, background=[3], settings=quick(method))
    model.fit(x[labels < 4], labels[labels < 4], X_target=target[labels != 3])
    assert (model.target_labels_[labels[labels != 3] == 4] == -1).mean() > 0.95


@pytest.mark.parametrize("method", METHODS)
def test_tiny_inputs_and_no_target(method, clusters):
    x, y = clusters(["ant", "bee", "fox"], each=2)
    for target in None, x[:1]:
        model = OpenSetClassifier(method, background=["fox"], settings=quick(method))
        assert np.isfinite(model.fit(x, y, X_target=target).unknown_score(x[:1])).all()


def nearest_stored_row(method, clusters):
    """How near any row of any array in the model comes to an item, as the step is given it."""
    x, y = clusters(["ant", "bee", "fox"], each=11)
    target, _ = clusters(["ant", "bee", "dog"], each=12, seed=1)
    rule = {"reject": "osvm"} if method == "ati" else {}
    estimator = OpenSetClassifier(method, background=["fox"], settings=quick(method) | rule)
    model = estimator.fit(x, y, X_target=None if method == "ati" else target).predictor_.model
    gaps = [np.inf]
    for chain in [*model.trunk, *model.classes], [*model.trunk, *model.unknown], model.guard:
        items = transform(model.scaling, np.concatenate([x, target]))
        for step in chain:
            for stored in vars(step).values():
                for rows in np.atleast_2d(stored), np.atleast_2d(stored).T:
                    if rows.shape[1] == items.shape[1] >= x.shape[1]:
                        gaps.append(cdist(rows, items, "cosine").min())
            items = step(items)
    return min(gaps)


@pytest.mark.parametrize("method", [name for name in METHODS if name != "auto"])
def test_a_model_holds_no_item(method, clusters):
    assert nearest_stored_row(method, clusters) > 1e-4


def test_fits_repeat_and_leave_torch_as_it_was(clusters):
    x, y = clusters(["ant", "bee"])
    state, threads = torch.get_rng_state(), torch.get_num_threads()

    def scores(seed):
        model = OpenSetClassifier("sca-scm", settings={"epochs": 3}, random_state=seed)
        return model.fit(x, y, X_target=x + 1).target_unknown_score_.tolist()

    first = scores(0)
    assert [scores(0) for _ in range(3)] == [first] * 3
    assert scores(1) != first
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == threads


class Diverges(Method):
    def losses(self, batch):
        return super().losses(batch) | {"odd": batch.target_features.sum() * float("nan")}


def test_a_nan_loss_stops_the_run_and_nothing_is_saved(outland, vector_files, tmp_path):
    path = {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path])}
    arguments = "--out", tmp_path / "run", "--method", "test_methods:Diverges"
    done = outland("adapt", *vector_files, *arguments, status=1, env=path)
    assert "The odd loss became nan in epoch 1" in done.stderr
    assert not any(tmp_path.iterdir())


class Unsure(DirectMethod):
    Settings = TrainingSettings

    def fit(self, task):
        width = task.source.shape[1]
        classes = [Affine(np.zeros((width, task.n_classes)), np.zeros(task.n_classes)), Softmax()]
        unknown = [Affine(np.zeros((width, 1)), np.array([self.bias])), Sigmoid()]
        return Fit(Model([], classes, unknown))

    bias = -1.0


def test_check_method_fails_a_method_that_learns_nothing():
    with pytest.raises(AssertionError, match="label clear known items"):
        check_method(Unsure)


def test_scores_that_are_not_finite_are_refused(clusters):
    x, y = clusters(["ant", "bee"])
    with pytest.raises(TrainingError, match="not finite"):
        OpenSetClassifier(type("Broken", (Unsure,), {"bias": np.nan})).fit(x, y, X_target=x)


@pytest.mark.parametrize(
    ("method", "settings", "cause"),
    [
        ("adagv", {}, "no method 'adagv'"),
        ("nowhere:Thing", {}, "cannot be imported"),
        ("os:path", {}, "must be a subclass"),
        ("dan", {"epoch": 3}, "no setting 'epoch'"),
        ("dan", {"epochs": "many"}, "a whole number"),
        ("dan", {"epochs": 0}, "at least 1"),
        ("dan", {"learning_rate": "nan"}, "at least 0"),
        ("dan", {"reject": "best"}, "one of gev, osvm"),
        ("dan", {"reject": "binary"}, "needs background"),
        ("dan", {"finetune": True}, "needs images"),
    ],
)
def test_wrong_choices_are_named(clusters, method, settings, cause):
    x, y = clusters(["ant", "bee"])
    with pytest.raises(InputError, match=cause):
        OpenSetClassifier(method, settings=settings).fit(x, y, X_target=x)


def test_methods_lists_every_paper_and_setting(outland):
    sections = outland("methods").stdout.strip().split("\n\n")
    for name, section in zip(METHODS, sections, strict=True):
        method = find_method(name)
        assert section.startswith(f"{name}\n  {method.paper}")
        assert all(f" {field.name}=" in section for field in fields(method.Settings))


def test_the_worked_example_runs_from_the_working_directory(outland, vector_files, tmp_path):
    page = (Path(__file__).parents[1] / "docs" / "own-method.md").read_text(encoding="utf-8")
    module, check = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (tmp_path / "my_module.py").write_text(module, encoding="utf-8")
    arguments = "--out", "run", "--method", "my_module:MeanMatch", "--set", "weight=0.5"
    assert (
        "with my_module:MeanMatch"
        in outland("adapt", *vector_files, *arguments, cwd=tmp_path).stdout
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        exec(check, {})
    # The saved model does not need the method's code.
    (tmp_path / "my_module.py").unlink()
    outland("predict", tmp_path / "run", vector_files[1], "--out", tmp_path / "later.csv")
