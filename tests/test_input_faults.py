"""Faults that users report of similar tools, each with the right result."""

import csv

import numpy as np
import polars as pl
import pytest

from outland import InputError, OpenSetClassifier, OutlandWarning, adapt
from outland.data.identity import Roster, item_keys
from outland.data.items import Vectors
from outland.data.labels import number_labels
from outland.data.read import ColumnChoices, read_items
from outland.runs.corrections import read_corrections
from outland.store.predictions_file import read_predictions

KNOWN = ["ant", "bee", "cat"]


@pytest.fixture(scope="module")
def task(clusters):
    return *clusters(KNOWN), *clusters([*KNOWN, "dog"], shift=0.3, seed=1)


@pytest.fixture(scope="module")
def plain(task):
    return OpenSetClassifier().fit(*task[:3]).target_labels_


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x * 1e6,
        lambda x: x * 1e-4,
        lambda x: np.c_[x, np.full(len(x), 5.0)],
        lambda x: np.c_[x, np.zeros(len(x))],
    ],
)
def test_scale_and_a_constant_column_change_no_label(task, plain, change):
    x, y, target, _ = task
    model = OpenSetClassifier().fit(change(x), y, X_target=change(target))
    assert (model.target_labels_ == plain).all()
    assert np.isfinite(model.predict_proba(change(target))).all()
    assert np.isfinite(model.unknown_score(change(target))).all()


@pytest.mark.parametrize(
    ("labels", "unknown"),
    [
        ([0, 1, 3], -1),
        ([-1, 1, 2], -2),
        ([-3, -2, -1], -4),
        ([0.0, 1.0, 3.0], -1),
        (["007", "é", "a, b"], "unknown"),
        (["-1", "1", "NA"], "unknown"),
    ],
)
def test_labels_come_back_unchanged_also_after_loading(tmp_path, task, plain, labels, unknown):
    x, y, target, _ = task
    renamed = dict(zip([*KNOWN, "unknown"], [*labels, unknown], strict=True))
    model = OpenSetClassifier().fit(x, [renamed[name] for name in y], X_target=target)
    assert model.target_labels_.tolist() == [renamed[name] for name in plain]
    model.save(tmp_path / "model")
    loaded = OpenSetClassifier.load(tmp_path / "model")
    assert loaded.unknown_label_ == unknown
    assert [repr(name) for name in loaded.classes_.tolist()] == list(map(repr, sorted(labels)))
    assert (loaded.predict(target) == model.predict(target)).all()


@pytest.mark.parametrize(
    ("labels", "written"),
    [
        (["007", "é", "a, b"], ["007", "é", "a, b"]),
        (["-1", "1.50", "NA"], ["-1", "1.50", "NA"]),
        (["=1+1", "<b>x</b>", "@me"], ["'=1+1", "<b>x</b>", "'@me"]),
    ],
)
def test_labels_of_a_table_stay_text(tmp_path, task, labels, written):
    x, y, target, _ = task
    kinds = pl.Series(y).replace(KNOWN, labels)
    pl.DataFrame(x).with_columns(label=kinds).write_csv(tmp_path / "s.csv")
    pl.DataFrame(target).write_csv(tmp_path / "t.csv")
    adapt(tmp_path / "s.csv", tmp_path / "t.csv", out=tmp_path / "run")
    file = tmp_path / "run" / "predictions.csv"
    with file.open(encoding="utf-8") as rows:
        assert {row["closest"] for row in csv.DictReader(rows)} == set(written)
    assert set(read_predictions(file).labels) == {*labels, "unknown"}
    assert set(read_items(file, "required", ColumnChoices("closest")).labels) == set(labels)
    assert "<b>x</b>" not in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")


def test_a_class_of_one_item_is_named_and_shifts_no_other(task, clusters):
    x, y, target, truth = task
    with pytest.warns(OutlandWarning, match="only one labelled item.*'aardvark'"):
        model = OpenSetClassifier().fit(
            np.r_[x, clusters(["elk"], each=1)[0]], [*y, "aardvark"], X_target=target
        )
    known = truth != "dog"
    assert np.mean(model.target_labels_[known] == truth[known]) > 0.95


def test_a_source_class_named_unknown_is_background():
    labelling = number_labels(np.array(["b", "Unknown", "a"] * 2), 6)
    assert labelling.classes.tolist() == ["a", "b"]
    assert labelling.source.tolist() == [1, 2, 0] * 2


def test_labels_that_look_alike_are_named():
    with pytest.warns(OutlandWarning, match="look alike.*'Cat', 'cat'"):
        number_labels(np.array(["cat", "Cat", "dog"] * 2), 6)


def test_typed_corrections_find_their_class(clusters):
    x, y = clusters(["ant", "cat"])
    corrections = {0: "7", 1: "CAT.", 2: "Unknown", 3: "dog"}
    run = adapt(x, x, y=np.where(y == "ant", "007", y), corrections=corrections)
    assert run.summary["classes"] == ["007", "cat", "dog"]
    assert run.predictions["label"][:4].to_list() == ["007", "cat", "unknown", "dog"]


def corrections(folder, text, names):
    (folder / "c.csv").write_text(text, encoding="utf-8")
    data = Vectors(np.arange(len(names))[:, None])
    roster = Roster(names, item_keys(data))
    return read_corrections(folder / "c.csv", folder, folder, data, roster, None)


def test_corrections_as_a_spreadsheet_saves_them(tmp_path):
    names = ["a/b.jpg", "cafe\u0301.jpg", "007", "=x", "left"]
    text = "\ufeffMy fixes\nLabel;Item;note\n'=1+1;a\\b.jpg\nb ;café.jpg;sure\nc;7\nd;'=x\n;left\n"
    assert corrections(tmp_path, text, names) == {0: "=1+1", 1: "b", 2: "c", 3: "d"}
    assert corrections(tmp_path, "item,label\n2.0,a\n0,b\n", range(3)) == {2: "a", 0: "b"}
    assert corrections(tmp_path, "item,label\n", range(3)) == {}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,label\n3,a\n", "item '3', which is not in the target"),
        ("item,label\n,a\n", "item '', which is not in the target"),
        ("item,label\n1,a\n1,b\n", "both 'a' and 'b'"),
        ("item,class\n1,a\n", "no column 'label'"),
    ],
)
def test_faulty_corrections_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        corrections(tmp_path, text, range(3))


def test_predictions_that_a_spreadsheet_saved_again(tmp_path):
    (tmp_path / "p.csv").write_text(
        "Item;Label;Confidence;Unknown_score;Closest;Group\n0;ant;0,75;0,25;ant;\n1;;;;;\n"
    )
    rows = read_predictions(tmp_path / "p.csv")
    assert (rows.items, rows.labels, rows.confidence[0]) == (["0", "1"], ["ant", ""], 0.75)


def test_inputs_that_do_not_go_together_are_refused_in_one_line(tmp_path, refusal, vector_files):
    np.save(tmp_path / "narrow.npy", np.ones((5, 3)))
    message = refusal("adapt", vector_files[0], tmp_path / "narrow.npy", "--dry-run")
    assert "16 features but the target's have 3" in message
