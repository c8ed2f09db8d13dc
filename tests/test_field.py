"""The field suite as a protocol."""

import csv

import numpy as np
import pytest

from outland import InputError
from outland.experiments.baseline import _otsu
from outland.experiments.field import SHARES, draw_task, task_generator
from outland.experiments.protocol import load_protocol
from outland.experiments.runner import Benchmark, run_benchmark

LABELS = np.repeat([*"abcdefghij", "oos"], 200)


@pytest.mark.parametrize("number", range(10))
def test_a_draw_has_its_share_and_keeps_new_classes_out_of_the_source(number):
    share = SHARES[number % len(SHARES)]
    draw = draw_task(task_generator("letters", number), LABELS, LABELS, share, ["oos"])
    assert set(LABELS[draw.source_rows]) == set(draw.known) <= set("abcdefghij")
    is_new = ~np.isin(LABELS[draw.target_rows], draw.known)
    supply = 200 * (11 - len(draw.known))
    assert is_new.sum() == min(round((~is_new).sum() * share / (1 - share)), supply)
    assert len(set(draw.target_rows)) == len(draw.target_rows)


def test_the_built_in_suite():
    families = load_protocol("field").families
    assert [len(family.tasks) for family in families.values()] == [6, 2, 2, 1, 1, 1, 7, 56, 1, 6]


def test_families_are_scored_one_by_one_beside_the_baseline(clusters, tmp_path):
    for seed, name in enumerate(["old", "new"]):
        x, y = clusters(["ant", "bee", "cat", "dog", "elk", "fox"], seed=seed)
        np.savez(tmp_path / f"{name}.npz", x=x, y=y)
    text = 'draws = [0, 4]\n[families.zoo]\ndomains = ["old.npz", "new.npz"]\n'
    (tmp_path / "own.toml").write_text(text)
    asked = Benchmark(
        load_protocol(str(tmp_path / "own.toml")), tmp_path, ["auto", "classifier+cut"]
    )
    table = run_benchmark(asked, tmp_path / "out")
    with (tmp_path / "out" / "results.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["method"] == "auto"]
    assert [row["task"] for row in rows] == [f"zoo#{k}" for k in range(4)]
    assert [row["false_alarms"] != "" for row in rows] == [True, False, False, False]
    mean = np.mean([float(row["score"]) for row in rows])
    assert mean > 95
    assert table.splitlines()[2].replace(" ", "").startswith(f"|auto|zoo|{mean:.1f}|")
    assert "classifier+cut" in table


def test_a_faulty_family_is_named(tmp_path):
    (tmp_path / "own.toml").write_text('[families.zoo]\ndomains = ["a", "b"]\npairs = "some"\n')
    with pytest.raises(InputError, match="needs domains"):
        load_protocol(str(tmp_path / "own.toml"))
    with pytest.raises(InputError, match="no family 'zoo'"):
        load_protocol("field").choose_tasks(["zoo"])


def test_otsus_cut_parts_two_heaps():
    assert _otsu(np.array([0.9, 0.1, 0.25, 0.75, 0.2, 1.0])) == 0.75
