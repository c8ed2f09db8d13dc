"""report.html as a `file:` page, in Chromium and in Firefox."""

import shlex
import sys

import numpy as np
import pytest
from browsers import read_sheet, until
from PIL import Image

from outland import adapt
from outland.runs.run import open_run
from outland.store.predictions_file import read_predictions

pytestmark = pytest.mark.filterwarnings("ignore::outland.OutlandWarning")

MARKUP = '<img src=x onerror="alert(1)">'
MEMBERS, NAME = "#group-1 [data-box=label]", "#group-1 [data-box=group]"


@pytest.fixture
def run(clusters, tmp_path):
    """With two groups."""
    x, y = clusters(["ant", "bee", "cat"])
    target, truth = clusters(["ant", "bee", "cat", "dog", "elk"], shift=0.3, seed=1)
    np.savez(tmp_path / "source.npz", x=x, y=np.where(y == "cat", "ring binder", y))
    np.savez(tmp_path / "target.npz", x=target, y=np.where(truth == "cat", "ring binder", truth))
    adapt(tmp_path / "source.npz", tmp_path / "target.npz", out=tmp_path / "Jo's run")
    return tmp_path / "Jo's run"


def open_report(page, run):
    page.open((run / "report.html").as_uri())


def test_a_review_by_keys_survives_a_reload_and_goes_into_the_run(page, run, outland, tmp_path):
    open_report(page, run)
    assert page.text("h1") == "40% of 200 items are unknown, in 2 groups"
    assert "8 of 40 shown" in page.text("#group-1 .heading")
    page.press(*["TAB"] * 4)
    assert page.each(":focus", "e.ariaLabel") == ["Name of group 1"]
    page.press("dog", "ENTER", "elk", "ENTER", "TAB", "unknown", "ENTER", "DOWN", "ant", "ENTER")
    second = ["unknown", "elk", "ant", *["elk"] * 5]
    assert page.each("#group-2 [data-box=label]", "e.value") == second
    page.click("#class-1 [data-box=label]")
    page.press("half typed")
    page.reload()
    assert page.each("[data-box=group]", "e.value") == ["dog", "elk"]
    assert page.each("#group-2 [data-box=label]", "e.value") == second
    page.click("#class-1 [data-box=label]")
    assert page.each(":focus", "e.value") == ["half typed"]
    page.press("BACKSPACE", "ENTER")
    assert page.text("#message") == "16 items changed"
    first = read_sheet(page.download("corrections", tmp_path))
    assert sorted(first.values()) == sorted(["dog"] * 8 + second)

    program, *arguments = shlex.split(page.each(".command code", "e.textContent")[0])
    assert program == "outland"
    outland(*arguments, cwd=tmp_path)
    assert open_run(run).summary["counts"]["dog"] >= 30

    page.reload()
    assert page.text("#message") == ""
    page.click("#used [aria-label='Rename dog']")
    page.press("hound", "ENTER")
    page.click("#used [aria-label='Rename ant']")
    page.press("BACKSPACE", "ENTER")
    later = {"dog": "hound", "ant": "can't tell"}
    sheet = page.download("corrections", tmp_path)
    assert read_sheet(sheet) == {item: later.get(label, label) for item, label in first.items()}
    inputs = tmp_path / "source.npz", tmp_path / "target.npz"
    assert adapt(*inputs, corrections=sheet).summary["named"] == ["elk", "hound"]


def test_names_are_suggested_folded_questioned_and_undone(page, run):
    open_report(page, run)
    page.click(NAME)
    page.press("Ring  Binder", "ENTER")
    assert page.each(MEMBERS, "e.value") == ["ring binder"] * 8
    page.click(MEMBERS)
    page.press("BACKSPACE", "ENTER")
    page.click(NAME)
    page.press("projector", "ENTER")  # in place of the old name, and not for the cleared member
    assert page.each(MEMBERS, "e.value") == ["", *["projector"] * 7]

    page.press("projecter", "ENTER")
    page.shows("#query", "Did you mean “projector”?")
    page.press("ENTER")
    until(lambda: page.each("[data-box=group]", "e.value") == ["projector"] * 2)
    page.click(MEMBERS, 1)
    page.press("projecter", "ENTER", "TAB", "ENTER")
    until(lambda: page.each(MEMBERS, "e.value")[1] == "projecter")
    page.click("#used [aria-label='Rename projecter']")
    page.press("Projector", "ENTER")
    page.shows("#query", "Merge “projecter” into “projector”?")
    page.press("ENTER")
    until(lambda: page.text("#used ul") == "15 items")
    page.press("z", holding="CONTROL")
    assert page.each("#used li input", "e.value") == ["projecter", "projector"]

    page.click(MEMBERS, 2)
    page.press("bi")
    assert page.each("#suggestions li") == ["ring binder"]
    page.press("DOWN", "ENTER", "SPACE", "DOWN", "DOWN")
    page.press("SPACE", holding="SHIFT")
    page.press("bee", "ENTER")
    assert page.each(MEMBERS, "e.value")[2:7] == ["ring binder", *["bee"] * 3, "projector"]


