"""`evaluate --max-error`, and `predict --min-confidence`."""

import json

import numpy as np
import polars as pl
import pytest

from outland import InputError, adapt
from outland.error_bound import error_bound


def test_fifty_nine_flawless_items_show_five_percent():
    # 0.95 ** 58 = 0.0510 and 0.95 ** 59 = 0.0485
    everyone = np.ones(1000)
    assert error_bound(everyone, np.ones(58), np.ones(0), 0.05).min_confidence is None
    bound = error_bound(everyone, np.ones(59), np.ones(0), 0.05)
    assert (bound.min_confidence, bound.covered, bound.needed) == (1, 1000, 59)
    # With one mistake: 0.95 ** n + n · 0.05 · 0.95 ** (n − 1) is 0.0521 at 92, and 0.0500 at 93.
    assert error_bound(everyone, np.ones(92), np.ones(1), 0.05).min_confidence is None
    assert error_bound(everyone, np.ones(93), np.ones(1), 0.05).min_confidence == 1


@pytest.mark.parametrize(
    ("chance_of_error", "least_covered"),
    [(lambda c: 0.4 * (1 - c) ** 3, 0.4), (lambda c: 0.055 + 0 * c, 0), (lambda c: 0.11 * c, 0)],
)
def test_the_bound_holds_over_repeated_audits(chance_of_error, least_covered):
    rng = np.random.default_rng(0)
    confidence = rng.random(20_000).round(4)
    is_wrong = rng.random(20_000) < chance_of_error(confidence)
    broken, covered = [], []
    for _ in range(300):
        rows = rng.choice(20_000, 300, replace=False)
        bound = error_bound(confidence, confidence[rows], confidence[rows[is_wrong[rows]]], 0.05)
        covered.append(bound.covered / 20_000)
        broken.append(bound.covered and is_wrong[confidence >= bound.min_confidence].mean() > 0.05)
    assert np.mean(broken) <= 0.05
    assert np.mean(covered) >= least_covered


@pytest.fixture
def overlapping():
    """A run with some mistakes, its target and the true labels."""
    rng, y = np.random.default_rng(0), np.repeat(["a", "b"], 600)
    x, target = (rng.normal(size=(1200, 4)) + 1.5 * (y == "b")[:, None] for _ in range(2))
    return adapt(x, target, y=y), target, y


def test_picked_items_bound_nothing(overlapping):
    run, _, truth = overlapping
    surest = np.argsort(-run.labelled.confidence)[:100].tolist()
    for rows in surest, run.questions(100):
        with pytest.raises(InputError, match="no random sample"):
            run.evaluate({row: truth[row] for row in rows}, max_error=0.05)


def test_questions_are_no_audit_items(overlapping):
    run, _, truth = overlapping
    asked = run.questions(10)
    run.answer({row: truth[row] for row in asked[:7]} | dict.fromkeys(asked[7:], "can't tell"))
    result = run.evaluate(truth, max_error=0.5)
    assert (result["scored"], result["error_bound"]["covered"]) == (1190, 1190)


def test_correcting_the_audit_does_not_make_it_flawless(overlapping):
    run, _, truth = overlapping
    audit = {row: truth[row] for row in range(0, 1200, 4)}
    run.answer({row: label for row, label in audit.items() if run.labelled.labels[row] != label})
    bound = run.evaluate(audit, max_error=0.02)["error_bound"]
    kept = run.labelled.confidence >= (bound["min_confidence"] or 2)
    assert np.sum((run.labelled.labels != truth)[kept]) <= 0.02 * kept.sum()


def test_from_the_audit_to_predictions(overlapping, tmp_path, outland, refusal):
    run, target, truth = overlapping
    run.save(tmp_path / "run")
    np.savez(tmp_path / "later.npz", x=target, y=truth)
    audit = pl.read_csv(tmp_path / "run/audit.csv", infer_schema=False)
    audit = audit.with_columns(label=truth[audit["item"].cast(int).to_numpy()])
    audit.write_csv(tmp_path / "run/audit.csv")
    scoring = "evaluate", tmp_path / "run", "--truth", tmp_path / "run/audit.csv", "--max-error"
    assert "between 0 and 1" in refusal(*scoring, 5)
    assert "too few" in outland(*scoring, 0.001).stdout
    level = float(outland(*scoring, 0.1).stdout.split()[-1].rstrip("."))

    predicting = "predict", tmp_path / "run", "--min-confidence", level
    outland(*predicting, tmp_path / "later.npz", "--out", tmp_path / "later.csv")
    later = pl.read_csv(tmp_path / "later.csv")
    is_left = later["label"].is_null()
    assert 0 < is_left.sum() < len(later)
    assert is_left.equals(later["confidence"] < level)
    assert later["closest"].null_count() == 0
    assert run.predict(target, min_confidence=level)["label"].equals(later["label"])
    lines = "".join(json.dumps(row) + "\n" for row in target[::12].tolist())
    live = outland(*predicting, "-", input=lines).stdout.splitlines()
    assert [json.loads(line)["label"] for line in live] == later["label"][::12].to_list()
    result = run.evaluate(tmp_path / "later.npz", predictions=tmp_path / "later.csv")
    assert result["scored"] == len(later) - is_left.sum()


def test_predict_gets_a_confidence_from_its_own_labels(overlapping):
    run, target, truth = overlapping
    bound = run.evaluate(truth, max_error=0.08)["predict_bound"]
    later = run.predict(target, min_confidence=bound["min_confidence"])["label"]
    assert (bound["covered"], bound["wrong"]) == (later.count(), (later != truth).sum())
    assert 0 < bound["wrong"] < 0.08 * bound["covered"]
