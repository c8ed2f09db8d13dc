"""`predict RUN -` answers each line as `predict` would, and no line can stop it."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image
from test_howtos import blocks

import outland as api
from outland import OutlandWarning
from outland.encoders.base import Compute
from outland.runs import live, live_lines

pytestmark = pytest.mark.filterwarnings("ignore::outland.OutlandWarning")


def answers(run, lines, **options):
    sent = (line if isinstance(line, bytes) else json.dumps(line).encode() for line in lines)
    out = io.BytesIO()
    live.serve(run.predictor, io.BytesIO(b"\n".join(sent)), out, Compute(cache=False), **options)
    return [json.loads(line, parse_constant=pytest.fail) for line in out.getvalue().splitlines()]


def assert_same(given, frame):
    for answer, row in zip(given, frame.drop("group").to_dicts(), strict=True):
        assert answer == pytest.approx(row, abs=2e-4)


@pytest.fixture(scope="module")
def vectors(vector_files):
    return api.adapt(*vector_files)


@pytest.fixture(scope="module")
def rows(clusters):
    x, y = clusters(["ant", "bee", "cat"])
    colours = np.where(y == "ant", "red", "blue")
    return pl.DataFrame({"v": x[:, :4].tolist(), "size": x[:, 4], "colour": colours, "label": y})


@pytest.fixture(scope="module")
def table(rows):
    return api.adapt(rows, rows)


@pytest.mark.parametrize("read", [7, 1 << 16])
def test_vectors_one_by_one_or_together(vectors, clusters, monkeypatch, read):
    monkeypatch.setattr(live, "_READ", read)
    x = clusters(["ant", "bee", "cat", "dog"], each=5)[0]
    assert_same(answers(vectors, x.tolist()), vectors.predict(x))
    named = answers(vectors, [{"id": id, "x": x[0].tolist()} for id in ("é", 7)])
    assert [(each["item"], "label" in each) for each in named] == [("é", True), (7, True)]


def test_rows_get_the_answers_of_their_file(table, rows, tmp_path):
    lines = [row | {"id": f"r{k}"} for k, row in enumerate(rows.head(12).to_dicts())]
    lines[1]["size"], lines[2]["size"], lines[3]["colour"] = None, "2.5", " RED"
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, lines)))
    expected = table.predict(tmp_path / "t.jsonl", id="id")
    assert_same(answers(table, lines), expected)
    assert_same([answers(table, [line])[0] for line in lines], expected)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"size": ', "is not JSON"),
        (b'"caf\xe9"', "not UTF-8"),
        (b'"\\ud800"', "not UTF-8"),
        pytest.param(b'{"a":' * 1400 + b"1" + b"}" * 1400, "nested too deeply", id="deep"),
        (b"1" * 30_000, "longer than 9,000 bytes"),
        ([1, 2], "give an object"),
        ({"size": float("nan")}, "has NaN in the column 'size'"),
        ({"size": "about 3"}, "This line has 'about 3' in the column 'size'"),
        ({"size": 10**400}, "in the column 'size'"),
        ({"size": [1]}, "has [1] in the column 'size'"),
        ({"v": [1, 2]}, "no column 'v[2]'"),
        ({"v": [1] * 5}, "not as long as the source's"),
        ({"v": [None] * 4, "size": None, "colour": None}, "all its features are empty"),
        ({"id": [1]}, "is no text or number"),
    ],
)
def test_a_bad_row_gets_an_error_and_the_others_their_answers(
    table, rows, monkeypatch, line, message
):
    for module in live, live_lines:
        monkeypatch.setattr(module, "LONGEST_LINE", 9000)
    monkeypatch.setattr(live, "_READ", 4000)
    good = rows.row(0, named=True)
    before, fault, after = answers(
        table, [good, b"\r", good | line if isinstance(line, dict) else line, good]
    )
    assert (fault["item"], fault["line"]) == (1, 3)
    assert message in fault["error"]
    assert before["closest"] == after["closest"] == good["label"]


@pytest.mark.parametrize("line", [[1, 2], [], [np.nan] * 16, [1e30] * 16, ["1"] * 16, "a", {}, 3])
def test_a_bad_vector_gets_an_error(vectors, line):
    fault, good = answers(vectors, [line, [0] * 16])
    assert fault["line"] == 1
    assert "label" in good


def test_images(tmp_path):
    rng = np.random.default_rng(0)
    paths = [str(tmp_path / f"{k}.png") for k in range(20)]
    for k, path in enumerate(paths):
        Image.fromarray(rng.integers(0, 30, (8, 8), np.uint8) + np.uint8(k % 2 * 200)).save(path)
    run = api.adapt(paths, paths, y=["dark", "light"] * 10, encoder="none")
    (tmp_path / "cut.png").write_bytes(b"\x89PNG")
    bad = [str(tmp_path / "cut.png"), str(tmp_path), "gone.png", "a\0b", "x" * 9000]
    given = answers(run, [*paths[:-1], {"image": paths[-1]}, *bad])
    assert_same(given[:20], run.predict(paths))
    assert [each["line"] for each in given[20:]] == [21, 22, 23, 24, 25]


def test_texts(sentence_folder):
    texts = [f"w{k % 2} w{k % 2} w{k + 2}" for k in range(20)]
    frame = pl.DataFrame({"note": texts, "label": ["even", "odd"] * 10})
    run = api.adapt(frame, frame, text="note", encoder=str(sentence_folder), precision="fp32")
    given = answers(run, [*texts[:10], *frame[10:].to_dicts(), " "])
    assert_same(given[:-1], run.predict(frame))
    assert "empty" in given[-1]["error"]


def test_drift_is_noticed(vectors, clusters):
    with pytest.warns(OutlandWarning, match="may have drifted"):
        answers(vectors, clusters(["fox"])[0].tolist())


def test_a_closed_pipe_ends_it_quietly(vectors, tmp_path):
    vectors.save(tmp_path / "run")
    command = [sys.executable, "-m", "outland", "predict", tmp_path / "run", "-"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as process:
        process.stdout.close()
        process.stdin.write(b"[1]\n")
        process.stdin.flush()
        assert (process.wait(60), process.stderr.read()) == (0, b"")


def test_the_example_gets_each_answer_before_it_asks_again(tmp_path, python, monkeypatch):
    rng, states = np.random.default_rng(0), ["normal", "overheating"] * 30
    x = rng.normal([(60, 0.3), (90, 0.3)] * 30, (2, 0.03))
    frame = pl.DataFrame(x, schema=["temperature", "vibration"])
    api.adapt(frame, frame, y=states, out=tmp_path / "run")
    monkeypatch.chdir(tmp_path)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    printed = python(blocks("deploy.md", "python")[-1], env={"PATH": path}, timeout=120)
    answer, fault = map(json.loads, printed.splitlines())
    assert (answer["item"], answer["label"]) == ("A-7", "overheating")
    assert (fault["item"], fault["line"]) == ("A-8", 2)
    assert "no column 'temperature'" in fault["error"]
