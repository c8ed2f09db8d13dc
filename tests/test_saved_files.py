"""Encodings, JSON lines, packed files and sheets; and a workbook's cells through `sort`."""

import datetime as dt
import gzip
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from outland import InputError, OutlandWarning, adapt
from outland.data.read import ColumnChoices, read_items
from outland.data.tables import json_lines, text
from outland.data.tables.cells import read_cells
from outland.runs.run import open_run

pytestmark = pytest.mark.filterwarnings("ignore::outland.OutlandWarning")

WORDS = ["café", "Größe", "5 €", "µm", "°C", "it’s", "“ÉTÉ”", "Ærø", "niño – año", "São João", "½"]
ENCODINGS = ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_one_odd_letter_is_read_rightly(tmp_path, encoding, packed):
    path = tmp_path / ("t.csv.gz" if packed else "t.csv")
    for word in [*WORDS, "plain", *["猫", "кот", "🐈"] * (encoding != "cp1252")]:
        for length in 1, 300:
            content = ("a,label\r\n" + "1.5,x\r\n" * length + f"2,{word}\r\n").encode(encoding)
            path.write_bytes(gzip.compress(content) if packed else content)
            assert read_cells(path, ["label"])["label"][-1] == word


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_an_accent_far_down_the_file(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(text, "_BLOCK", 101)
    (path := tmp_path / "t.csv").write_text("a,label\n" + "1,x\n" * 500 + "2,café\n", encoding)
    assert read_cells(path, ["label"])["label"][-1] == "café"


@pytest.mark.parametrize(
    ("word", "encoding"), [("кот", "cp1251"), ("γάτα", "cp1253"), ("猫です", "cp932")]
)
def test_other_scripts_code_pages_are_refused(tmp_path, word, encoding):
    (path := tmp_path / "t.csv").write_text(f"a,label\n1,{word}\n", encoding)
    with pytest.raises(InputError, match="CSV UTF-8"):
        read_cells(path)


def test_json_lines_with_gaps_nesting_and_vectors(tmp_path, monkeypatch):
    monkeypatch.setattr(json_lines, "_BLOCK", 10)
    rows = [
        {"label": 0, "size": {"w": 1}, "v": [1, 2], "tag": "007"},
        {"tag": "008", "v": [3, 4.5], "label": 1.0, "size": {"w": 2.5}, "late": True},
    ]
    (path := tmp_path / "t.jsonl").write_text("\r\n\r\n".join(map(json.dumps, rows)), "utf-8-sig")
    items = read_items(path, "required", ColumnChoices(id="tag"))
    assert (items.names, items.labels.tolist()) == (["007", "008"], ["0", "1"])
    numbers = items.data.matrix(["size.w", "v[0]", "v[1]", "late"])
    np.testing.assert_array_equal(numbers, [[1, 1, 2, np.nan], [2.5, 3, 4.5, 1]])


def test_a_folder_of_tables_saved_in_every_way(tmp_path):
    (tmp_path / "1.csv").write_text("a,label\n1,é\n", "cp1252")
    (tmp_path / "2.CSV.GZ").write_bytes(gzip.compress("label;a\né;2\n".encode()))
    (tmp_path / "3.txt").write_text("a\tlabel\n3\té\n", "utf-16")
    (tmp_path / "10.jsonl.gz").write_bytes(gzip.compress(b'{"a": 4, "label": "\\u00e9"}'))
    (tmp_path / "readme.txt").write_text("Exported on Monday.\nAsk Ann.\n")
    (tmp_path / "more.json").write_text("{}")
    with pytest.warns(OutlandWarning, match=r"not read as tables: 'more\.json'"):
        items = read_items(tmp_path, "required")
    assert items.data.numbers("a").to_list() == [1, 2, 3, 4]
    assert set(items.labels) == {"é"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("1.csv.gz", gzip.compress(b"a,label\n1,x\n"), "beside its unpacked copy"),
        ("2.csv.gz", gzip.compress(b"a,label\n1,x\n")[:-9], "damaged or not gzip"),
        ("2.csv.zip", b"", "unpack it"),
        ("2.jsonl", b'{"a": 1, "label": "x"}\n[1]', "line 2, is not a JSON object"),
    ],
    ids=["twice", "cut short", "zip", "no object"],
)
def test_a_folder_is_read_whole_or_refused(tmp_path, name, content, message):
    (tmp_path / "1.csv").write_text("a,label\n1,x\n")
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_items(tmp_path, "required")


