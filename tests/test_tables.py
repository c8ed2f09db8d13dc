"""Tables through adapt, predict and embed."""

import json

import numpy as np
import polars as pl
import pytest
from PIL import Image

from outland import InputError, OutlandWarning, adapt
from outland.data.read import ColumnChoices, read_items
from outland.encoders import choose_encoder
from outland.encoders.base import Compute
from outland.options import Options
from outland.runs.adapt import prepare
from outland.runs.embed import embed
from outland.runs.predict import predict
from outland.store.predictions_file import read_predictions

pytestmark = pytest.mark.filterwarnings("ignore::outland.OutlandWarning")

KIND = ColumnChoices(label="kind")
KNOWN = ["ant", "bee", "cat"]


@pytest.fixture(scope="module")
def frames(clusters):
    def frame(x, y):
        colour = np.array(["red", "blue", "green", "red"])[np.arange(len(y)) % 4]
        return pl.DataFrame(x).with_columns(colour=colour, kind=y)

    return frame(*clusters(KNOWN)), frame(*clusters([*KNOWN, "dog"], shift=0.3, seed=1))


def written(folder, source, target):
    folder.mkdir(exist_ok=True)
    source.write_csv(folder / "source.csv")
    target.write_csv(folder / "target.csv")
    return folder / "source.csv", folder / "target.csv"


def prepared(files, columns=KIND):
    return prepare(*files, None, Options(**vars(columns)))


def run(folder, source, target, columns=KIND, **more):
    adapt(*written(folder, source, target), out=folder / "run", **vars(columns), **more)
    return (folder / "run" / "predictions.csv").read_text()


@pytest.fixture(scope="module")
def plain(tmp_path_factory, frames):
    """The folder of a run on the clean tables, and its predictions."""
    folder = tmp_path_factory.mktemp("plain")
    return folder, run(folder, frames[0], frames[1].drop("kind"))


def test_the_labels_are_right(plain, frames):
    labels = np.array(read_predictions(plain[0] / "run" / "predictions.csv").labels)
    assert np.mean(labels == frames[1]["kind"].replace("dog", "unknown").to_numpy()) > 0.95


CHANGES = {
    "label left in": lambda target: target,
    "label shuffled": lambda target: target.with_columns(pl.col("kind").shuffle(0)),
    "label garbled": lambda target: target.with_columns(kind=pl.lit("1,5")),
    "reordered": lambda target: target.select(target.columns[::-1]),
    "spaces in names": lambda target: target.rename(lambda name: name.replace("_", " ")),
    "extra column": lambda target: target.with_columns(extra=pl.lit("1,234")),
    "capitals": lambda target: target.with_columns(pl.col("colour").str.to_uppercase()).rename(
        str.upper
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_target_columns_are_matched_by_name(tmp_path, plain, frames, change):
    assert run(tmp_path, frames[0], CHANGES[change](frames[1])) == plain[1]


def test_a_missing_column_is_named(tmp_path, plain, frames):
    files = written(tmp_path, frames[0], frames[1].drop("column_3"))
    with pytest.raises(InputError, match=r"target\.csv has no column 'column_3'"):
        prepared(files)
    with pytest.raises(InputError, match=r"target\.csv has no column 'column_3'"):
        predict(plain[0] / "run", files[1], tmp_path / "p.csv", ColumnChoices(), Compute())
    assert not (tmp_path / "p.csv").exists()


def test_identifiers_copies_dates_and_constants_are_named_and_left_out(tmp_path, plain, frames):
    def padded(frame, batch):
        row = pl.int_range(pl.len())
        return frame.with_columns(
            sample_id=row % 7,
            counter=row.shuffle(0) + 1000,
            serial_no=(row * 7919 % 1009) * 13,
            code=pl.format("S-{}", row),
            coded=pl.col("kind").rank("dense"),
            shouted=pl.col("kind").str.to_uppercase(),
            seen=pl.format("{}/01/2024", row % 28 + 1),
            batch=batch,
        )

    assert run(tmp_path, padded(frames[0], 1), padded(frames[1], 2)) == plain[1]
    warnings = " ".join(json.loads((tmp_path / "run" / "summary.json").read_text())["warnings"])
    assert "name the items: 'sample_id', 'counter', 'serial_no', 'code'." in warnings
    assert "repeat the label: 'coded', 'shouted'." in warnings
    assert "dates or times: 'seen'." in warnings
    assert "every item: 'batch'." in warnings


def test_ordinary_columns_stay_features(tmp_path):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "age": rng.integers(18, 90, 60),
            "income": rng.choice(90_000, 60, replace=False),
            "humid": rng.random(60),
            "smoker": rng.choice(["TRUE", "false"], 60),
            "doors": rng.choice(["2", "3", "4", "5+"], 60),
            "ticked": [None, None, "x"] * 20,
            "review": [f"this is review number {k}" for k in range(60)],
            "kind": rng.choice(KNOWN, 60),
        }
    )
    roles = prepared(written(tmp_path, frame, frame)).source.data.roles
    assert list(roles.of.values()) == [*["number"] * 4, "category", "category", "text", "label"]


