"""Whole reviews through the real command, in Chromium and in Firefox."""

import signal
import subprocess
import sys

import numpy as np
import pytest
from browsers import read_sheet, until
from sklearn.datasets import load_digits

import outland
from outland.store.journal import read_edits

pytestmark = pytest.mark.filterwarnings("ignore::outland.OutlandWarning")


@pytest.fixture
def start():
    """Starts `outland review`, and returns the process and its link."""
    started = []

    def review(run):
        command = [sys.executable, "-m", "outland", "review", str(run), "--no-browser"]
        started.append(process := subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return process, process.stdout.readline().split()[1]

    yield review
    for process in started:
        with process:
            process.kill()


def answer(page, truth):
    """With the answer's key, if it is among the choices. A number can be typed without N."""
    (row,) = page.each("#question", "e.dataset.row")
    keys = dict(page.each(".choice", "[e.dataset.answer, e.firstElementChild.dataset.key]"))
    label = str(truth[int(row)])
    page.press(
        *([keys[label]] if label in keys else [*(["n"] if label > "6" else []), label, "ENTER"])
    )
    until(lambda: page.each("#question", "e.dataset.row") != [row])
    return int(row)


def test_answers_outlast_a_reload_a_second_tab_and_a_kill(page, start, tmp_path):
    digits = load_digits()
    x, y = (digits.images * 15).astype(np.uint8), digits.target
    known, truth = np.flatnonzero(y[:300] < 4), y[900:1300]
    run = tmp_path / "run"
    outland.adapt(x[known], x[900:1300], y=y[known], encoder="none", out=run)
    process, link = start(run)
    page.open(link)
    until(lambda: all(page.each("img", "e.naturalWidth")))
    assert len(page.each(".choice img")) == 12
    rows = [answer(page, truth) for _ in range(3)]
    assert [edit["answers"] for edit in read_edits(run)] == [[[r, str(truth[r])]] for r in rows]
    page.reload()
    page.shows(".progress", "Question 4 of 10")
    page.press("z")
    page.shows(".progress", "Question 3 of 10")
    assert answer(page, truth) == rows[2]
    with page.fresh_tab():
        page.open(link)
        rows.append(answer(page, truth))
    page.shows(".progress", "Question 5 of 10")
    page.press("s")
    page.shows(".progress", "Question 6 of 10")
    rows += [answer(page, truth) for _ in range(5)]
    page.shows("h1", "This round changed")
    assert "unknown →" in page.text(".moves")
    page.click("[data-round]")
    page.shows(".progress", "Question 1 of 10")
    rows.append(answer(page, truth))

    process.kill()
    process.wait()
    page.press("u")
    page.shows("#message", "The review has stopped")
    assert "Question 2 of 10" in page.text(".progress")
    assert outland.open(run).said.answers == {row: str(truth[row]) for row in rows}
    process, _ = start(run)
    process.send_signal(signal.SIGINT)
    assert "is up to date, with 10 answers" in process.communicate()[0]
    labels = read_sheet(run / "predictions.csv")
    assert [labels[str(row)] for row in rows] == [str(truth[row]) for row in rows]


def test_naming_selecting_splitting_merging_and_auditing(page, start, clusters, tmp_path):
    x, y = clusters(["ant", "bee", "cat"])
    target, truth = clusters(["ant", "bee", "cat", "dog", "elk"], each=70, shift=0.3, seed=1)
    run = tmp_path / "run"
    outland.adapt(x, target, y=np.where(y == "cat", "bee", y), out=run)
    _, link = start(run)

    def counts():
        return {name: n for name, n in outland.open(run).summary["counts"].items() if n}

    page.open(link + "overview")
    page.click("#group-1 [data-box=group]")
    page.press("first", "ENTER")
    page.shows("#message", "Saved: 8 items as first.")
    page.click("#update")
    page.shows("h1", "20% of 350 items are unknown, in 1 group")

    page.click("#group-2 [href^=items]")
    page.shows("#items .heading", "1 to 60 of 70")
    page.click(".item .content")
    page.shows("#viewer", "unknown score")
    assert len(page.each("#viewer dt")) == 16
    page.press("ESCAPE")
    page.click("#pick-list")
    page.press("second", "ENTER")
    page.shows("#items .heading", "No item")
    assert counts() == {"ant": 70, "bee": 140, "first": 70, "second": 70}

    page.open(link + "split?label=bee")
    part = truth[int(page.each("[data-box=label]", "e.dataset.row")[0])]
    page.click("[data-box=group]")
    page.press("wasp", "ENTER")
    page.shows("#message", "Saved: 40 items labelled.")
    assert (outland.open(run).labelled.labels == "wasp").tolist() == (truth == part).tolist()

    page.open(link + "names")
    page.click("[aria-label='Rename second']")
    page.press("First", "ENTER")
    page.shows("#query", "Merge “second” into “first”?")
    page.press("ENTER")
    page.shows(".steps", "Renamed second to first")
    page.click("[data-undo='2']")
    page.shows(".undone", "wasp")
    assert counts() == {"ant": 70, "bee": 140, "first": 140}

    page.open(link + "overview")
    page.drag("#map", (-290, -190), (290, 190))
    page.shows("#items h2", "An area of the map")
    page.resize(390, 700)
    page.open(link + "audit")
    page.click("[data-box=label]")
    page.press("ANT ", "ENTER")
    page.shows("#message", "Saved: 1 item as ant.")
    assert page.run("document.documentElement.scrollWidth") <= 390
    until(lambda: outland.open(run).is_as_saved)
    assert list(read_sheet(run / "audit.csv").values())[:2] == ["ant", ""]