def test_a_file_is_loaded_back_with_the_items_that_the_page_lacks(page, run, tmp_path):
    open_report(page, run)
    members = page.each(MEMBERS, "e.dataset.row")
    shown = page.each("[data-row]", "e.dataset.row")
    other = next(str(row) for row in range(200) if str(row) not in shown)
    lines = ["Label;Item", *(f'"a; ""b""";{row}' for row in members), f"ANT;{other}", ";3", ""]
    (sheet := tmp_path / "mine.csv").write_text("\r\n".join(lines), encoding="utf-8-sig")
    page.find("[data-file=corrections]").send_keys(str(sheet))
    page.shows("#message", "Loaded 9 labels, 1 of them for items not shown.")
    page.reload()
    assert page.each(NAME, "e.value") == ['a; "b"']
    wanted = dict.fromkeys(members, 'a; "b"') | {other: "ant"}
    assert read_sheet(page.download("corrections", tmp_path)) == wanted

    sheet.write_text("name,class\n1,ant\n")
    page.find("[data-file=corrections]").send_keys(str(sheet))
    page.shows("#message", "mine.csv was not loaded: its first line must name the columns")


def test_an_audit_in_the_page_is_scored_with_intervals(page, run, tmp_path):
    open_report(page, run)
    truth = np.load(tmp_path / "target.npz")["y"]
    page.click("nav [href='#audit']")
    page.click("#audit [data-box]")
    for row in page.each("#audit [data-box]", "e.dataset.row")[:12]:
        page.press(str(truth[int(row)]), "ENTER")
    audit = page.download("audit", tmp_path)
    assert list(read_sheet(audit)) == list(read_sheet(run / "audit.csv"))[:12]
    result = open_run(run).evaluate(audit)
    assert (result["scored"], result["all"]) == (12, 100)
    assert result["intervals"]["all"][0] < 90


def test_it_works_in_a_notebooks_frame_which_has_no_storage(page, run, tmp_path):
    (notebook := tmp_path / "notebook.html").write_text(open_run(run)._repr_html_(), "utf-8-sig")
    page.open(notebook.as_uri())
    page.driver.switch_to.frame(0)
    page.run("document.querySelector('#shares [href=\"#group-1\"]').click()")
    page.run("document.activeElement").send_keys("dog")
    page.press("ENTER")
    page.shows("#message", "8 items changed; download before a reload")
    source, target = (np.load(tmp_path / f"{name}.npz") for name in ("source", "target"))
    unsaved = adapt(source["x"], target["x"], y=source["y"])
    for _ in range(2):
        unsaved.answer(page.download("corrections", tmp_path))
    assert (len(unsaved.edits), unsaved.summary["counts"]["dog"]) == (1, 40)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid these file names")
def test_pictures_show_whole_and_odd_names_stay_text_also_on_a_phone(page, tmp_path):
    rng = np.random.default_rng(0)
    names = [MARKUP, '=sum, "x"', "<!--<script>", "été", "a;b"]
    for folder in (f"source/{MARKUP}", "source/plain", "target"):
        (tmp_path / folder).mkdir(parents=True)
        for name in names:
            pixels = rng.integers(256, size=(12, 18, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(tmp_path / folder / f"{name}.png")
    (tmp_path / "target" / f"{MARKUP}.jpg").write_text("broken")
    inputs = tmp_path / "source", tmp_path / "target"
    adapt(*inputs, encoder="none", out=(run := tmp_path / "run"))

    page.resize(390, 700)
    open_report(page, run)
    assert MARKUP in page.each(".class h3")
    assert f"{MARKUP}.jpg" in page.text("#warnings")
    assert set(page.each("img", "`${e.naturalWidth}x${e.naturalHeight}`")) == {"18x12"}
    assert "été.png" in page.text("#close-calls figcaption")
    page.click("#close-calls [data-box]")
    for _ in names:
        page.press('=1,"2"', "ENTER")
        # No bar hides the box that has the focus.
        box, bar = (page.each(s, "e.getBoundingClientRect()")[0] for s in (":focus", "#bar"))
        assert 0 <= box["top"] < box["bottom"] <= bar["top"]
    assert bar["height"] < 50
    assert page.run("document.documentElement.scrollWidth") <= 390
    corrections = page.download("corrections", tmp_path)
    assert set(read_sheet(corrections).values()) == {'\'=1,"2"'}
    adapt(*inputs, encoder="none", out=run, overwrite=True, corrections=corrections)
    assert read_predictions(run / "predictions.csv").labels.count('=1,"2"') == len(names)
