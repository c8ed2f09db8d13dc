"""A table as people really save it gives the clean file's cells, or a message."""

import unicodedata

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from outland import InputError, OutlandWarning
from outland.data.read import ColumnChoices, read_items, stream_items
from outland.data.tables import delimited, parquet
from outland.data.tables.cells import read_cells

KIND = ColumnChoices(label="kind")
HEADER = ["mass", "height", "colour", "kind"]
ROWS = [
    [1234.5, -2.0, "red", "café"],
    [0.125, 1500.0, "dark, blue", "007"],
    [7.0, 1e-12, "red", "a, b"],
]
CLEAN = """\
mass,height,colour,kind
1234.5,-2,red,café
0.125,1500,"dark, blue",007
7,1e-12,red,"a, b"
"""
GERMAN = """\
mass;height;colour;kind
1.234,5;-2;red;café
0,125;1.500;dark, blue;007
7;1e-12;red;a, b
"""
SAVED_AS = {
    "clean": CLEAN,
    "byte order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": CLEAN.replace("café\n", "café\n\n  \n,,,\n") + "\n,,,\n",
    "title rows": "Survey, spring 2024\n\nExported by,Ann\n,,,\n" + CLEAN,
    "two header rows": "size,size,look,\n" + CLEAN,
    "capitals and spaces": CLEAN.replace("mass,height,colour,kind", "MASS , Height,Colour,KIND "),
    "spaces after commas": CLEAN.replace(",", ", ").replace(",  ", ", "),
    "a last empty column": CLEAN.replace("\n", ",\n"),
    "macOS accents": unicodedata.normalize("NFD", CLEAN),
    "decimal comma": GERMAN,
    "separator line": "sep=;\n" + GERMAN,
    "tabs": GERMAN.replace(";", "\t"),
    "bars": GERMAN.replace(";", "|"),
    "spaces in thousands": GERMAN.replace("1.234", "1\xa0234").replace("1.500", "1\u202f500"),
    "commas in thousands": CLEAN.replace("1234.5", '"1,234.5"').replace("1500", '"1,500"'),
    "accountants": CLEAN.replace("-2", "(2)").replace("1500", "$1500").replace("0.125", "12.5%"),
    "typographic minus": CLEAN.replace("-2", "−2"),
}


def saved(folder, text, name="table.csv"):
    path = folder / name
    path.write_bytes(text.encode())
    return path


def assert_is_the_clean_table(path):
    items = read_items(path, "required", KIND)
    assert list(items.names) == [0, 1, 2]
    assert items.labels.tolist() == ["café", "007", "a, b"]
    assert items.data.numbers("mass").to_list() == [1234.5, 0.125, 7]
    assert items.data.numbers("height").to_list() == [-2, 1500, 1e-12]
    assert items.data.categories("colour").to_list() == ["red", "dark, blue", "red"]


@pytest.mark.parametrize("how", SAVED_AS)
def test_delimited_text(tmp_path, how):
    assert_is_the_clean_table(saved(tmp_path, SAVED_AS[how], "table [1].CSV"))


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (CLEAN + "Total,1498,,\n", "line 5, is a row of totals"),
        (CLEAN.replace("kind\n", "kind\n(kg),[m],-,\n"), "line 2, is a row of units"),
    ],
)
def test_totals_and_units_are_named_and_left_out(tmp_path, text, warning):
    with pytest.warns(OutlandWarning, match=warning):
        assert_is_the_clean_table(saved(tmp_path, text))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (("1,500", "2,250"), [1.5, 2.25]),
        (("1.500", "2.250"), [1.5, 2.25]),
        (("1.500", "950"), [1500, 950]),
    ],
)
def test_semicolons_settle_an_unclear_decimal_mark_and_say_so(tmp_path, cells, values):
    path = saved(tmp_path, "a;kind\n{};x\n{};y\n".format(*cells))
    with pytest.warns(OutlandWarning, match=f"{cells[0]} is read as {values[0]}"):
        assert read_items(path, "required", KIND).data.numbers("a").to_list() == values


def test_spreadsheet_with_a_title_an_offset_and_other_sheets(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "table.xlsx") as book:
        book.add_worksheet("Notes").write_column(0, 0, ["a note"] * 9)
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "Survey")
        for row, cells in zip((3, 4, 6, 7), [HEADER, *ROWS], strict=True):
            sheet.write_row(row, 1, cells)
    assert_is_the_clean_table(tmp_path / "table.xlsx")
    assert read_cells(tmp_path / "table.xlsx", ["kind"]).columns == HEADER


def test_parquet(tmp_path):
    pl.DataFrame(ROWS, schema=HEADER, orient="row").write_parquet(tmp_path / "t[1].parquet")
    assert_is_the_clean_table(tmp_path / "t[1].parquet")


def test_parquet_column_of_vectors(tmp_path):
    frame = pl.DataFrame({"v": [[1.0, 2.0], [3.0, 4.0]], "kind": [7.0, 9.0]})
    frame.write_parquet(tmp_path / "t.parquet")
    items = read_items(tmp_path / "t.parquet", "required", KIND)
    assert items.labels.tolist() == ["7", "9"]
    assert items.data.numbers("v[1]").to_list() == [2, 4]


