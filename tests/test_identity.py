"""Corrections, audits and truth reach the items that they were written for, or are refused."""

import hashlib
import os
import shutil
import struct

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from outland import InputError, OutlandWarning, adapt
from outland.data.identity import item_keys
from outland.data.read import ColumnChoices, read_items
from outland.encoders.base import Compute
from outland.runs.embed import embed
from outland.runs.predict import predict
from outland.runs.run import open_run

pytestmark = pytest.mark.filterwarnings("ignore::outland.OutlandWarning")


class Work:
    """A user's folder. `target` has the true classes beside its features, and t.csv lacks them."""

    def __init__(self, folder, clusters):
        self.folder, self.clusters, self.run = folder, clusters, folder / "run"
        self.source = self.save("s.csv", self.batch(0, ["ant", "bee"]))
        self.target = self.batch(1)
        self.dogs = self.target.index[self.target.label == "dog"][:6]
        self.adapt(self.target)

    def batch(self, seed, classes=("ant", "bee", "dog")):
        x, y = self.clusters(classes, each=20, seed=seed)
        return pd.DataFrame(x.astype(float).round(3)).add_prefix("f").assign(label=y)

    def save(self, name, frame):
        """Whatever else is there was saved before."""
        for file in self.folder.rglob("*"):
            os.utime(file, (file.stat().st_mtime - 0.02,) * 2)
        frame.to_csv(self.folder / name, index=False)
        return self.folder / name

    def adapt(self, target=None, name="t.csv", out="run", fix=None, **columns):
        if target is not None:
            self.save(name, target.drop(columns="label"))
        inputs = self.source, self.folder / name
        return adapt(
            *inputs, corrections=fix, out=self.folder / out, overwrite=True, **columns
        ).summary

    def sheet(self, rows, label, keyed=True):
        sheet = pd.read_csv(self.run / "audit.csv").set_index("item").loc[rows].assign(label=label)
        return sheet.reset_index(names="item")[["item", "label", "key"][: 2 + keyed]]

    def score(self, truth, run="run", predictions=None):
        return open_run(self.folder / run).evaluate(truth, predictions=predictions)


@pytest.fixture
def work(tmp_path, clusters):
    return Work(tmp_path, clusters)


def test_keys_stay_what_users_files_hold(tmp_path):
    (tmp_path / "t.csv").write_text("size,colour,age\n1.5,Red,-0\n")
    roles = ("size", "number"), ("colour", "category"), ("age", "number")
    (key,) = item_keys(read_items(tmp_path / "t.csv", "never").data, roles)
    content = struct.pack("<ff", 0, 1.5) + b"\x1fred"
    assert key == int.from_bytes(hashlib.sha256(content).digest()[:8], "little")


def corrected(summary, target):
    return sorted(target.index[list(map(int, summary["corrected"]))])


CHANGES = {
    "sorted": lambda work: work.target.sort_values("f3"),
    "grown at the top": lambda work: pd.concat(
        [work.batch(2).rename(lambda k: k + 99), work.target]
    ),
    "shrunk": lambda work: work.target[work.target.label != "ant"],
    "columns reordered and added": lambda work: work.target.iloc[::-1, ::-1].assign(note="seen"),
}


@pytest.mark.parametrize("keyed", [True, False])
@pytest.mark.parametrize("name", ["t.csv", "copy.csv"])
@pytest.mark.parametrize("change", CHANGES)
def test_corrections_follow_their_items(work, change, name, keyed):
    fix = work.save("fix.csv", work.sheet(work.dogs, "dog", keyed))
    target = CHANGES[change](work)
    assert corrected(work.adapt(target, name, fix=fix), target) == list(work.dogs)


def test_keys_need_no_run_and_survive_another_order_of_the_sources_columns(work):
    fix = work.save("fix.csv", work.sheet(work.dogs, "dog"))
    work.save("s.csv", work.batch(0, ["ant", "bee"]).iloc[:, ::-1])
    shutil.rmtree(work.run)
    target = work.target[::-1]
    assert corrected(work.adapt(target, fix=fix), target) == list(work.dogs)


@pytest.mark.parametrize("keyed", [True, False])
@pytest.mark.parametrize("name", ["t.csv", "other.csv"])
@pytest.mark.parametrize("out", ["run", "second"])
def test_corrections_are_refused_for_other_items(work, out, name, keyed):
    fix = work.save("fix.csv", work.sheet(work.dogs, "dog", keyed))
    with pytest.raises(InputError, match=r"not in this target|also fit the other items"):
        work.adapt(work.batch(2), name, out, fix)


