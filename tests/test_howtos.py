"""The commands and code in the how-tos, run as they are written."""

import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image
from sklearn.datasets import load_sample_images

from outland.store.predictions_file import read_predictions

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, flags=re.DOTALL)


@pytest.fixture
def follow(tmp_path, outland):
    def run(page):
        for line in "".join(blocks(page, "sh")).splitlines():
            program, *arguments = shlex.split(line)
            assert program == "outland"
            outland(*arguments, cwd=tmp_path)

    return run


def test_photos(tmp_path, follow):
    for name, pixels in zip(["temple", "flower"], load_sample_images().images, strict=True):
        for k, folder in enumerate([f"catalogue/{name}"] * 4 + ["field/2024-06"] * 3 + ["later"]):
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels[:, 37 * k % 110 :]).save(tmp_path / folder / f"{name}{k}.JPG")
    follow("photos.md")
    closest = read_predictions(tmp_path / "run" / "predictions.csv").closest
    assert closest == ["flower"] * 3 + ["temple"] * 3
    assert len(list((tmp_path / "sorted").rglob("*.JPG"))) == 6
    assert read_predictions(tmp_path / "later.csv").closest == ["flower", "temple"]


def test_tables(tmp_path, follow):
    centres = {"normal": (60, 0.3), "overheating": (90, 0.3), "loose": (75, 2.5)}
    rng = np.random.default_rng(0)

    def readings(states, letter):
        rows = [
            (f"{letter}-{k:03}", *rng.normal(centres[state], (2, 0.03)), site, letter, state)
            for k, (state, site) in enumerate(
                (state, site) for site in ("north", "south") * 20 for state in states
            )
        ]
        header = blocks("tables.md", "csv")[0].splitlines()[0].split(",")
        return pl.DataFrame(rows, schema=header, orient="row")

    readings(["normal", "overheating"], "A").write_csv(tmp_path / "last_year.csv")
    target = readings(centres, "B")
    target.drop("state").write_excel(tmp_path / "this_year.xlsx")
    readings(["overheating"], "C").head(1).write_csv(tmp_path / "next_week.csv")
    follow("tables.md")
    rows = read_predictions(tmp_path / "run" / "predictions.csv")
    assert rows.items == target["serial"].to_list()
    assert (pl.Series(rows.labels) == target["state"].replace("loose", "unknown")).mean() > 0.9
    assert len(pl.read_csv(tmp_path / "this_year_labelled.csv")) == len(target)
    later = read_predictions(tmp_path / "next_week_labels.csv")
    assert (later.items, later.closest) == (["C-000"], ["overheating"])


def test_text(tmp_path, follow):
    english, german = [blocks("text.md", "csv")[0].strip()], ["message"]
    for day, tag in (("Monday", "Montag"), ("Friday", "Freitag"), ("Sunday", "Sonntag")):
        english += [f"Will it be sunny on {day}?,weather", f"Set an alarm for {day},alarm"]
        german += [f"Wird es am {tag} regnen?", f"Stelle für {tag} einen Wecker"]
    inbox = ["message", "Wie wird das Wetter, morgen früh?"]
    for name, lines in (("english", english), ("german", german), ("inbox", inbox)):
        (tmp_path / f"{name}.csv").write_text("\n".join(lines), encoding="utf-8")
    follow("text.md")
    closest = read_predictions(tmp_path / "run" / "predictions.csv").closest
    assert closest == ["weather", "alarm"] * 3
    assert read_predictions(tmp_path / "inbox_labels.csv").closest == ["weather"]


def test_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(blocks("python.md", "python")), names)
    assert len(names["run"].said.answers) == 10
    assert names["run"].evaluate(names["truth"])["all"] > 70
    truth = np.where(names["digits"][900:] < 6, names["digits"][900:], -1)
    assert np.mean(names["model"].target_labels_ == truth) > 0.7
    assert np.mean(names["pipeline"].predict(names["X_target"]) == truth) > 0.7
