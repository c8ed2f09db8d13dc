"""Models saved by a release open in every later one, with the same answers.

Each folder under `formats/` is one format version. Never save its models again.
"""

import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from outland import InputError, OpenSetClassifier, adapt
from outland.data.read import ColumnChoices
from outland.encoders.base import Compute
from outland.runs.export import export
from outland.runs.predict import predict
from outland.runs.run import open_run
from outland.store.model_folder import load_model
from outland.store.predictions_file import read_predictions

SAVED = sorted((Path(__file__).parent / "formats").glob("*/*/model.json"))


@pytest.mark.parametrize("index", SAVED, ids=lambda path: "/".join(path.parts[-3:-1]))
def test_a_saved_model_gives_its_answers(index):
    answers = json.loads((index.parents[1] / "answers.json").read_text())
    x, expected = np.array(answers["x"]), answers[index.parent.name]
    model = OpenSetClassifier.load(index.parent)
    assert model.predict(x).tolist() == expected["labels"]
    assert model.unknown_score(x) == pytest.approx(expected["scores"], abs=1e-3)


@pytest.fixture(params=["1", "2"])
def table(tmp_path, request):
    """A run with its inputs, which are no longer where it recorded them."""
    saved = Path(__file__).parent / "formats" / request.param / "table"
    return Path(shutil.copytree(saved, tmp_path / "table"))


def test_a_saved_table_model_gives_its_answers_and_exports(table):
    predict(table / "run", table / "later.csv", table / "out.csv", ColumnChoices(), Compute())
    ours, theirs = (read_predictions(table / name) for name in ("out.csv", "later_labels.csv"))
    assert ours.labels == theirs.labels
    assert ours.unknown_score == pytest.approx(theirs.unknown_score, abs=1e-4)
    assert export(load_model(table / "run"), table / "model.onnx")
    OpenSetClassifier.load(table / "run").save(table / "again")
    again = OpenSetClassifier.load(table / "again").predict(pd.read_csv(table / "later.csv"))
    assert again.tolist() == theirs.labels


def test_a_saved_run_is_scored_and_sorted_after_a_move(table):
    assert open_run(table / "run").evaluate(table / "truth.csv")["hos"] == 100
    open_run(table / "run", target=table / "target.csv").sort(table / "out.csv")
    labels = read_predictions(table / "run/predictions.csv").labels
    assert pd.read_csv(table / "out.csv").label.tolist() == labels
    pd.DataFrame({"item": range(9), "label": labels[:9]}).to_csv(
        table / "run/audit.csv", index=False
    )
    assert open_run(table / "run").evaluate(table / "run/audit.csv")["all"] == 100


@pytest.mark.parametrize("table", ["1"], indirect=True)
@pytest.mark.parametrize("is_reordered", [False, True])
def test_a_saved_run_takes_corrections_only_for_its_own_rows(table, is_reordered):
    summary = json.loads((table / "run/summary.json").read_text())
    summary["target"] = str(target := table.resolve() / "target.csv")
    (table / "run/summary.json").write_text(json.dumps(summary))
    (fix := table / "fix.csv").write_text("item,label\n3,dog\n")
    again = partial(adapt, table / "source.csv", target, label="kind", corrections=fix)
    if is_reordered:
        pd.read_csv(target)[::-1].to_csv(target, index=False)
        with pytest.raises(InputError, match="has no column key"):
            again(out=table / "run", overwrite=True)
    else:
        assert again(out=table / "run", overwrite=True).summary["corrected"] == ["3"]
        assert (table / "run/predictions-edited-1.csv").exists()
