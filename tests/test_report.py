import csv
import json
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from PIL import Image

from outland import adapt
from outland.data.identity import Roster
from outland.data.items import Images, Items
from outland.edits import Said
from outland.encoders.base import Encoded
from outland.encoders.images import Pixels
from outland.predictor import Predictions
from outland.report import charts, render_report
from outland.report.content import Column
from outland.report.layout import lay_out
from outland.report.outcome import Outcome
from outland.report.selection import Selection
from outland.report.traits import keywords, traits
from outland.report.wording import percent, without_folders
from outland.runs.audit import audit_rows
from outland.sources.examples import Examples

pytestmark = pytest.mark.filterwarnings("ignore::outland.OutlandWarning")


def words_of(page):
    return " ".join(re.sub(r"<style.*?</style>|<[^>]*>", " ", page, flags=re.DOTALL).split())


def read_rows(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


def test_a_table_report_names_columns_and_gives_nothing_else_away(clusters, tmp_path):
    folder = tmp_path / "secret plans"
    folder.mkdir()
    for name, classes in {"source": ["ant", "bee", "cat"], "target": ["ant", "bee", "dog"]}.items():
        x, y = clusters(classes, seed=len(classes[2]) + len(name))
        lines = [",".join([*"abcdefgh", "heat", "owner", "label"])]
        for k, (values, label) in enumerate(zip(x, y, strict=True)):
            heat = values[8] % 1 + 50 * (label == "dog")
            lines.append(",".join([*map(str, values[:8]), str(heat) * (k > 0), "private", label]))
        (folder / f"{name}.csv").write_text("\n".join(lines))
    summary = adapt(
        folder / "source.csv", folder / "target.csv", ignore="owner", out=tmp_path / "run"
    ).summary
    page = (tmp_path / "run/report.html").read_text(encoding="utf-8")
    text = words_of(page)
    assert f"{summary['counts']['unknown'] / 120:.0%} of 120 items are unknown, in" in text
    assert "1 class seems absent or very rare in the target: cat." in text
    assert re.search(r"What sets it apart this group \w+ in the (source|target) heat 50", text)
    assert "Empty cells of target.csv" in text
    for private in ("secret", "plans", "private", "dog", str(tmp_path)):
        assert private not in page
    assert {"groups", "report"} < set(summary["timings"])


def test_the_page_stays_small_for_a_million_noisy_images_of_many_classes(tmp_path):
    """Noise makes the largest thumbnails. The fit is a small one, blown up."""
    rng = np.random.default_rng(0)
    n_items, n_classes = 1_000_000, 3000
    np.savez(small := tmp_path / "small.npz", x=rng.normal(size=(40, 4)), y=np.arange(40) % 2)
    run = adapt(small, small)
    classes = np.array([f"class {k}" for k in range(n_classes)])
    score = rng.random(n_items, dtype=np.float32)
    closest = rng.integers(n_classes, size=n_items)

    class Sparse(Predictions):
        """A million rows of 3,000 probabilities would not fit in memory."""

        closest = property(lambda _: closest)
        confidence = property(lambda _: np.maximum(score, 1 - score))

    labels = np.arange(4 * n_classes) % n_classes
    vectors = rng.normal(size=(n_items, 4)).astype(np.float32)
    noise = Image.fromarray(255 * rng.integers(2, size=(112, 112, 3), dtype=np.uint8))
    run.labelled = Sparse(classes, "unknown", score, score, score > 0.5, {})
    run.fitted = run.predictor = replace(run.predictor, encoder=Pixels(2, 1), classes=classes)
    source = replace(Examples.given(vectors[: len(labels)], labels), rows=np.arange(len(labels)))
    counts = np.append(np.bincount(labels), 0)
    run.state = replace(run.state, classes=tuple(classes), source=source, source_counts=counts)
    run.said, run.readable = Said.of([], classes), np.arange(n_items)
    run.target_vectors = Encoded(vectors)
    run.groups = rng.integers(1, 500, n_items) * (score > 0.5)
    run.source, run.target = (Items(Images([noise] * n), range(n)) for n in (len(labels), n_items))
    run.roster = Roster(range(n_items), np.arange(1, n_items + 1, dtype=np.uint64))
    page = tmp_path / "report.html"
    page.write_text(render_report(run, audit_rows(run.roster.keys, (), 0)), encoding="utf-8")
    assert page.read_text(encoding="utf-8").count("data:image/jpeg") > 1000
    assert page.stat().st_size < 10_000_000


@pytest.mark.parametrize("threshold", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("n_items", [1, 30])
def test_extreme_targets_get_a_report(vector_files, n_items, threshold, tmp_path):
    np.save(tmp_path / "same.npy", np.zeros((n_items, 16)))
    adapt(vector_files[0], tmp_path / "same.npy", threshold=threshold, out=tmp_path / "run")
    page = (tmp_path / "run/report.html").read_text(encoding="utf-8")
    assert f"of {n_items} item" in words_of(page)
    assert not re.search(r'["\s>]nan["\s<]', page)


def test_the_map_keeps_neighbours_together(clusters):
    x, y = clusters(["ant", "bee", "cat", "dog", "elk", "fox"])
    places = lay_out(x[:100], x[100:])
    distances = np.abs(places[:, None] - places) + 9 * np.eye(len(y))
    assert (y[distances.argmin(axis=1)] == y).all()
    assert distances[y[:, None] != y].min() > 0.05


def test_traits_and_keywords_are_what_differs():
    rng = np.random.default_rng(0)
    columns = [
        Column(0, "same"),
        Column(1, "hot"),
        Column(2, "hue", "red"),
        Column(3, "hue", "tan"),
    ]
    group, others = rng.normal(size=(2, 200, 4))
    group[:, 1] += 3
    group[:, 2:], others[:, 2:] = [0, 1], [1, 0]
    found = traits(columns, group, others)
    assert [trait.column for trait in found] == [columns[3], columns[1]]
    assert found[1].group[1] == pytest.approx(3, abs=0.3)
    texts = ["Please play jazz", "please PLAY rock", "play it, please"]
    assert keywords(texts, ["please wake me", "rain today"]) == ["play"]


def test_curves_show_losses_and_not_diagnostics():
    history = [{"epoch": 1, "source": 2.0, "gev/shape": 0.1}, {"epoch": 3, "source": 0.5, "mmd": 1}]
    source, mmd = charts.curves(history)
    assert (source.name, source.high, source.low, mmd.name) == ("source", 2.0, 0.5, "mmd")
    assert source.points.endswith("0.0,0.0 100.0,100.0")


def test_wording():
    assert [percent(share) for share in (0, 0.001, 0.5, 0.999)] == [
        "0%",
        "under 1%",
        "50%",
        "over 99%",
    ]
    text = r"/my data/a.csv, C:\Users\me\b.csv and ~/c/d.png lack alarm/set/now or 1/2."
    expected = "a.csv, b.csv and d.png lack alarm/set/now or 1/2."
    assert without_folders(text, ["/my data/a.csv"]) == expected


def test_the_audit_is_a_random_sample_that_corrections_hardly_change():
    keys = np.arange(10_000)
    first = audit_rows(keys, (), seed=0)
    assert len(set(first)) == 100
    assert 4000 < first.mean() < 6000
    assert audit_rows(keys, {first[0]}, seed=0)[:99].tolist() == first[1:].tolist()
    assert keys[::-1][audit_rows(keys[::-1], (), seed=0)].tolist() == first.tolist()
    assert sorted(audit_rows(keys[:5], {2}, seed=0)) == [0, 1, 3, 4]


def test_the_users_labels_in_a_run_folder_outlive_its_replacement(vector_files, tmp_path):
    adapt(*vector_files, out=(run := tmp_path / "run"))
    header, first, *rest = read_rows(run / "audit.csv")
    assert (header, len(rest), first[1]) == (["item", "label", "key"], 99, "")
    adapt(*vector_files, out=run, overwrite=True, seed=1)
    assert read_rows(run / "audit.csv")[1] != first
    sheets = {"audit.csv": f"item,label\n{first[0]},ant\n", "fix.csv": "item,label\n3,bee\n"}
    for name, text in sheets.items():
        (run / name).write_text(text)
    adapt(*vector_files, out=run, overwrite=True, corrections=run / "fix.csv")
    assert json.loads((run / "summary.json").read_text())["corrected"] == ["3"]
    assert {name: (run / name).read_text() for name in sheets} == sheets


@pytest.mark.parametrize("threshold", [0.0, 1.0])
@pytest.mark.parametrize("features", ["colour", "photo,colour"])
def test_tables_of_categories_and_pictures_get_a_report(features, threshold, tmp_path):
    rng = np.random.default_rng(0)
    for name, colours in {"source": ["red", "tan"], "target": ["red", "<b>", ""]}.items():
        lines = [f"{features},label"]
        for k in range(24):
            Image.fromarray(rng.integers(256, size=(8, 8), dtype=np.uint8)).save(
                photo := tmp_path / f"{name}{k}.png"
            )
            cells = {"photo": str(photo), "colour": colours[k % len(colours)]}
            lines.append(",".join([*map(cells.get, features.split(",")), "ab"[k % 5 % 2]]))
        (tmp_path / f"{name}.csv").write_text("\n".join(lines))
    options = {"encoder": "none", "threshold": threshold}
    adapt(tmp_path / "source.csv", tmp_path / "target.csv", out=tmp_path / "run", **options)
    page = (tmp_path / "run/report.html").read_text(encoding="utf-8")
    assert ("data:image/jpeg" if "photo" in features else ">&lt;b&gt;</td>") in page
    assert str(tmp_path) not in page


def test_groups_that_lie_close_together_are_pointed_out(clusters):
    x, y = clusters(["ant", "bee", "cat"])
    target, truth = clusters(["ant", "bee", "cat", "dog", "elk"], seed=1)
    run = adapt(x, target, y=y)
    run.groups = np.select([truth == "elk", truth == "dog"], [1, 2 + np.arange(len(truth)) % 2])
    assert Selection(run, Outcome(run)).alike == {1: [], 2: [3], 3: [2]}


def test_a_chain_and_a_column_get_timelines(clusters):
    def month(classes, seed):
        x, y = clusters(classes, seed=seed)
        sites = np.where(y == "ant", "north", "south")
        return pl.DataFrame(x).with_columns(site=sites), y

    source, y = month(["ant", "bee"], 0)
    first = adapt(source, month(["ant", "bee", "dog"], 1)[0], y=y, ignore="site")
    second = adapt(first, month(["ant", "bee", "elk"], 2)[0], by="site")
    page = render_report(second, np.arange(0))
    text = words_of(page)
    assert "New since last time: group 2 . No longer seen: group 1 ." in text
    assert "group 2 new · 40 ant 40 40 bee 40 40 group 1 40 · all items 120 120" in text
    assert re.search("north south group 2 · 40 .*ant 40 · all items 40 80", text)
    assert "Source · 0" not in text
    assert all(f'id="{name}"' in page for name in re.findall(r'<a href="#([^"]+)"', page))
