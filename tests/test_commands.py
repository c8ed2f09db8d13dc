"""The main job through the command, as a user runs it."""

import csv
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_adapt_then_predict_without_the_source(outland, vector_files, tmp_path):
    source = shutil.copy(vector_files[0], tmp_path)
    target, run = vector_files[1], tmp_path / "run"
    assert "Labelled 160 items" in outland("adapt", source, target, "--out", run).stdout
    truth = [name if name != "dog" else "unknown" for name in np.load(target)["y"]]
    written = rows(run / "predictions.csv")
    assert list(written[0]) == ["item", "label", "confidence", "unknown_score", "closest", "group"]
    assert np.mean([row["label"] == name for row, name in zip(written, truth, strict=True)]) > 0.97
    for row in written:
        assert (
            (row["label"] == "unknown") == (float(row["unknown_score"]) > 0.5) == bool(row["group"])
        )
    summary = json.loads((run / "summary.json").read_text())
    assert summary["unknown_share"] == pytest.approx(0.25, abs=0.04)

    Path(source).unlink()
    moved = run.rename(tmp_path / "moved")
    outland("predict", moved, target, "--out", tmp_path / "later.csv")
    later = rows(tmp_path / "later.csv")
    assert np.mean([row["label"] == name for row, name in zip(later, truth, strict=True)]) > 0.97
    outland("predict", moved, target, "--out", tmp_path / "lenient.csv", "--threshold", "1")
    assert "unknown" not in {row["label"] for row in rows(tmp_path / "lenient.csv")}


def test_target_labels_are_never_read(outland, vector_files, tmp_path):
    source, target = vector_files
    np.save(tmp_path / "bare.npy", np.load(target)["x"])
    outland("adapt", source, target, "--out", tmp_path / "a")
    outland("adapt", source, tmp_path / "bare.npy", "--out", tmp_path / "b")
    assert rows(tmp_path / "a" / "predictions.csv") == rows(tmp_path / "b" / "predictions.csv")


def test_bad_input_gets_one_sentence(refusal, vector_files, tmp_path):
    source, target = vector_files
    x, y = np.load(source)["x"], np.load(source)["y"]
    (tmp_path / "empty").mkdir()
    np.savez(tmp_path / "one.npz", x=x, y=np.full(len(x), "ant"))
    np.save(tmp_path / "narrow.npy", x[:, :5])
    np.savez(tmp_path / "nan.npz", x=np.where(np.arange(len(x))[:, None] == 7, np.nan, x), y=y)
    for inputs, cause in [
        ([tmp_path / "gone", target], "gone does not exist"),
        ([source, tmp_path / "empty"], "empty holds no"),
        ([tmp_path / "one.npz", target], "only one class"),
        ([source, tmp_path / "narrow.npy"], "16 features but the target's have 5"),
        ([tmp_path / "nan.npz", target], "NaN in row 7"),
        ([source, target, "--method", "adagev"], "--background CLASS"),
        ([source, target, "--background", "yak"], "'yak' is not in the source"),
        ([source, target, "--device", "tpu"], "no device 'tpu'"),
        ([source, target, "--set", "epochs"], "KEY=VALUE"),
    ]:
        assert cause in refusal("adapt", *inputs, "--out", tmp_path / "run")
        assert not (tmp_path / "run").exists()
    assert "not a run folder" in refusal("adapt", source, target, "--out", tmp_path / "one.npz")


def test_demo_prints_its_true_score(outland, tmp_path):
    printed = outland("demo", "--out", tmp_path / "run", env={"TMPDIR": str(tmp_path)}).stdout
    (truth,) = tmp_path.glob("outland-demo-*/uci.npz")
    scores = json.loads(outland("evaluate", tmp_path / "run", "--truth", truth, "--json").stdout)
    assert re.search(rf"HOS .* {scores['hos']:.1f}\n", printed)
    assert scores["hos"] > 60


def test_light_jobs_import_no_heavy_library(vector_files, tmp_path):
    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "outland", *map(str, arguments)]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        return set(re.findall(r"\| +(\w+)\n", log))

    run = tmp_path / "run"
    assert imported("--help") & {"typer", "numpy"} == {"typer"}
    assert not imported("adapt", *vector_files, "--out", run) & {"torch", "sklearn", "matplotlib"}
    heavy = {"torch", "sklearn", "scipy", "polars", "PIL"}
    assert not imported("predict", run, vector_files[1], "--out", tmp_path / "later.csv") & heavy
