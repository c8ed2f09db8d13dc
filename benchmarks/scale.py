"""Start-up time, a million items and wide input: python scale.py [start] [million] [wide]

`auto` beside the trained methods, on field tasks: python scale.py field DATA
`auto` on cached texts of many classes: python scale.py texts DATA
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse
from timing import OUTLAND, process, seconds

WIDTH, KNOWN, NEW = 384, 50, 30
QUICKEST_TRAINED = "source-only", "osbp"


def write_domains(folder, n_source, n_target):
    """Classes differ in 64 directions, under noise in all of them and a shift of the target."""
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(KNOWN + NEW, 64)) @ rng.normal(size=(64, WIDTH)) / 16
    shift = 0.3 * rng.normal(size=WIDTH) + 0.1 * rng.normal(size=centres.shape)
    for name, count, means in (
        ("source", n_source, centres[:KNOWN]),
        ("target", n_target, centres + shift),
    ):
        y = rng.integers(len(means), size=count)
        x = rng.standard_normal((count, WIDTH), dtype=np.float32)
        for start in range(0, count, 10_000):
            x[start : start + 10_000] += means[y[start : start + 10_000]]
        np.savez(folder / f"{name}.npz", x=x, y=y)
    np.save(folder / "one.npy", x[:1])
    return folder / "source.npz", folder / "target.npz"


def start(folder):
    process(OUTLAND, "adapt", *write_domains(folder, 1000, 2000), "--out", folder / "run")
    predict = (
        "predict",
        folder / "run",
        folder / "one.npy",
        "--out",
        folder / "x.csv",
        "--overwrite",
    )
    numpy = seconds(lambda: process(sys.executable, "-c", "import numpy"), 15)
    for job, arguments in ("`outland --help`", ["--help"]), ("`predict`, one vector", predict):
        ours = seconds(lambda arguments=arguments: process(OUTLAND, *arguments), 15)
        print(f"| {job} | {ours:.3f} s | NumPy: {numpy:.3f} s | {ours / numpy:.2f}x as long |")


def million(folder):
    for n_target in 100_000, 1_000_000:
        # In a process of its own, since a child's peak memory starts at its parent's.
        subprocess.run([sys.executable, __file__, "write", folder, str(n_target)], check=True)
        source, target, run = folder / "source.npz", folder / "target.npz", folder / "run"
        adapt = process(OUTLAND, "adapt", source, target, "--out", run, "--overwrite")
        predict = process(OUTLAND, "predict", run, target, "--out", folder / "x.csv", "--overwrite")
        page = (run / "report.html").stat().st_size / 1e6
        scores = subprocess.check_output([OUTLAND, "evaluate", run, "--truth", target, "--json"])
        print(
            f"| {n_target // 10:,} and {n_target:,} | {adapt[0]:.1f} s, {adapt[1]:,.0f} MB "
            f"| {json.loads(scores)['hos']:.1f} | {page:.1f} MB "
            f"| {predict[0]:.1f} s, {predict[1]:,.0f} MB | {adapt[0] / predict[0]:.1f}x |",
            flush=True,
        )


def wide_counts(n_items, n_classes, width):
    """Each class has its own hundredth of the columns, and a row fills two in a hundred."""
    own = np.random.default_rng(0).integers(width, size=(n_classes, width // 100))
    rng = np.random.default_rng(n_classes)
    y, count = rng.integers(n_classes, size=n_items), width // 100
    columns = [own[y[:, None], rng.integers(count, size=(n_items, count))]]
    columns.append(rng.integers(width, size=(n_items, count)))
    places = np.repeat(np.arange(n_items), 2 * count), np.hstack(columns).ravel()
    return sparse.csr_array((np.ones(len(places[0]), np.float32), places), (n_items, width)), y


def fit_wide(form, n_items, width):
    from outland import OpenSetClassifier

    (x, y), (target, truth) = (wide_counts(n_items, count, width) for count in (6, 9))
    if form == "dense":
        x, target = x.toarray(), target.toarray()
    labels = OpenSetClassifier().fit(x, y, X_target=target).target_labels_
    assert np.mean(labels == np.where(truth < 6, truth, -1)) > 0.9


def wide(_folder):
    sizes = ("dense", 450, 20_000), ("dense", 450, 100_000), ("sparse", 4500, 100_000)
    for form, n_items, width in sizes:
        taken, peak = process(sys.executable, __file__, "fit", form, n_items, width)
        print(f"| {width:,}, {form} | {n_items:,} | {taken:.1f} s, {peak:,.0f} MB |", flush=True)


def field(data, folder):
    """One task of each family of vectors. The first round in Python pays for the imports."""
    from auto_checks import adapt, field_problems

    tasks = [next(field_problems(data, family, 3, 1)) for family in ("office31", "dsads", "pbmc")]
    for number, task in enumerate(tasks):
        np.savez(folder / f"source{number}.npz", x=task.source.values, y=task.labels)
        np.savez(folder / f"target{number}.npz", x=task.target.values)

    def commands(method):
        for number in range(len(tasks)):
            files = folder / f"source{number}.npz", folder / f"target{number}.npz"
            options = "--method", method, "--out", folder / "run", "--overwrite", "--no-cache"
            process(OUTLAND, "adapt", *files, *options)

    def in_python(method):
        return [adapt(task, method=method, cache=False).labelled for task in tasks]

    for method in "auto", *QUICKEST_TRAINED:
        whole = seconds(lambda method=method: commands(method)) / len(tasks)
        loaded = seconds(lambda method=method: in_python(method), 2) / len(tasks)
        print(f"| `{method}` | {whole:.2f} s | {loaded:.2f} s |", flush=True)


def texts(data):
    """The first fit fills the cache."""
    from auto_checks import adapt, field_problems

    for family in "banking77", "clinc150":
        task = next(field_problems(data, family, 3, 1))
        taken = seconds(lambda task=task: adapt(task).groups, 3)
        sizes = f"{len(set(task.labels))} | {len(task.source):,} and {len(task.target):,}"
        print(f"| `{family}` | {sizes} | {taken:.1f} s |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["write"]:
        write_domains(Path(sys.argv[2]), int(sys.argv[3]) // 10, int(sys.argv[3]))
    elif sys.argv[1:2] == ["fit"]:
        fit_wide(sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
    elif sys.argv[1:2] == ["field"]:
        with TemporaryDirectory() as scratch:
            field(Path(sys.argv[2]), Path(scratch))
    elif sys.argv[1:2] == ["texts"]:
        texts(Path(sys.argv[2]))
    else:
        jobs = {job.__name__: job for job in (start, million, wide)}
        for name in sys.argv[1:] or jobs:
            with TemporaryDirectory() as scratch:
                jobs[name](Path(scratch))