def test_row_numbers_hold_for_a_new_target_once_it_has_a_run(work):
    fix = work.save("fix.csv", pd.DataFrame({"item": [3], "label": ["dog"]}))
    work.adapt(work.batch(2), "other.csv", "second")
    assert work.adapt(None, "other.csv", "second", fix)["corrected"] == ["3"]


def test_row_numbers_are_refused_once_the_run_has_other_ones(work):
    fix = work.save("fix.csv", work.sheet(work.dogs, "dog", keyed=False))
    work.adapt(work.target[::-1])
    with pytest.raises(InputError, match="was made again"):
        work.adapt(fix=fix)
    with pytest.raises(InputError, match="was made again"):
        work.score(fix)


def test_corrected_items_that_have_left_are_counted(work):
    fix = work.save("fix.csv", work.sheet(work.dogs, "dog"))
    target = work.target.drop(work.dogs[:2])
    summary = work.adapt(target, fix=fix)
    assert corrected(summary, target) == list(work.dogs[2:])
    assert any("2 items of" in warning for warning in summary["warnings"])


def test_two_labels_for_a_moved_item_are_refused(work):
    fix = work.save("fix.csv", work.sheet([5, 5], ["ant", "bee"]))
    with pytest.raises(InputError, match="both 'ant' and 'bee'"):
        work.adapt(work.target[::-1], fix=fix)


def test_ids_that_were_given_out_anew_do_not_mislead(work):
    ids = [f"n{k}" for k in range(60)]
    work.adapt(work.target.assign(tag=ids), id="tag")
    fix = work.save("fix.csv", pd.DataFrame({"item": ["n0", "n1"], "label": "dog"}))
    summary = work.adapt(work.target[::-1].assign(tag=ids), fix=fix, id="tag")
    assert summary["corrected"] == ["n58", "n59"]


def test_renamed_pictures_keep_their_corrections_and_replaced_ones_do_not(tmp_path):
    rng = np.random.default_rng(0)

    def draw(folder):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        for k in range(4):
            pixels = rng.integers(256, size=(8, 8), dtype=np.uint8)
            Image.fromarray(pixels).save(tmp_path / folder / f"{k}.png")

    for folder in "source/ant", "source/bee", "target":
        draw(folder)
    inputs = tmp_path / "source", tmp_path / "target"
    adapt(*inputs, encoder="none", out=(run := tmp_path / "run"))
    (fix := run / "fix.csv").write_text("item,label\n1.png,dog\n")
    (tmp_path / "target/1.png").rename(tmp_path / "target/9.png")
    assert (
        len(
            adapt(*inputs, encoder="none", corrections=fix, out=tmp_path / "b").summary["corrected"]
        )
        == 1
    )
    (tmp_path / "target/9.png").unlink()
    draw("target")
    with pytest.raises(InputError, match="not in this target"):
        adapt(*inputs, encoder="none", corrections=fix, out=run, overwrite=True)


@pytest.mark.parametrize(("keyed", "out"), [(True, "run"), (True, "second"), (False, "second")])
def test_an_audit_follows_its_items(work, keyed, out):
    audit = work.save("run/audit.csv", work.sheet(work.target.index, work.target.label, keyed))
    work.adapt(work.target.sort_values("f0"), out=out)
    result = work.score(audit, out)
    assert (result["scored"], result["all"] > 90) == (60, True)


def test_a_filled_audit_is_kept_and_refused_for_other_items(work):
    audit = work.save("run/audit.csv", work.sheet(work.dogs, "unknown"))
    filled = audit.read_bytes()
    work.adapt(work.batch(2))
    assert audit.read_bytes() == filled
    assert len(pd.read_csv(work.run / "audit-2.csv")) == 60
    with pytest.raises(InputError, match="No item of"):
        work.score(audit)


def test_an_audits_unknown_is_right_once_the_group_has_a_name(work):
    labels = work.target.label.replace("dog", "unknown")
    audit = work.save("run/audit.csv", work.sheet(work.target.index, labels))
    work.adapt(fix=work.save("fix.csv", work.sheet(work.dogs, "hound")))
    assert (pd.read_csv(work.run / "predictions.csv").label == "hound").sum() > 6
    result = work.score(audit)
    assert result["unk"] == 100
    assert "unknown" not in [mistake["truth"] for mistake in result["mistakes"]]