def test_folder_of_tables_in_natural_order(tmp_path):
    saved(tmp_path, "KIND;Colour;height;mass\n007;dark, blue;1.500;0,125\n", "part9.csv")
    saved(tmp_path, "mass,height,colour,kind\n1234.5,-2,red,café\n", "part1.tsv")
    pl.DataFrame(ROWS[2:], schema=HEADER, orient="row").write_parquet(tmp_path / "part10.parquet")
    for litter in ("._part1.csv", "~$open.xlsx", "README.txt"):
        saved(tmp_path, "\0", litter)
    assert_is_the_clean_table(tmp_path)


@pytest.mark.parametrize(("first", "second"), [("a,b", "a,c"), ("a,c", "a,b"), ("a,b", "a,")])
def test_tables_of_a_folder_must_agree(tmp_path, first, second):
    saved(tmp_path, f"kind,{first}\nx,1,2\n", "1.csv")
    saved(tmp_path, f"kind,{second}\ny,1,2\n", "2.csv")
    with pytest.raises(InputError, match=r"2\.csv has (a|no) column '[bc]'"):
        read_items(tmp_path, "required", KIND)


def test_one_column_of_texts_keeps_its_commas_and_quotes(tmp_path):
    path = saved(tmp_path, 'text\nHello, you\nA 5" disk, please\n"Two\nlines"\n')
    table = read_items(path, "never", needed=["text"]).data
    assert table.texts("text").to_list() == ["Hello, you", 'A 5" disk, please', "Two\nlines"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"a,kind\n", "holds no items"),
        ("a,kind\n1,кошка\n2,собака\n".encode("cp1251"), "not UTF-8"),
        (b"a,a,kind\n1,2,x\n", "2 columns named 'a'"),
        (b"1.5,2.5,x\n3.5,4.5,y\n", "add a first row that names"),
        (b"1,2,3\n4,5,6\n", "add a first row that names"),
        (b"a,*,kind\n1,2,x\n", "give it a plainer name"),
        (b"a,kind\n1,x\n2,y,z\n3,x\n", "line 3, has 3 cells but the header has 2"),
        (b"a,b,kind\n1,2,x\n3,4,y\nSource: us\n", "line 4, has 1 cell"),
        (b'a,kind\n1,x\n2,"y\n3,x\n', "line 3, has a cell that opens with a quote"),
        (b"a,kind\n1,x\n\n2,\n", "line 4, has nothing in the column 'kind'"),
        (b"a,sort\n1,x\n", "no column 'kind'"),
        (b"a\tkind\n1,234\tx\n5\ty\n", "line 2, has '1,234'.*write 1234 or 1.234"),
        (b"a,kind\n1,x\n2,y\nabout 3,y\n", "line 4, has 'about 3' in the column 'a'"),
        (b"a,kind\n1,x\ninf,y\n", "line 3, has 'inf'"),
    ],
)
def test_faults_are_named(tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_items(tmp_path / "t.csv", "required", KIND).data.numbers("a")


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_damaged_files_are_named(tmp_path, name):
    with pytest.raises(InputError, match=f"{name} is damaged"):
        read_items(saved(tmp_path, CLEAN, name), "required", KIND)


def test_a_wide_table_keeps_its_shape(tmp_path):
    values = np.arange(3600.0).reshape(3, 1200)
    pl.DataFrame(values).write_csv(tmp_path / "wide.csv")
    assert (read_items(tmp_path / "wide.csv", "never").data.cells.to_numpy() == values).all()
    assert read_cells(tmp_path / "wide.csv").shape == (3, 1200)


def test_block_edges_change_nothing(tmp_path, monkeypatch):
    odd = {
        '"two\nlines"': "two\nlines",
        '5" disk': '5" disk',
        '"say ""hi"", go"': 'say "hi", go',
        ' "spaced"': "spaced",
        '""': None,
        "odd\x1emarks\x1fhere": "odd marks here",
    }
    cells = [list(odd)[k // 23 % 6] if k % 23 == 0 else f"0{k}" for k in range(400)]
    lines = [
        f"{'n/a' if k % 97 == 0 else k / 4},{cell},x{k % 2}" + "\n" * (k % 61 == 0)
        for k, cell in enumerate(cells)
    ]
    path = saved(tmp_path, "\n".join(["a,note,kind", *lines]))
    monkeypatch.setattr(delimited, "_BLOCK", 100)
    columns = ColumnChoices(label="kind", text=("note",))
    table = read_items(path, "required", columns).data
    assert table.numbers("a").to_list() == [None if k % 97 == 0 else k / 4 for k in range(400)]
    assert table.texts("note").to_list() == [odd.get(cell, cell) for cell in cells]
    assert table.place(399).endswith(f"line {len(path.read_text().split(chr(10)))},")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_streaming_gives_every_row_once_in_small_parts(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(delimited, "_BLOCK", 800)
    monkeypatch.setattr(parquet, "_BLOCK", 3000)
    frame = pl.DataFrame({"a": np.arange(1000) / 2, "b": np.ones(1000)})
    getattr(frame, f"write_{suffix}")(tmp_path / f"t.{suffix}")
    parts = list(stream_items(tmp_path / f"t.{suffix}", "never", ColumnChoices())[0])
    assert max(map(len, parts)) <= 110
    assert [name for part in parts for name in part.names] == list(range(1000))
    assert [a for part in parts for a in part.data.numbers("a")] == frame["a"].to_list()
