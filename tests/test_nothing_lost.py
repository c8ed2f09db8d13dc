"""Kills, full disks, careless destinations and damaged files, with real processes."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial

import numpy as np
import pytest
from PIL import Image

from outland import InputError, OpenSetClassifier, OutlandWarning, adapt
from outland.data.read import ColumnChoices
from outland.encoders.base import Compute
from outland.encoders.cache import VectorCache
from outland.files import whole_folder
from outland.runs.embed import embed
from outland.runs.predict import predict
from outland.store.model_folder import load_model
from outland.store.predictions_file import read_predictions
from outland.store.run_folder import read_summary

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def contents(folder):
    return {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory, vector_files):
    out = tmp_path_factory.mktemp("first") / "run"
    adapt(*vector_files, out=out)
    return out


@pytest.fixture
def run(tmp_path, first_run):
    return shutil.copytree(first_run, tmp_path / "runs" / "run")


# Dies just before its Nth change to the files in a folder.
KILLED = """
import os, signal, sys
from outland.cli import main
folder, left = sys.argv.pop(1), int(sys.argv.pop(1))
def count(event, arguments):
    global left
    changes = event in ("os.mkdir", "os.rename", "os.rmdir", "os.link", "shutil.rmtree")
    if (changes or event == "open" and arguments[2] & 3) and folder in str(arguments[0]):
        left -= 1
        if not left:
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(count)
{job}
"""


def killed_at(step, folder, job, *arguments):
    """Whether the process came as far as that step."""
    command = [sys.executable, "-c", KILLED.format(job=job), folder, step, *arguments]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode in (0, -signal.SIGKILL), done.stderr
    return done.returncode != 0


@posix_only
def test_a_kill_at_any_step_leaves_the_old_folder_or_the_new(tmp_path):
    job = """
from pathlib import Path
from outland.files import whole_folder
with whole_folder(Path(folder, "out"), replace=True) as draft:
    for name in "ab":
        (draft / name).write_text("new")
"""
    outcomes, step, was_killed = [], 0, True
    while was_killed:
        with whole_folder(tmp_path / "out", replace=True) as draft:  # no kill blocks this
            for name in "ab":
                (draft / name).write_text("old")
        was_killed = killed_at(step := step + 1, tmp_path, job)
        (outcome,) = set(contents(tmp_path / "out").values())
        assert len(contents(tmp_path / "out")) == 2
        outcomes.append((outcome, was_killed))
    assert set(outcomes) == {(b"old", True), (b"new", True), (b"new", False)}
    assert not list(tmp_path.glob(".*/**/[ab]"))


@posix_only
def test_adapt_killed_while_writing_leaves_the_old_run_and_blocks_nothing(run, vector_files):
    before = contents(run)
    arguments = "adapt", *vector_files, "--out", run, "--overwrite", "--seed", 1
    assert killed_at(11, run.parent, "main()", *arguments)
    assert list(run.parent.glob(".*/new/model/*")), "the kill should come amid the writing"
    assert contents(run) == before
    adapt(*vector_files, out=run, overwrite=True, seed=2)
    assert read_summary(run)["seed"] == 2
    assert list(run.parent.iterdir()) == [run]


@posix_only
def test_a_full_disk_leaves_the_old_results(run, vector_files, outland):
    import resource

    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    old = {"p.csv": b"old", "v.npz": b"old"}
    for name, content in old.items():
        (run.parent / name).write_bytes(content)
    before = contents(run.parent)
    for *arguments, out in (
        ("adapt", *vector_files, run),
        ("predict", run, vector_files[1], run.parent / "p.csv"),
        ("embed", vector_files[1], run.parent / "v.npz"),
    ):
        done = outland(*arguments, "--out", out, "--overwrite", status=1, preexec_fn=no_room)
        assert "File too large" in done.stderr
        assert "Traceback" not in done.stderr
        assert contents(run.parent) == before


def test_a_failing_run_leaves_the_old_one(run, vector_files):
    before = contents(run)
    with pytest.raises(InputError, match="cannot read vectors"):
        adapt(*vector_files, out=run, overwrite=True, encoder="resnet18")
    assert contents(run) == before


def test_only_a_run_is_replaced_and_only_when_asked(tmp_path, run, vector_files):
    with pytest.raises(InputError, match="--overwrite"):
        adapt(*vector_files, out=run)
    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis" / "summary.json").write_text("{}")
    with pytest.raises(InputError, match="not a run folder"):
        adapt(*vector_files, out=tmp_path / "thesis", overwrite=True)
    with pytest.raises(InputError, match="holds more than a model"):
        OpenSetClassifier.load(run).save(tmp_path / "thesis")
    assert contents(tmp_path / "thesis") == {"summary.json": b"{}"}


def test_the_users_own_files_in_a_run_survive_overwrite(run, vector_files):
    (run / "notes").mkdir()
    own = {"corrections.csv": b"item,label\n0,cat\n", "notes/a.txt": b"a", "model/why.txt": b"b"}
    for name, content in own.items():
        (run / name).write_bytes(content)
    adapt(*vector_files, out=run, overwrite=True, corrections=run / "corrections.csv")
    assert read_summary(run)["corrected"] == ["0"]
    assert all((run / name).read_bytes() == content for name, content in own.items())


def test_an_out_that_is_or_holds_an_input_is_refused(tmp_path, run, vector_files):
    source, inside = vector_files[0], run / "target.npz"
    shutil.copy(vector_files[1], inside)
    (tmp_path / "link").symlink_to(run)
    (tmp_path / "tables").mkdir()
    table = tmp_path / "tables" / "t.csv"
    table.write_text("a,b\n1,2\n")
    before, rest = contents(tmp_path), (ColumnChoices(), Compute())
    edited = partial(adapt, *vector_files, corrections=run / "predictions.csv", out=run)
    for job, arguments in (
        *((partial(adapt, out=out), (source, inside)) for out in (run, inside, tmp_path / "link")),
        (edited, ()),
        (embed, (inside, inside, *rest)),
        (predict, (run, table, table, *rest)),
        (predict, (run, table.parent, table, *rest)),
        (predict, (run, inside, run / "predictions.csv", *rest)),
        (predict, (run, inside, run / "model" / "model.json", *rest)),
    ):
        with pytest.raises(InputError, match="--out"):
            job(*arguments, overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["model.json", "arrays.safetensors"])
def test_a_cut_or_missing_model_file_is_refused_by_name(run, vector_files, refusal, name):
    file = run / "model" / name
    file.write_bytes(file.read_bytes()[:-9])
    message = refusal("predict", run, vector_files[1], "--out", run.parent / "p.csv")
    assert f"{name} is cut short" in message
    file.unlink()
    with pytest.raises(InputError, match=f"{name} is missing"):
        load_model(run)


def test_a_model_folder_works_on_its_own_elsewhere(tmp_path, run, vector_files):
    rest = ColumnChoices(), Compute()
    predict(run, vector_files[1], tmp_path / "a.csv", *rest)
    moved = (run / "model").rename(tmp_path / "moved")
    predict(moved, vector_files[1], tmp_path / "b.csv", *rest)
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()
    assert len(read_predictions(tmp_path / "b.csv").items) == 160


@pytest.fixture
def cache_file(tmp_path, monkeypatch):
    monkeypatch.setenv("OUTLAND_CACHE", str(tmp_path))
    with closing(VectorCache("recipe", enabled=True)) as cache:
        cache.put(b"first", np.ones(3))
        cache.put(b"second", np.ones(3))
    return next((tmp_path / "vectors").glob("*.sqlite"))


def cached(*keys):
    with closing(VectorCache("recipe", enabled=True)) as cache:
        return [None if (found := cache.get(key)) is None else found.tolist() for key in keys]


def test_two_processes_share_the_cache(cache_file):
    cache_file.unlink()
    code = """
