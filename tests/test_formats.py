"""Models saved by a release open in every later one, with the same answers.

Each folder under `formats/` is one format version. Never save its models again.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from outland import InputError, OpenSetClassifier
from outland.data.read import ColumnChoices
from outland.encoders.base import Compute
from outland.runs.adapt import adapt
from outland.runs.evaluate import evaluate
from outland.runs.export import export
from outland.runs.predict import predict
from outland.runs.request import Request
from outland.runs.sort import sort
from outland.store.predictions_file import read_predictions

SAVED = sorted((Path(__file__).parent / "formats").glob("*/*/model.json"))


@pytest.mark.parametrize("index", SAVED, ids=lambda path: "/".join(path.parts[-3:-1]))
def test_a_saved_model_gives_its_answers(index):
    answers = json.loads((index.parents[1] / "answers.json").read_text())
    x, expected = np.array(answers["x"]), answers[index.parent.name]
    model = OpenSetClassifier.load(index.parent)
    assert model.predict(x).tolist() == expected["labels"]
    assert model.unknown_score(x) == pytest.approx(expected["scores"], abs=1e-3)


@pytest.fixture
def table(tmp_path):
    """A run of format 1 with its inputs, which are no longer where it recorded them."""
    return Path(shutil.copytree(Path(__file__).parent / "formats/1/table", tmp_path / "table"))


def test_a_saved_table_model_gives_its_answers_and_exports(table):
    predict(table / "run", table / "later.csv", table / "out.csv", ColumnChoices(), Compute())
    ours, theirs = (read_predictions(table / name) for name in ("out.csv", "later_labels.csv"))
    assert ours.labels == theirs.labels
    assert ours.unknown_score == pytest.approx(theirs.unknown_score, abs=1e-4)
    assert export(table / "run", table / "model.onnx")
    OpenSetClassifier.load(table / "run").save(table / "again")
    again = OpenSetClassifier.load(table / "again").predict(pd.read_csv(table / "later.csv"))
    assert again.tolist() == theirs.labels


def test_a_saved_run_is_scored_and_sorted_after_a_move(table):
    assert evaluate(table / "run", table / "truth.csv", None, ColumnChoices()).hos == 100
    sort(table / "run", table / "out.csv", table / "target.csv")
    labels = read_predictions(table / "run/predictions.csv").labels
    assert pd.read_csv(table / "out.csv").label.tolist() == labels
    pd.DataFrame({"item": range(9), "label": labels[:9]}).to_csv(
        table / "run/audit.csv", index=False
    )
    assert evaluate(table / "run", table / "run/audit.csv", None, ColumnChoices()).all == 100


@pytest.mark.parametrize("is_reordered", [False, True])
def test_a_saved_run_takes_corrections_only_for_its_own_rows(table, is_reordered):
    summary = json.loads((table / "run/summary.json").read_text())
    summary["target"] = str(target := table.resolve() / "target.csv")
    (table / "run/summary.json").write_text(json.dumps(summary))
    (fix := table / "fix.csv").write_text("item,label\n3,dog\n")
    request = Request(table / "source.csv", target, columns=ColumnChoices("kind"), corrections=fix)
    if is_reordered:
        pd.read_csv(target)[::-1].to_csv(target, index=False)
        with pytest.raises(InputError, match="has no column key"):
            adapt(request, table / "run", overwrite=True)
    else:
        assert adapt(request, table / "run", overwrite=True)["corrected"] == ["3"]
        assert (table / "run/predictions-edited-1.csv").exists()
