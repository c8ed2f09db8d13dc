import bz2
import csv
import gzip
import json
import shutil
import struct

import numpy as np
import pytest
from PIL import Image
from pytest import approx
from scipy.io import savemat

from outland import InputError
from outland.experiments.comparison import compare, holm
from outland.experiments.digit_files import read_digit_file
from outland.experiments.protocol import built_in_protocols, load_protocol
from outland.experiments.results import mean_and_spread
from outland.experiments.runner import Benchmark, run_benchmark
from outland.experiments.splits import Sampling, make_problem, make_splits, read_domain
from outland.experiments.tables import latex, markdown

PROTOCOL = """
known = ["ant", "bee", "cat"]
background = ["dog"]
[domains]
lab = "lab.npz"
field = "field.npz"
"""


@pytest.fixture
def data(tmp_path, clusters):
    for seed, name in enumerate(["lab", "field"]):
        x, y = clusters(["ant", "bee", "cat", "dog", "elk", "fox"], 30, 0.3 * seed, seed)
        np.savez(tmp_path / f"{name}.npz", x=x[np.argsort(y)], y=np.sort(y))
    (tmp_path / "mine.toml").write_text(PROTOCOL)
    return tmp_path


def results(folder):
    with (folder / "results.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def problem(data, **sampling):
    protocol = load_protocol(str(data / "mine.toml"))
    domains = {name: read_domain(protocol, name, data) for name in protocol.domains}
    split = make_splits(protocol, ["lab:field"], domains)[0]
    return make_problem(split, domains, Sampling(**sampling), seed=0)


def test_a_users_protocol_runs_and_resumes(outland, refusal, data):
    out = data / "out"
    command = "benchmark", data / "mine.toml", "--data", data, "--out", out
    done = outland(*command, "--seeds", "2", "--held-out")
    first = results(out)
    assert [(row["task"], row["seed"]) for row in first] == [
        (task, seed) for seed in "01" for task in ("lab:field", "field:lab")
    ]
    assert all(float(row[score]) > 90 for row in first for score in ("hos", "predict", "held_out"))
    assert json.loads(first[0]["unknown"]) == ["elk", "fox"]
    assert "numpy" in json.loads(first[0]["versions"])
    assert "±" in done.stdout
    assert r"lab$\to$field" in (out / "results.tex").read_text(encoding="utf-8")

    assert "--resume" in refusal(*command)
    done = outland(*command, "--seeds", "3", "--held-out", "--resume")
    assert done.stderr.count("seed 2") == done.stderr.count("seed") == 2
    assert results(out)[:4] == first


PLUG_IN = """
from outland.experiments.baseline import ClassifierWithCut
from outland.model.scores import Maximum, UnknownBelow
from dataclasses import replace
from my_constants import CUT

class Mine(ClassifierWithCut):
    def fit(self, task):
        fit = super().fit(task)
        return replace(fit, model=replace(fit.model, unknown=[Maximum(), UnknownBelow(CUT)]))
"""


def test_resume_notices_changed_code_and_data(outland, data):
    (data / "my_method.py").write_text(PLUG_IN)
    (data / "my_constants.py").write_text("CUT = 0.01")
    command = "benchmark", "mine.toml", "--data", ".", "--out", "out", "--tasks", "lab:field"

    def run(methods="my_method:Mine,classifier+cut"):
        log = outland(*command, "--resume", "--method", methods, cwd=data).stderr
        return log, {row["method"]: float(row["rejected"]) for row in results(data / "out")}

    assert run()[1]["my_method:Mine"] == 0
    (data / "my_constants.py").write_text("CUT = 0.99999")
    log, rejected = run()
    assert rejected["my_method:Mine"] == 1
    assert log.count("seed 0") == log.count("for a change of code") == 1

    arrays = dict(np.load(data / "field.npz"))
    arrays["x"][0, 0] += 1
    np.savez(data / "field.npz", **arrays)
    log, _ = run("classifier+cut")
    assert "for a change of data" in log
    assert "keep results of my_method:Mine that came from other code, data or" in log


def test_resume_notices_changed_weights(sentence_folder, tmp_path):
    from safetensors.numpy import load_file, save_file

    encoder = shutil.copytree(sentence_folder, tmp_path / "encoder")
    lines = [f"w{k % 3} w{k} w{k + 1},{['ant', 'bee', 'cat'][k % 3]}" for k in range(30)]
    (tmp_path / "notes.csv").write_text("\n".join(["text,label", *lines]))
    (tmp_path / "own.toml").write_text(
        'known = ["ant", "bee"]\ntext = ["text"]\ntasks = ["a:a"]\n[domains]\na = "notes.csv"'
    )
    protocol = load_protocol(str(tmp_path / "own.toml"))

    def run(seed=0):
        asked = Benchmark(protocol, tmp_path, ["classifier+cut"], [], str(encoder), [seed])
        run_benchmark(asked, tmp_path / "out", resume=True)
        return results(tmp_path / "out")[0]

    first = run()
    assert run() == first
    weights = load_file(encoder / "model.safetensors")
    weights["embeddings.word_embeddings.weight"] *= -3
    save_file(weights, encoder / "model.safetensors", {"format": "pt"})
    with pytest.warns(UserWarning, match="other code, data or weights"):
        assert run(seed=1) == first
    run()
    assert results(tmp_path / "out")[1]["calibration_error"] != first["calibration_error"]


def test_a_setting_goes_to_the_methods_that_have_it(data):
    protocol, methods = load_protocol(str(data / "mine.toml")), ["classifier+cut", "osbp"]
    asked = Benchmark(protocol, data, methods, ["lab:field"], changes={"epochs": "2"})
    assert "epochs applies to osbp, and not to classifier+cut" in run_benchmark(asked, data / "out")
    plain, changed = results(data / "out")
    assert (plain["set"], json.loads(changed["settings"])["epochs"]) == ("", 2)
    with pytest.raises(InputError, match="no setting 'epoch' in classifier"):
        run_benchmark(Benchmark(protocol, data, methods, changes={"epoch": "2"}), data / "other")


def test_the_comparison_marks_the_best_and_tests_by_task():
    def rows(**tasks):
        return [
            {"task": task, "seed": seed, "hos": hos + change}
            for task, hos in tasks.items()
            for seed, change in enumerate([-1, 1])
        ]

    methods = {"one": rows(a=80, b=70, c=60), "two": rows(a=81, b=66, c=54), "part": rows(a=50)}
    table = compare(methods, "hos")
    # Gaps of −1, 4 and 6 give t = 1.4412; with two degrees of freedom p = 1 − t/√(2 + t²).
    assert table == [
        ["Method", "a", "b", "c", "Mean", "p"],
        ["one", "80.0 ± 1.4", "70.0 ± 1.4", "60.0 ± 1.4", "70.0 ± 1.4", ""],
        ["two", "81.0 ± 1.4", "66.0 ± 1.4", "54.0 ± 1.4", "67.0 ± 1.4", "0.286"],
        ["part", "50.0 ± 1.4", "", "", "", ""],
    ]
    assert markdown(table).split("**")[1::2] == [*table[1][2:5], table[2][1]]
    assert r"\textbf{81.0 $\pm$ 1.4} & 66.0" in latex(table)


def test_holms_correction():
    corrected = holm({"a": 0.04, "b": 0.01, "c": 0.03, "untested": np.nan})
    assert corrected == approx({"b": 0.03, "c": 0.06, "a": 0.06})


def test_sweeps_and_figures(data):
    protocol, out = load_protocol(str(data / "mine.toml")), data / "out"
    common = {"tasks": ["lab:field"], "changes": {"epochs": "3"}}
    run_benchmark(Benchmark(protocol, data, ["sca-scm", "no-scm"], tsne=True, **common), out)
    sweeps = {"omega": ["0", "0.5"], "unknown_share": ["0.1"]}
    run_benchmark(Benchmark(protocol, data, ["sca-scm"], sweeps=sweeps, **common), out, resume=True)
    plain, ablated, changed, default, thinned = results(out)
    assert json.loads(ablated["settings"])["scm"] is False
    assert json.loads(changed["settings"])["omega"] == 0
    assert default["seconds"] == plain["seconds"]  # the same computation is not made twice
    assert float(thinned["true_share"]) == approx(0.1)
    drawn = {file.stem.split("-lab")[0] for file in (out / "figures").iterdir()}
    assert drawn >= {"methods", "sweep-omega", "tsne-sca-scm", "centroids-sca-scm"}


def test_roles_are_kept_apart_and_the_target_is_shuffled(data):
    made = problem(data)
    assert set(made.labels) == {"ant", "bee", "cat", "dog"}
    assert set(made.truth) == {"ant", "bee", "cat", "elk", "fox"}
    assert np.mean(made.truth[1:] == made.truth[:-1]) < 0.4


@pytest.mark.parametrize("share", [0, 0.25, 0.9])
def test_sampling(data, share):
    made = problem(data, unknown_share=share, source_share=0.5, source_per_class=5)
    assert np.isin(made.truth, ["elk", "fox"]).mean() == approx(share, abs=0.01)
    assert len(made.labels) == 20


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("knwon = []" + PROTOCOL, "key 'knwon'"),
        (PROTOCOL.replace('["dog"]', '["ant"]'), "twice"),
        (PROTOCOL.replace("cat", "cow"), "no class 'cow'"),
        (PROTOCOL.replace("lab.npz", "gone.npz"), "no data for lab"),
        ('tasks = ["lab:moon"]' + PROTOCOL, "no task 'lab:moon'"),
        ('methods = ["auto", "adagv"]' + PROTOCOL, "no method 'adagv'"),
        ("known = [", "not valid TOML"),
    ],
)
def test_a_wrong_protocol_is_refused_before_any_trial(data, text, cause):
    (data / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        run_benchmark(Benchmark(load_protocol(str(data / "mine.toml")), data), data / "out")
    assert not (data / "out").exists()


def test_built_in_protocols_have_the_published_class_counts():
    protocols = {name: load_protocol(name) for name in built_in_protocols()}
    sizes = {name: (len(p.known), len(p.background), len(p.tasks)) for name, p in protocols.items()}
    assert sizes.items() >= {
        ("digits-adagev", (4, 3, 3)),
        ("digits-feng", (5, 0, 3)),
        ("office31-a", (10, 0, 6)),
        ("office31-c", (10, 10, 6)),
        ("office31-t", (20, 0, 6)),
        ("office31-u", (10, 0, 6)),
        ("office-home", (25, 0, 12)),
        ("office-home-15", (15, 0, 12)),
        ("office-home-universal", (15, 0, 12)),
        ("visda", (6, 3, 1)),
    }


def test_visda_is_read_in_its_own_layout(tmp_path):
    classes = "aeroplane bicycle bus car horse knife motorcycle person plant skateboard train truck"
    rng = np.random.default_rng(0)
    for part, pattern in ("train", "src_1_{}__{}_236_150.png"), ("validation", "{}_{}.jpg"):
        listed = []
        for number, name in enumerate(classes.split()):
            (tmp_path / part / name).mkdir(parents=True)
            for item in range(4):
                file = f"{name}/{pattern.format(name, item)}"
                Image.fromarray(rng.integers(256, size=(8, 12, 3), dtype=np.uint8)).save(
                    tmp_path / part / file
                )
                listed.append(f"{file} {number}")
        (tmp_path / part / "image_list.txt").write_text("\n".join(listed))
    asked = Benchmark(
        load_protocol("visda"), tmp_path, ["adagev"], encoder="none", changes={"epochs": "1"}
    )
    run_benchmark(asked, tmp_path / "out")
    (row,) = results(tmp_path / "out")
    assert (row["source_items"], row["target_items"]) == ("36", "36")
    assert json.loads(row["unknown"]) == ["person", "plant", "skateboard"]
    assert "67.3/63.8/74.1" in (tmp_path / "out" / "results.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "sizes"), [("office-home", ("50", "54")), ("office-home-universal", ("30", "44"))]
)
def test_office_home_is_read_in_its_own_layout(tmp_path, name, sizes):
    root, rng = tmp_path / "OfficeHomeDataset_10072016", np.random.default_rng(0)
    for domain in "Art", "Real World":
        for kind in [*load_protocol("office-home").known, "TV", "ToothBrush"]:
            (root / domain / kind).mkdir(parents=True)
            for file in "00001.jpg", "00002.jpg":
                pixels = rng.integers(256, size=(8, 12, 3), dtype=np.uint8)
                Image.fromarray(pixels).save(root / domain / kind / file)
    (root / "ImageInfo.csv").write_text("")
    asked = Benchmark(load_protocol(name), tmp_path, ["classifier+cut"], ["art:real"], "none")
    run_benchmark(asked, tmp_path / "out")
    (row,) = results(tmp_path / "out")
    assert (row["source_items"], row["target_items"]) == sizes
    assert json.loads(row["unknown"])[-2:] == ["TV", "ToothBrush"]


def test_digits_are_read_as_they_are_downloaded(tmp_path):
    grey = np.random.default_rng(0).integers(256, size=(2, 16, 16), dtype=np.uint8)
    colour, labels = np.stack([grey, grey // 2, grey // 3], axis=3), [0, 7]
    header = struct.pack(">4I", 2051, 2, 16, 16)
    (tmp_path / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(header + grey.tobytes()))
    header = struct.pack(">2I", 2049, 2)
    (tmp_path / "train-labels-idx1-ubyte.gz").write_bytes(gzip.compress(header + bytes(labels)))
    rows = list(zip(labels, grey.reshape(2, -1) / 127.5 - 1, strict=True))
    libsvm = [f"{y + 1} " + " ".join(f"{i}:{v:.6f}" for i, v in enumerate(x, 1)) for y, x in rows]
    (tmp_path / "usps.bz2").write_bytes(bz2.compress("\n".join(libsvm).encode()))
    plain = [f"{y:.4f} " + " ".join(f"{v:.4f}" for v in x) for y, x in rows]
    (tmp_path / "zip.train").write_text("\n".join(plain))
    savemat(tmp_path / "train_32x32.mat", {"X": colour.transpose(1, 2, 3, 0), "y": [[10], [7]]})
    for name in "train-images-idx3-ubyte.gz", "usps.bz2", "zip.train", "train_32x32.mat":
        items = read_digit_file(tmp_path / name)
        assert np.array_equal(items.data.values, colour if name.endswith("mat") else grey), name
        assert items.labels.tolist() == labels


def test_the_spread_is_over_seeds_of_the_mean_over_tasks():
    scores = {("a", 0): 80, ("b", 0): 60, ("a", 1): 90, ("b", 1): 62}  # means of 70 and 76
    rows = [{"task": task, "seed": seed, "hos": hos} for (task, seed), hos in scores.items()]
    assert mean_and_spread(rows, "hos") == approx((73, 4.242641))


def test_names_stay_text_in_latex():
    assert r"\textbackslash{}input\{x\} 5\%" in latex([["a", "b"], [r"\input{x} 5%", "1"]])


def test_the_papers_methods_on_real_vectors(shared_data, tmp_path):
    protocol = load_protocol("office31-c")
    asked = Benchmark(protocol, shared_data / "features", ["adagev", "sca-scm"], ["webcam:dslr"])
    run_benchmark(asked, tmp_path)
    assert all(float(row["hos"]) > 80 for row in results(tmp_path))