@pytest.fixture(scope="module")
def frames(clusters):
    drawn = clusters(["ant", "bee"], each=15), clusters(["ant", "bee", "dog"], each=15, seed=1)
    return [pd.DataFrame(x.round(2)).add_prefix("f").assign(label=y) for x, y in drawn]


def test_sheets_are_named_for_every_input(tmp_path, frames):
    with pd.ExcelWriter(book := tmp_path / "book.xlsx") as writer:
        frames[0].to_excel(writer, sheet_name="Last year", index=False)
        frames[1].to_excel(writer, sheet_name="Q1.2", index=False)
        fix = pd.DataFrame({"item": [2], "label": frames[1].label[2]})
        fix.to_excel(writer, sheet_name="fix", index=False)
    source, target, sheet = (tmp_path / f"book.xlsx#{n}" for n in ("last YEAR", "Q1.2", "fix"))
    summary = adapt(source, target, out=(run := tmp_path / "run"), corrections=sheet).summary
    assert (summary["items"], summary["corrected"]) == ({"source": 30, "target": 45}, ["2"])
    assert open_run(run).evaluate(target)["scored"] == 44
    assert open_run(run).sort(tmp_path / "out.xlsx").total() == 45
    with pytest.raises(InputError, match="destroy the input"):
        open_run(run).sort(book, overwrite=True)
    with pytest.raises(InputError, match=r"on the sheets 'Last year', 'Q1\.2'; name one"):
        read_items(book, "required")
    with pytest.raises(InputError, match="no sheet 'Q2'"):
        read_items(tmp_path / "book.xlsx#Q2", "required")


CELLS = [
    ("007", "@"),
    ("12", "General"),
    (12, "00000"),
    (0.125, "0.0%"),
    (1e-12, "General"),
    (True, "General"),
    (dt.datetime(2024, 3, 1), "dd/mm/yyyy"),
    (dt.time(8, 30), "hh:mm"),
    (" two\nlines ", "General"),
    ("https://example.org", "General"),
    ("'quoted", "General"),
    (None, "General"),
]


def sorted_sheet(folder, source, target):
    source.to_csv(folder / "s.csv", index=False)
    adapt(folder / "s.csv", target, out=folder / "run")
    open_run(folder / "run").sort(folder / "out.xlsx")
    return openpyxl.load_workbook(folder / "out.xlsx").active


def test_sort_keeps_each_cell_of_a_workbook(tmp_path, frames):
    book = openpyxl.Workbook()
    sheet = book.active
    rows = [[], [None, "Survey"], [None, 2024, *frames[1].columns]]
    rows += [[None, None, *row] for row in frames[1].to_numpy().tolist()]
    for row in [*rows[:4], [], *rows[4:]]:
        sheet.append(row)
    for line, (value, look) in enumerate(CELLS, 6):
        sheet.cell(line, 2, value).number_format = look
    book.save(tmp_path / "t.xlsx")
    out = sorted_sheet(tmp_path, frames[0], tmp_path / "t.xlsx")
    kept = [(cell.value, cell.number_format) for cell in out["A"][2 : 2 + len(CELLS)]]
    assert kept == CELLS
    assert [type(value) for value, _ in kept] == [type(value) for value, _ in CELLS]
    assert out["A1"].value == 2024
    assert [cell.value for cell in out["R"][1:]] == frames[1].label.tolist()


def test_sort_gives_a_csvs_numbers_their_type_and_leaves_codes_alone(tmp_path, frames):
    own = {"code": ["007", "12", "3"], "price": ["1.50", "n/a", "2"], "card": ["1" * 19] * 3}
    pd.concat([pd.DataFrame(own), frames[1]], axis=1).to_csv(tmp_path / "t.csv", index=False)
    out = sorted_sheet(tmp_path, frames[0], tmp_path / "t.csv")
    rows = list(out.iter_rows(min_row=2, max_row=3, max_col=3, values_only=True))
    assert rows == [("007", 1.5, "1" * 19), ("12", "n/a", "1" * 19)]
    assert out["B2"].number_format == "0.00"
