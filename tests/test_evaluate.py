import csv
import json
import shutil

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from outland import InputError, OutlandWarning, adapt
from outland.cli.evaluate import describe_scores
from outland.data.read import ColumnChoices
from outland.runs.run import open_run

pytestmark = pytest.mark.filterwarnings("ignore::outland.OutlandWarning")


def score(run, truth, predictions=None, **columns):
    return open_run(run).evaluate(truth, predictions=predictions, **columns)


def write_rows(path, *rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def set_labels(run, labels):
    """Replace a run's labels, so that the right scores can be worked out by hand."""
    with (run / "predictions.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    for row, label in zip(rows, labels, strict=True):
        row[1:] = [label, 1, int(label == "unknown"), "ant", ""] if label else [""] * 5
    write_rows(run / "predictions.csv", header, *rows)


@pytest.fixture(scope="module")
def truth(vector_files):
    return dict(np.load(vector_files[1]))


@pytest.fixture(scope="module")
def run(tmp_path_factory, vector_files, truth):
    """Right, except that ten ants are called bee, four dogs cat, and one cat is unreadable."""
    out = tmp_path_factory.mktemp("evaluate") / "run"
    adapt(*vector_files, out=out)
    y = truth["y"]
    labels = np.where(y == "dog", "unknown", y)
    labels[np.flatnonzero(y == "ant")[:10]] = "bee"
    labels[np.flatnonzero(y == "dog")[:4]] = "cat"
    labels[np.flatnonzero(y == "cat")[0]] = ""
    set_labels(out, labels)
    return out


def test_json_holds_the_scores_the_confusion_and_the_mistakes(outland, run, vector_files, truth):
    result = json.loads(outland("evaluate", run, "--truth", vector_files[1], "--json").stdout)
    assert result["recall"] == {"ant": 75, "bee": 100, "cat": 97.5, "unknown": 90}
    os_star = 272.5 / 3
    assert [result[name] for name in ("os_star", "unk", "os", "all", "hos", "auroc")] == approx(
        [os_star, 90, 90.625, 90.625, 2 * os_star * 90 / (os_star + 90), 95]
    )
    assert result["intervals"] is None
    assert result["confusion"]["cat"] == {"cat": 39, "(unreadable)": 1}
    first_dog = str(np.flatnonzero(truth["y"] == "dog")[0])
    assert list(result["mistakes"][1].values()) == ["dog", "cat", 4, first_dog]


def test_the_text_shows_the_matrix_and_the_mistakes(run, vector_files):
    lines = [
        " ".join(line.split()) for line in describe_scores(score(run, vector_files[1])).split("\n")
    ]
    assert "A ant 30 10 . . . 75.0" in lines
    assert any(line.startswith("10 ant labelled bee") for line in lines)


def test_shuffled_and_partial_arrays_are_matched_by_content(run, truth, tmp_path):
    order = np.random.default_rng(0).permutation(160)
    np.savez(tmp_path / "shuffled.npz", x=truth["x"][order], y=truth["y"][order])
    assert score(run, tmp_path / "shuffled.npz")["all"] == approx(90.625)
    ants = truth["y"] == "ant"
    np.savez(tmp_path / "ants.npz", x=truth["x"][ants], y=truth["y"][ants])
    result = score(run, tmp_path / "ants.npz")
    assert (result["scored"], result["recall"], result["hos"]) == (40, {"ant": 75}, None)


def test_rows_never_count_by_their_order_alone(run, truth, tmp_path):
    np.savez(tmp_path / "all.npz", x=np.zeros((160, 2)), y=truth["y"])
    with pytest.raises(InputError, match="No item of"):
        score(run, tmp_path / "all.npz")
    with pytest.raises(InputError, match="Only their order"):
        score(run, write_rows(tmp_path / "labels.csv", ["label"], *truth["y"][:, None]))


def test_a_table_of_some_items_gives_intervals(run, truth, tmp_path):
    rows = [(row, label if row % 2 else "") for row, label in enumerate(truth["y"])]
    sample = write_rows(tmp_path / "some.csv", ("item", "label"), *rows[::-1], (999, "ant"))
    with pytest.warns(OutlandWarning, match="not among the predictions"):
        result = score(run, sample)
    assert result["scored"] == 80
    low, high = result["intervals"]["hos"]
    assert 70 < low < result["hos"] < high < 100
    assert f"{low:.1f} to {high:.1f}" in describe_scores(result)


def test_an_audit_may_be_typed_as_loosely_as_corrections(run, truth, tmp_path):
    bee = np.flatnonzero(truth["y"] == "bee")[0]
    sheet = write_rows(tmp_path / "audit.csv", ("Item", "Label"), (f"{bee}.0", " Bee"))
    assert score(run, sheet)["recall"] == {"bee": 100}


def test_corrected_items_are_left_out(vector_files, truth, tmp_path):
    given = write_rows(tmp_path / "fix.csv", ("item", "label"), *enumerate(truth["y"][:5]))
    adapt(*vector_files, out=tmp_path / "run", corrections=given)
    result = score(tmp_path / "run", vector_files[1])
    assert (result["scored"], result["corrected"], result["intervals"]) == (155, 5, None)
    with pytest.raises(InputError, match="as a correction"):
        score(tmp_path / "run", given)

    # Rows 0 to 4 of another input are other items.
    lines = (tmp_path / "run/predictions.csv").read_text().splitlines()
    (tmp_path / "later.csv").write_text("\n".join(lines[:21]))
    assert score(tmp_path / "run", given, tmp_path / "later.csv")["scored"] == 5


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """Class folders whose file names repeat, as a camera's do."""
    folder, rng = tmp_path_factory.mktemp("pictures"), np.random.default_rng(0)
    for name in ("ant", "bee"):
        (folder / name).mkdir()
        for number in range(6):
            pixels = rng.integers(256, size=(8, 8), dtype=np.uint8)
            Image.fromarray(pixels).save(folder / name / f"{number}.png")
    return folder


def run_on_copies(pictures, folder, new_name):
    """A run with every label right, on a flat folder of the pictures under other names."""
    (folder / "flat").mkdir()
    files = {new_name(k, file): file for k, file in enumerate(sorted(pictures.rglob("*.png")))}
    for name, file in files.items():
        shutil.copy(file, folder / "flat" / name)
    adapt(pictures, folder / "flat", out=folder / "run", encoder="none")
    set_labels(folder / "run", [files[name].parent.name for name in sorted(files)])
    return folder / "run"


def test_renamed_files_are_matched_by_content(pictures, tmp_path):
    run = run_on_copies(pictures, tmp_path, lambda k, _: f"{k * 5 % 12}.png")
    result = score(run, pictures)
    assert (result["scored"], result["all"]) == (12, 100)
    rows = [(file, file.parent.name) for file in pictures.rglob("[0-2].png")]
    result = score(run, write_rows(tmp_path / "truth.csv", ("photo", "label"), *rows))
    assert (result["scored"], result["all"]) == (6, 100)


def test_files_are_matched_once_the_target_is_gone(pictures, tmp_path):
    run = run_on_copies(pictures, tmp_path, lambda k, file: f"{file.parent.name}{file.name}")
    shutil.rmtree(tmp_path / "flat")
    rows = [(f"old/{f.parent.name}{f.name}", f.parent.name) for f in pictures.rglob("*.png")]
    for truth in pictures, write_rows(tmp_path / "truth.csv", ("photo", "label"), *rows):
        result = score(run, truth)
        assert (result["scored"], result["all"]) == (12, 100)


def test_bad_input_is_refused(refusal, run, truth, tmp_path):
    np.savez(tmp_path / "bare.npz", x=truth["x"])
    assert "has no labels" in refusal("evaluate", run, "--truth", tmp_path / "bare.npz")
    assert "summary.json" in refusal("evaluate", tmp_path, "--truth", tmp_path / "bare.npz")
    with pytest.raises(InputError, match="has no labels"):
        score(run, write_rows(tmp_path / "empty.csv", ("item", "label"), (0, "")))


@pytest.mark.parametrize("id_column", [None, "code"])
def test_the_users_own_table_is_truth_in_any_order_and_in_part(clusters, id_column, tmp_path):
    def rows(classes, seed):
        x, y = clusters(classes, seed=seed)
        return [(f"c{k}", *x[k, :8], y[k]) for k in range(len(y))]

    header, cells = ("code", *"abcdefgh", "Kind"), rows(["ant", "bee", "dog"], 1)
    source = write_rows(tmp_path / "source.csv", header, *rows(["ant", "bee"], 0))
    target = write_rows(tmp_path / "target.csv", header, *cells)
    columns = ColumnChoices(label="kind", id=id_column)
    adapt(source, target, out=(run := tmp_path / "run"), **vars(columns))
    set_labels(run, [row[-1].replace("dog", "unknown") for row in cells])
    assert score(run, target)["all"] == 100
    result = score(run, write_rows(tmp_path / "part.csv", header, *cells[::-3]))
    assert (result["scored"], result["all"]) == (40, 100)
    first = "c0" if id_column else 0
    with pytest.raises(InputError, match="two labels"):
        score(run, write_rows(tmp_path / "two.csv", ("item", "label"), (first, "a"), (first, "b")))
