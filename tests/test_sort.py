import csv
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

from outland import InputError, adapt
from outland.data.read import ColumnChoices
from outland.runs.run import open_run
from outland.runs.sorted_images import Names
from outland.store.predictions_file import read_predictions

pytestmark = pytest.mark.filterwarnings("ignore::outland.OutlandWarning")


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def write_rows(path, rows, **dialect):
    with path.open("w", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


@pytest.fixture
def photo_run(tmp_path):
    """Corrections fix every label. File names repeat between folders, and one file is broken."""
    rng = np.random.default_rng(0)
    for folder in ("source/ant", "source/bee", "target/one", "target/two"):
        (tmp_path / folder).mkdir(parents=True)
        for k in range(3):
            pixels = rng.integers(256, size=(8, 8), dtype=np.uint8)
            Image.fromarray(pixels).save(tmp_path / folder / f"{k}.png")
    (tmp_path / "target/broken.jpg").write_text("not an image")
    labels = {"one/0": "ant", "two/0": "ant", "one/1": "../../up", "two/1": "/tmp/Ant"}
    labels |= {"one/2": ":tmp:ant", "two/2": "unknown"}
    rows = [("item", "label"), *((f"{item}.png", label) for item, label in labels.items())]
    inputs = tmp_path / "source", tmp_path / "target"
    adapt(
        *inputs,
        encoder="none",
        out=tmp_path / "run",
        corrections=write_rows(tmp_path / "fix.csv", rows),
    )
    return tmp_path / "run"


def test_images_are_copied_into_safe_folders(outland, photo_run, tmp_path):
    before = contents(tmp_path)
    outland("sort", photo_run, "--out", tmp_path / "deep/sorted")
    places = {
        "_tmp_ant-2/2.png": "one/2.png",
        "ant/0.png": "one/0.png",
        "ant/0-2.png": "two/0.png",
        "_._.._up/1.png": "one/1.png",
        "_tmp_Ant/1.png": "two/1.png",
        "unknown/group-1/2.png": "two/2.png",
        "unreadable/broken.jpg": "broken.jpg",
    }
    copies = {f"deep/sorted/{copy}": before[f"target/{item}"] for copy, item in places.items()}
    assert contents(tmp_path) == before | copies


@pytest.mark.parametrize("name", ["..", ".", "a/../..", "C:\\x", "nul", "a\0b", "é" * 300, " x."])
def test_any_class_name_becomes_one_visible_folder(name, tmp_path):
    names = Names()
    for safe in (names.claim(name), names.claim(name)):
        (tmp_path / safe).mkdir()
        assert (tmp_path / safe).resolve().parent == tmp_path.resolve()
        assert safe == safe.strip(". ") != "nul"


def test_nothing_is_replaced_and_no_input_is_written_to(photo_run, tmp_path):
    open_run(photo_run).sort(tmp_path / "sorted")
    before = contents(tmp_path)
    for out, reason in {
        "sorted": "never replaces",
        "target": "destroy the input",
        "target/sorted": "inside the input",
        "source/new": "inside the input",
        "sorted.csv": "must be a folder",
    }.items():
        with pytest.raises(InputError, match=reason):
            open_run(photo_run).sort(tmp_path / out, overwrite=True)
    assert contents(tmp_path) == before


def test_a_target_that_moved_or_changed(photo_run, tmp_path):
    moved = (tmp_path / "target").rename(tmp_path / "moved")
    with pytest.raises(InputError, match="--target"):
        open_run(photo_run).sort(tmp_path / "sorted")
    assert open_run(photo_run, target=moved).sort(tmp_path / "sorted").total() == 7
    shutil.copy(moved / "one/0.png", moved / "new.png")
    with pytest.raises(InputError, match="gained items"):
        open_run(photo_run, target=moved).sort(tmp_path / "again")
    (moved / "one/0.png").unlink()
    assert open_run(photo_run, target=moved).sort(tmp_path / "renamed").total() == 7
    (moved / "new.png").unlink()
    with pytest.raises(InputError, match="no longer has"):
        open_run(photo_run, target=moved).sort(tmp_path / "again")


def test_images_in_an_array_become_png_files_and_vectors_are_refused(vector_files, tmp_path):
    x = np.random.default_rng(0).integers(256, size=(12, 8, 8), dtype=np.uint8)
    np.savez(images := tmp_path / "images.npz", x=x, y=np.arange(12) % 2)
    adapt(images, images, out=tmp_path / "run", encoder="none")
    open_run(tmp_path / "run").sort(tmp_path / "sorted")
    files = sorted((tmp_path / "sorted").rglob("*.png"), key=lambda file: int(file.stem))
    np.testing.assert_array_equal([Image.open(file) for file in files], x)

    adapt(*vector_files, out=tmp_path / "vectors")
    with pytest.raises(InputError, match="holds vectors"):
        open_run(tmp_path / "vectors").sort(tmp_path / "sorted.csv")


def table_run(folder, clusters, **columns):
    def rows(classes, seed):
        x, y = clusters(classes, each=20, seed=seed)
        for k, (values, label) in enumerate(zip(x, y, strict=True)):
            yield f"{k:03}", *(f"{value:.2f}" for value in values[:4]), "=1+1", label

    header = "code", "a", "b", "c", "d", "@note", "Label"
    source = write_rows(folder / "source.csv", [header, *rows(["ant", "bee"], 0)])
    cells = list(rows(["ant", "bee", "dog"], 1))
    target = write_rows(folder / "target.csv", [["Export"], [], header, *cells], delimiter=";")
    choices = ColumnChoices(label="label", ignore=("@note", "code")[: 2 - len(columns)], **columns)
    adapt(source, target, out=folder / "run", **vars(choices))
    return cells, read_predictions(folder / "run/predictions.csv")


def test_a_table_comes_back_with_its_own_cells_and_the_results(clusters, tmp_path):
    cells, predictions = table_run(tmp_path, clusters)
    open_run(tmp_path / "run").sort(tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert (
        ",".join(header[5:]) == "'@note,Label,outland_label,confidence,unknown_score,closest,group"
    )
    assert [row[:7] for row in rows] == [[*row[:5], "'=1+1", row[6]] for row in cells]
    assert [row[7] for row in rows] == predictions.labels
    assert [int(row[11] or 0) for row in rows] == predictions.groups.tolist()
    with pytest.raises(InputError, match="--overwrite"):
        open_run(tmp_path / "run").sort(tmp_path / "out.csv")
    with pytest.raises(InputError, match="destroy the input"):
        open_run(tmp_path / "run").sort(tmp_path / "target.csv", overwrite=True)
    with pytest.raises(InputError, match="is a table"):
        open_run(tmp_path / "run").sort(tmp_path / "folder")

    for name, read in {"out.xlsx": pl.read_excel, "out.parquet": pl.read_parquet}.items():
        open_run(tmp_path / "run").sort(tmp_path / name)
        table = read(tmp_path / name)
        assert table.row(7)[:7] == ("007", *map(float, cells[7][1:5]), "=1+1", cells[7][6])
        assert table["outland_label"].to_list() == predictions.labels


def reverse_rows(table: Path):
    lines = table.read_text().splitlines()
    table.write_text("\n".join([*lines[:3], *lines[:2:-1]]))


@pytest.mark.parametrize("columns", [{}, {"id": "code"}])
def test_a_reordered_table_gets_each_rows_own_results(clusters, tmp_path, columns):
    cells, predictions = table_run(tmp_path, clusters, **columns)
    reverse_rows(tmp_path / "target.csv")
    open_run(tmp_path / "run").sort(tmp_path / "out.csv")
    table = pl.read_csv(tmp_path / "out.csv", infer_schema=False)
    expected = zip((row[0] for row in cells), predictions.labels, strict=True)
    assert table["code", "outland_label"].rows() == list(expected)[::-1]


def test_a_table_of_image_paths_sorts_into_folders(photo_run, tmp_path):
    files = sorted((tmp_path / "source").rglob("*.png"))
    rows = [(file.relative_to(tmp_path), file.parent.name) for file in files]
    table = write_rows(tmp_path / "photos.csv", [("photo", "label"), *rows])
    for source in (table, tmp_path / "source"):
        adapt(source, table, out=photo_run, overwrite=True, encoder="none")
        open_run(photo_run).sort(out := tmp_path / f"sorted-{source.stem}")
        assert sorted(contents(out).values()) == sorted(file.read_bytes() for file in files)


def pictures_in_memory():
    rng = np.random.default_rng(0)
    return [rng.integers(256, size=(8, 8 + k), dtype=np.uint8) for k in range(6)]


def test_pictures_given_in_memory_outlast_answers_and_their_first_folder(tmp_path):
    pictures, labels = pictures_in_memory(), ["ant", "bee"] * 3
    adapt(pictures, pictures, y=labels, encoder="none", out=tmp_path / "first")
    run = open_run(tmp_path / "first")
    run.answer(dict(enumerate(labels)))
    run.save(tmp_path / "second")
    shutil.rmtree(tmp_path / "first")
    assert open_run(tmp_path / "second").sort(tmp_path / "sorted") == {"ant": 3, "bee": 3}
    bees = [np.asarray(Image.open(file)) for file in sorted(tmp_path.glob("sorted/bee/*"))]
    assert [each.tolist() for each in bees] == [each.tolist() for each in pictures[1::2]]


def test_texts_given_in_memory_become_a_table(sentence_folder, tmp_path):
    texts, labels = ["w1 w2", " w3 w4 ", "", "w1 w5\n", "w3 w6"], ["ant", "bee", "ant", "bee"]
    source, answers = list(filter(None, texts)), dict(zip([0, 1, 3, 4], labels, strict=True))
    options = {"encoder": str(sentence_folder), "corrections": answers, "out": tmp_path / "run"}
    for run in adapt(source, texts, y=labels, **options), open_run(tmp_path / "run"):
        run.sort(tmp_path / "sorted.parquet", overwrite=True)
        table = pl.read_parquet(tmp_path / "sorted.parquet").fill_null("")
        assert table["text"].str.strip_chars().to_list() == list(map(str.strip, texts))
        assert table["label"].to_list() == ["ant", "bee", "", "ant", "bee"]


def test_the_copy_of_a_replaced_runs_target_goes_with_it(vector_files, tmp_path):
    pictures = pictures_in_memory()
    adapt(pictures, pictures, y=["ant", "bee"] * 3, encoder="none", out=tmp_path / "run")
    (tmp_path / "run/target.txt").write_text("my own notes")
    adapt(*vector_files, out=tmp_path / "run", overwrite=True)
    assert [file.name for file in tmp_path.glob("run/target*")] == ["target.txt"]