COPIES = {
    "rounded": lambda frame: frame.round(1),
    "half precision": lambda frame: frame.astype(dict.fromkeys(frame.columns[:-1], "float16")),
    "two significant digits": lambda frame: frame.map(
        lambda cell: cell if isinstance(cell, str) else f"{cell:.2g}"
    ),
    "a few columns": lambda frame: frame[["label", "f7", "f2", "f5"]],
    "a sample with stale row numbers": lambda frame: frame[:25].round(2).assign(item=range(25)),
}


@pytest.mark.parametrize("copy", COPIES)
def test_truth_is_found_in_an_inexact_copy(work, copy):
    truth = COPIES[copy](work.target.sample(frac=1, random_state=0))
    result = work.score(work.save("truth.csv", truth))
    assert (result["scored"], result["all"] > 90) == (len(truth), True)


def test_truth_of_other_items_is_refused(work):
    with pytest.raises(InputError, match="No item of"):
        work.score(work.save("truth.csv", work.batch(2)))


def test_later_predictions_are_scored_only_against_their_own_rows(work):
    later = work.batch(2).sort_values("label")
    work.adapt(work.target.sort_values("label"))
    file, out = work.save("later.csv", later), work.folder / "out.csv"
    predict(work.run, file, out, ColumnChoices(), Compute())
    assert work.score(file, predictions=out)["all"] > 90
    with pytest.raises(InputError, match="not those that were predicted"):
        work.score(work.save("truth.csv", later[::-1]), predictions=out)


def test_edited_predictions_are_kept_each_time(work):
    for number in 1, 2:
        frame = pd.read_csv(work.run / "predictions.csv").assign(checked=number)
        edited = work.save("run/predictions.csv", frame).read_bytes()
        work.adapt()
        assert (work.run / f"predictions-edited-{number}.csv").read_bytes() == edited
    work.adapt()
    assert len(list(work.run.glob("predictions*"))) == 3


def test_predictions_sorted_in_a_spreadsheet_still_belong_to_their_items(work):
    frame = pd.read_csv(work.run / "predictions.csv")
    frame["label"] = labels = work.target.label.replace("dog", "café")
    frame.sort_values("label").to_csv(work.run / "predictions.csv", index=False, encoding="cp1252")
    open_run(work.run).sort(work.folder / "out.csv")
    assert pd.read_csv(work.folder / "out.csv").label.tolist() == labels.tolist()


def test_no_command_writes_over_the_users_files(work):
    folder, target, reading = work.folder, work.folder / "t.csv", (ColumnChoices(), Compute())
    later = work.save("later.csv", work.batch(2))
    work.save("run/audit.csv", work.sheet(work.dogs, "unknown"))
    work.save("fix.csv", work.sheet(work.dogs, "dog"))
    (folder / "link.csv").symlink_to(work.source)
    np.savez(folder / "own.npz", data=np.ones(3))
    before = {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    names = "s.csv", "t.csv", "link.csv", "later.csv", "fix.csv", "run/audit.csv"
    for out in (folder / name for name in (*names, "run/predictions.csv")):
        with pytest.raises(InputError, match="choose another --out"):
            predict(work.run, later, out, *reading, overwrite=True)
        with pytest.raises(InputError, match="choose another --out"):
            open_run(work.run).sort(out, overwrite=True)
    for name in "own.npz", "run/items.npz":
        with pytest.raises(InputError, match="choose another --out"):
            embed(target, folder / name, *reading, overwrite=True)
    with pytest.raises(InputError, match="choose another --out"):
        work.adapt(fix=work.run / "predictions.csv")
    assert {file: file.read_bytes() for file in before} == before


def test_blank_rows_are_announced_unless_rows_have_ids(work):
    lines = work.target.assign(tag=range(60)).to_csv(index=False).splitlines()
    (work.folder / "t.csv").write_text("\n".join([*lines[:5], "," * 17, *lines[5:]]))
    with pytest.warns(OutlandWarning, match="Blank rows"):
        predict(work.run, work.folder / "t.csv", work.folder / "o.csv", ColumnChoices(), Compute())
    assert any("Blank rows" in warning for warning in work.adapt()["warnings"])
    assert not any("Blank rows" in warning for warning in work.adapt(id="tag")["warnings"])
