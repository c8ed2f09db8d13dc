"""The report in Chromium, used as a person would use it."""

import csv
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

from outland import adapt
from outland.runs.run import open_run
from outland.store.predictions_file import read_predictions

pytestmark = pytest.mark.filterwarnings("ignore::outland.OutlandWarning")

MARKUP = '<img src=x onerror="alert(1)">'


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if not program:
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def open_report(browser):
    """Every page must get by without a request, an error or a dialog."""
    context, faults = browser.new_context(offline=True), []

    def open_page(run):
        page, url = context.new_page(), (run / "report.html").as_uri()
        own = (url, "data:", "blob:")
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(url)
        return page

    yield open_page
    context.close()
    assert not faults


def download(page, name, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name=f"Download {name}").click()
    assert started.value.suggested_filename == name
    started.value.save_as(folder / name)
    return folder / name


def read_sheet(path):
    with path.open(newline="", encoding="utf-8", errors="surrogateescape") as file:
        return {row["item"]: row["label"] for row in csv.DictReader(file)}


def test_naming_a_group_makes_a_class_and_later_corrections_add_to_it(
    open_report, vector_files, tmp_path
):
    adapt(*vector_files, out=(run := tmp_path / "run"))
    page = open_report(run)
    assert page.inner_text("h1").startswith("25% of 160 items are unknown")
    assert page.locator("#map circle").count() == 280
    assert not page.get_by_role("button").count()
    group = page.locator("#group-1")
    group.locator("input[data-row]").first.fill("unknown")
    group.get_by_placeholder("Name this group").fill("dog")
    labels = read_sheet(download(page, "corrections.csv", tmp_path)).values()
    assert sorted(labels) == ["dog"] * 7 + ["unknown"]
    group.locator("input[data-row]").first.fill("dog")
    first = read_sheet(corrections := download(page, "corrections.csv", tmp_path))

    summary = adapt(*vector_files, out=run, overwrite=True, corrections=corrections).summary
    assert summary["counts"]["dog"] >= 30
    assert open_run(run).evaluate(vector_files[1])["recall"]["dog"] >= 75

    page = open_report(run)
    box = page.locator(".class", has=page.get_by_role("heading", name="ant")).locator("input").first
    box.fill("bee")
    second = read_sheet(download(page, "corrections.csv", tmp_path))
    assert second == first | {box.get_attribute("data-row"): "bee"}


def test_an_audit_in_the_page_is_scored_with_intervals(open_report, vector_files, tmp_path):
    adapt(*vector_files, out=(run := tmp_path / "run"))
    truth, page = np.load(vector_files[1])["y"], open_report(run)
    page.click("#audit summary")
    for box in page.locator("#audit input").all()[:12]:
        box.fill(str(truth[int(box.get_attribute("data-row"))]))
    audit = download(page, "audit.csv", tmp_path)
    assert list(read_sheet(audit)) == list(read_sheet(run / "audit.csv"))[:12]
    result = open_run(run).evaluate(audit)
    assert (result["scored"], result["all"]) == (12, 100)
    assert result["intervals"]["all"][0] < 90


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid these file names")
def test_pictures_show_and_odd_names_stay_text(open_report, tmp_path):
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

    page = open_report(run)
    assert MARKUP in page.locator(".class h3").all_inner_texts()
    assert f"{MARKUP}.jpg" in page.inner_text("#warnings")
    assert set(page.locator("img").evaluate_all("all => all.map(i => i.naturalWidth)")) == {12}
    for box in page.locator("#close-calls input").all():
        box.fill('=1,"2"')
    corrections = download(page, "corrections.csv", tmp_path)
    assert set(read_sheet(corrections).values()) == {'\'=1,"2"'}
    adapt(*inputs, encoder="none", out=run, overwrite=True, corrections=corrections)
    assert read_predictions(run / "predictions.csv").labels.count('=1,"2"') == len(names)

    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