def test_numbers_with_units_are_not_taken_for_identifiers(tmp_path, frames):
    source = frames[0].with_columns(mass=pl.format("{} kg", "column_0"))
    with pytest.raises(InputError, match=r"line 2, has '.* kg' in the column 'mass'"):
        prepared(written(tmp_path, source, source))


def test_vectors_by_hand(tmp_path):
    (tmp_path / "s.csv").write_text("a,c,kind\n1,red,x\n2,blue,x\n9,red,y\n4,blue,y\n")
    (tmp_path / "t.csv").write_text("c,a,note\nRED,,-\ngreen,5,-\n,n/a,-\n")
    read = prepared((tmp_path / "s.csv", tmp_path / "t.csv"))
    source, target = read.source, read.target
    encoder = choose_encoder(source.data, target.data, "auto", "auto", Compute())
    with pytest.warns(OutlandWarning) as caught:
        encoded = encoder.encode(target.data, Compute())
    np.testing.assert_array_equal(encoded.values, [[np.nan, 0, 1], [5, 0, 0]])  # a, blue, red
    assert encoded.skipped == {2: "all its features are empty"}
    assert "filled in, in the columns 'a'" in str(caught[0].message)
    assert "'green'" in str(caught[1].message)


def test_ids_name_the_items_also_later(tmp_path, frames):
    ids = [f"{k:04}" for k in range(len(frames[1]))]
    target = frames[1].with_columns(tag=pl.Series(ids))
    run(tmp_path, frames[0], target, ColumnChoices(label="kind", id="TAG"))
    assert read_predictions(tmp_path / "run" / "predictions.csv").items == ids
    for name, later, items in (("a", target[5], ["0005"]), ("b", frames[1][5], ["0"])):
        later.write_csv(tmp_path / "later.csv")
        out = tmp_path / f"{name}.csv"
        predict(tmp_path / "run", tmp_path / "later.csv", out, ColumnChoices(), Compute())
        assert read_predictions(out).items == items


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (ColumnChoices(), "needs --label COLUMN.*'colour', 'kind'"),
        (ColumnChoices(label="kind", id="colour"), "line 5, repeats the id 'red'"),
        (ColumnChoices(label="kind", id="tag"), "no column 'tag'"),
        (ColumnChoices(label="kind", ignore=("color",)), "closest is 'colour'"),
        (ColumnChoices(label="kind", text=("kind",)), "both the label and a feature"),
    ],
)
def test_wrong_choices_are_refused(tmp_path, frames, columns, message):
    with pytest.raises(InputError, match=message):
        prepared(written(tmp_path, *frames), columns)


def test_an_ignored_column_need_not_be_in_the_target(tmp_path, plain, frames):
    source = frames[0].with_columns(leak=pl.col("column_0") * 2)
    columns = ColumnChoices(label="kind", ignore=("Leak",))
    assert run(tmp_path, source, frames[1], columns) == plain[1]


