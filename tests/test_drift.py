import numpy as np
import pytest

from outland import OpenSetClassifier, adapt
from outland.drift import warn_of_drift


@pytest.mark.parametrize(
    ("unknown", "total", "fitted", "is_drift"),
    [
        (80, 100, 0.25, True),
        (0, 100, 0.25, True),
        (30, 100, 0.0, True),
        (1, 1, 0.25, False),  # too few items to tell
        (3, 5, 0.25, False),
        (30_000, 100_000, 0.25, False),  # certain, but small
        (0, 0, 0.25, False),
        (80, 100, None, False),
    ],
)
def test_only_a_large_and_certain_change_is_drift(unknown, total, fitted, is_drift, recwarn):
    warn_of_drift(unknown, total, fitted)
    assert len(recwarn) == is_drift


def test_predict_in_python_warns_too(clusters, recwarn):
    target = clusters(["ant", "bee", "cat"], seed=1)[0]
    model = OpenSetClassifier().fit(*clusters(["ant", "bee"]), X_target=target)
    model.predict(target)
    assert not recwarn
    with pytest.warns(UserWarning, match="100% of these items are unknown, against 3"):
        model.predict(clusters(["dog"])[0])


def test_predict_says_when_the_unknown_share_has_changed(outland, vector_files, clusters, tmp_path):
    adapt(*vector_files, out=(run := tmp_path / "run"))
    np.save(tmp_path / "dogs.npy", clusters(["dog"], shift=0.3, seed=2)[0])
    for model in (run, run / "model"):
        out = tmp_path / f"{model.name}.csv"
        notice = outland("predict", model, tmp_path / "dogs.npy", "--out", out).stderr
        assert "100% of these items are unknown, against 2" in notice
    assert (
        "drift" not in outland("predict", run, vector_files[1], "--out", tmp_path / "b.csv").stderr
    )