import sys, warnings, numpy as np
from outland.encoders import cache
warnings.simplefilter("error")
cache._SECONDS_BETWEEN_WRITES = 0
store = cache.VectorCache("recipe", enabled=True)
print(flush=True), input()
for k in range(int(sys.argv[1]), 60):
    if store.get(b"%d" % k) is None:
        store.put(b"%d" % k, np.full(2, k))
store.close()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    both = [subprocess.Popen([sys.executable, "-c", code, k], **pipes) for k in ("0", "20")]
    for process in both:
        process.stdout.readline()
    for process in both:
        process.stdin.write(b"\n")
        process.stdin.flush()
    for process in both:
        process.communicate()
        assert process.returncode == 0
    assert cached(*(b"%d" % k for k in range(60))) == [[k, k] for k in range(60)]


def test_a_damaged_cache_entry_is_a_miss(cache_file):
    with closing(sqlite3.connect(cache_file)) as database, database:
        database.execute("UPDATE vectors SET vector = zeroblob(12) WHERE key = ?", (b"first",))
    assert cached(b"first", b"second") == [None, [1, 1, 1]]


@pytest.mark.parametrize("keep", [5, 5000])
def test_a_damaged_cache_file_starts_anew(cache_file, keep):
    cache_file.write_bytes(cache_file.read_bytes()[:keep] + b"x" * 300)
    with closing(VectorCache("recipe", enabled=True)) as cache:
        assert cache.get(b"first") is None
        cache.put(b"first", np.zeros(3))
    assert cached(b"first") == [[0, 0, 0]]


def test_a_cache_that_cannot_be_written_does_not_stop_the_run(cache_file, monkeypatch):
    monkeypatch.setenv("OUTLAND_CACHE", str(cache_file))
    with pytest.warns(OutlandWarning, match="not being cached"):
        assert cached(b"first") == [None]


@posix_only
def test_a_killed_embedding_keeps_the_vectors_that_it_finished(tmp_path, monkeypatch):
    (photos := tmp_path / "photos").mkdir()
    for k in range(6):
        pixels = np.random.default_rng().integers(0, 256, (8, 8, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(photos / f"{k}.png")
    job = """
from outland.encoders import cache, workers
workers.cores = lambda: 1
cache._SECONDS_BETWEEN_WRITES, put, done = 0, cache.VectorCache.put, []
def put_four(self, key, vector):
    put(self, key, vector), done.append(key)
    if len(done) == 4:
        os.kill(os.getpid(), signal.SIGKILL)
cache.VectorCache.put = put_four
main()
"""
    assert killed_at(-1, tmp_path, job, "embed", photos, "--out", tmp_path / "kept.npz")
    assert not (tmp_path / "kept.npz").exists()

    computed = []
    monkeypatch.setattr(VectorCache, "put", lambda _, key, __: computed.append(key))
    embed(photos, tmp_path / "kept.npz", ColumnChoices(), Compute())
    assert len(computed) == 2
    embed(photos, tmp_path / "fresh.npz", ColumnChoices(), Compute(cache=False))
    with np.load(tmp_path / "kept.npz") as kept, np.load(tmp_path / "fresh.npz") as fresh:
        assert kept["x"] == pytest.approx(fresh["x"], abs=1e-2)
