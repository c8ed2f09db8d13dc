"""The example notebook, in a real kernel."""

import json
from pathlib import Path

import pytest

nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")

TOUR = Path(__file__).parents[1] / "examples" / "tour.ipynb"


def test_the_tour_shows_progress_and_reports_and_learns_new_classes(tmp_path):
    notebook = nbformat.read(TOUR, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    scores = '[len(run.summary["classes"]), after["all"], later.evaluate(february_truth)["unk"]]'
    notebook.cells.append(nbformat.v4.new_code_cell(f"print({scores})"))
    shown = []

    class Client(nbclient.NotebookClient):
        def output(self, outs, msg, display_id, cell_index):  # a bar is gone once its work ends
            shown.append(msg["content"].get("data", {}).get("text/html", ""))
            return super().output(outs, msg, display_id, cell_index)

    Client(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert any("Adapting <progress>" in html for html in shown)
    reports = [html for html in shown if html.startswith("<iframe")]
    assert ["Run by run" in html for html in reports] == [False, True]
    n_classes, after, nines_found = json.loads(notebook.cells[-1].outputs[0].text)
    assert n_classes == 9
    assert after > 90
    assert nines_found > 50
    assert not list(tmp_path.iterdir())