def test_dry_run_shows_roles_and_counts_and_writes_nothing(tmp_path, frames, outland):
    files = written(tmp_path, frames[0].with_row_index("id"), frames[1])
    options = "--label", "kind", "--background", "cat", "--dry-run", "--out", tmp_path / "run"
    shown = " ".join(outland("adapt", *files, *options).stdout.split())
    for part in ("(identifier) 'id'", "category 'colour'", "ant 40", "Background: 40", "time: "):
        assert part in shown
    assert not (tmp_path / "run").exists()


def test_embed_reads_a_table_of_many_blocks(tmp_path, frames, monkeypatch):
    monkeypatch.setattr("outland.data.tables.delimited._BLOCK", 4000)
    frame = frames[0].sort("colour").with_columns(name=pl.format("n{}", pl.int_range(120)))
    frame.write_csv(tmp_path / "t.csv")
    embed(tmp_path / "t.csv", tmp_path / "t.npz", ColumnChoices("kind", "name"), Compute())
    with np.load(tmp_path / "t.npz") as saved:
        assert (saved["x"][:, :16] == frame[:, :16].to_numpy()).all()
        assert (saved["x"][:, 16:] == frame["colour"].to_dummies().to_numpy()).all()
        assert saved["y"].tolist() == frame["kind"].to_list()
        assert saved["item"].tolist() == frame["name"].to_list()


@pytest.fixture
def catalogue(tmp_path):
    """A table of photos beside its folder, with Windows paths."""
    (tmp_path / "photos").mkdir()
    rng, rows = np.random.default_rng(0), []
    for k in range(24):
        pixels = rng.integers(0, 30, (8, 8, 3), dtype=np.uint8)
        pixels[..., k % 2] += 200
        Image.fromarray(pixels).save(tmp_path / "photos" / f"{k:02}.png")
        rows.append((f"photos\\{k:02}.png", ["red", "green"][k % 2]))
    return pl.DataFrame(rows, schema=["photo", "kind"], orient="row")


def test_image_column_with_a_missing_file_and_an_empty_cell(tmp_path, catalogue):
    target = pl.concat([pl.DataFrame({"photo": ["gone.png", None], "kind": "?"}), catalogue])
    run(tmp_path, catalogue, target, encoder="none")
    rows = read_predictions(tmp_path / "run" / "predictions.csv")
    assert rows.closest == ["", "", *catalogue["kind"]]
    skipped = json.loads((tmp_path / "run" / "summary.json").read_text())["skipped"]
    assert skipped == {"0": "No such file or directory", "1": "all its features are empty"}
    predict(tmp_path / "run", tmp_path / "photos", tmp_path / "p.csv", ColumnChoices(), Compute())
    assert read_predictions(tmp_path / "p.csv").closest == catalogue["kind"].to_list()


def test_a_table_of_photos_goes_with_a_folder_of_them(tmp_path, catalogue):
    catalogue.write_csv(tmp_path / "s.csv")
    adapt(
        tmp_path / "s.csv", tmp_path / "photos", encoder="none", label="kind", out=tmp_path / "run"
    )
    predict(tmp_path / "run", tmp_path / "s.csv", tmp_path / "p.csv", ColumnChoices(), Compute())
    for file in (tmp_path / "run" / "predictions.csv", tmp_path / "p.csv"):
        assert read_predictions(file).closest == catalogue["kind"].to_list()


def test_gas_sensors(tmp_path, shared_data):
    gas, columns = shared_data / "gas_drift", ColumnChoices(label="gas")
    source = read_items(gas / "batch1.csv", "required", columns)
    reference = np.loadtxt(gas / "batch1.csv", delimiter=",", skiprows=1, usecols=range(128))
    assert source.data.roles.features == source.data.roles.numbers
    assert (source.data.cells.drop("gas").to_numpy() == reference).all()
    summary = adapt(gas / "batch1.csv", gas / "batch2.csv", out=tmp_path, **vars(columns)).summary
    truth = read_items(gas / "batch2.csv", "required", columns).labels
    closest = read_predictions(tmp_path / "predictions.csv").closest
    assert len(summary["classes"]) == 6
    assert np.mean(truth == closest) > 0.4  # chance is a sixth
