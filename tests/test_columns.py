"""Columns are known by their names, and labels by their values, however those are written."""

import numpy as np
import pandas as pd
import pytest

from outland import InputError, OpenSetClassifier, adapt
from outland.data.labels import number_labels
from outland.data.read import ColumnChoices, read_items
from outland.encoders.base import Compute
from outland.options import Options
from outland.runs.adapt import prepare
from outland.runs.embed import embed
from outland.runs.predict import predict
from outland.runs.run import open_run
from outland.store.predictions_file import read_predictions

pytestmark = pytest.mark.filterwarnings("ignore::outland.OutlandWarning")

KNOWN = ["ant", "bee", "cat"]


@pytest.fixture(scope="module")
def task(clusters):
    (x, y), (target, truth) = clusters(KNOWN, each=20), clusters(KNOWN, each=20, seed=1)
    return pd.DataFrame(x), y, pd.DataFrame(target), truth


def written(folder, source, target):
    source.to_csv(folder / "s.csv", index=False)
    target.to_csv(folder / "t.csv", index=False)
    return folder / "s.csv", folder / "t.csv"


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (range(16), range(16)),
        (range(1, 17), range(1, 17)),
        (range(16), list(map(str, range(16)))),
        (list(map(str, range(16))), range(16)),
        (range(400, 560, 10), np.arange(400.0, 560, 10)),
        (np.geomspace(1, 99, 16), np.geomspace(1, 99, 16)),
    ],
)
def test_numbered_columns_are_matched_by_name(task, ours, theirs):
    x, y, target, truth = task
    target = target.set_axis(theirs, axis=1).sample(frac=1, axis=1, random_state=0)
    model = OpenSetClassifier().fit(x.set_axis(ours, axis=1), y, X_target=target)
    assert np.mean(model.target_labels_ == truth) > 0.8
    assert np.mean(model.predict(target) == truth) > 0.8


def test_other_numbers_are_other_columns(task):
    x, y, target, _ = task
    shifted = target.set_axis(range(1, 17), axis=1)
    with pytest.raises(InputError, match="no column '0'"):
        OpenSetClassifier().fit(x, y, X_target=shifted)
    with pytest.raises(InputError, match="no column '16'"):
        OpenSetClassifier().fit(shifted, y).predict(x)


def test_a_numbered_column_can_be_ignored(task):
    x, y, target, truth = task
    model = OpenSetClassifier(ignore_columns=[3]).fit(x, y, X_target=target)
    changed = target.copy()
    changed[3] = 1e6
    assert np.mean(model.predict(changed) == truth) > 0.8


def test_a_header_of_shuffled_wavelengths_is_no_item(tmp_path, task):
    frame = task[0].set_axis(range(400, 560, 10), axis=1).sample(frac=1, axis=1, random_state=0)
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert len(read_items(tmp_path / "t.csv", "never")) == 60


def test_a_whole_number_is_one_label_in_any_spelling(tmp_path, task):
    labelling = number_labels(np.array(["0", "0.0", "1.0", "1.00", "1.5", "-2.0", "-2"]), 7)
    assert labelling.source.tolist() == [1, 1, 2, 2, 3, 0, 0]
    x, y, target, truth = task
    numbers = np.searchsorted(KNOWN, y), np.searchsorted(KNOWN, truth)
    source, target = x.assign(label=numbers[0].astype(float)), target.assign(label=numbers[1])
    adapt(*written(tmp_path, source, target), out=tmp_path / "run")
    assert open_run(tmp_path / "run").evaluate(tmp_path / "t.csv")["os_star"] > 80


@pytest.mark.parametrize(
    ("name", "values", "in_target", "role"),
    [
        ("legs", [6, 4, 2], True, "number"),
        ("doors", [1, 2, 3], True, "number"),
        ("coat", ["shell", "fuzz", "fur"], True, "category"),
        ("legs", [6, 4, 2], False, "copy of the label"),
        ("label_num", [0, 1, 2], True, "copy of the label"),
        ("species", ["ANT", "BEE", "CAT"], True, "copy of the label"),
    ],
)
def test_a_column_with_one_value_for_each_class(tmp_path, task, name, values, in_target, role):
    x, y, target, truth = task
    value_of = dict(zip(KNOWN, values, strict=True))
    source = x.assign(label=y, **{name: [value_of[label] for label in y]})
    if in_target:
        target = target.assign(**{name: [value_of[label] for label in truth]})
    assert (
        prepare(*written(tmp_path, source, target), None, Options()).source.data.roles.of[name]
        == role
    )


def embedded(folder, **frames):
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
        embed(folder / f"{name}.csv", folder / f"{name}.npz", ColumnChoices(), Compute())
    return [folder / f"{name}.npz" for name in frames]


def test_embedded_tables_remember_their_columns_and_categories(tmp_path, task):
    x, y, target, truth = task
    source = x.add_prefix("f").assign(site=["north", "south", "west"] * 20, label=y)
    target = target.add_prefix("f").assign(site=["west", "south"] * 30, extra=np.sin(range(60)))
    target.loc[::9, "f9"] = np.nan
    files = embedded(tmp_path, s=source, t=target.iloc[:, ::-1], narrow=target.drop(columns="f2"))
    adapt(*files[:2], out=(run := tmp_path / "run"))
    adapt(tmp_path / "s.csv", tmp_path / "t.csv", out=(direct := tmp_path / "direct"))
    ours, theirs = (read_predictions(each / "predictions.csv") for each in (run, direct))
    assert ours.labels == theirs.labels
    for folder, later in (run, "t.csv"), (direct, "t.npz"):
        predict(folder, tmp_path / later, folder / "later.csv", ColumnChoices(), Compute())
        assert np.mean(read_predictions(folder / "later.csv").closest == truth) > 0.9
    (labelled,) = embedded(tmp_path, truth=target.assign(label=truth)[::-1])
    assert np.isfinite(np.load(labelled)["x"]).all()
    for truth_file in labelled, tmp_path / "truth.csv":
        result = open_run(run).evaluate(truth_file)
        assert (result["scored"], result["all"] > 80) == (60, True)
    with pytest.raises(InputError, match="no column 'f2'"):
        adapt(files[0], files[2])
