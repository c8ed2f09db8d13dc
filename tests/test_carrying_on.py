"""An earlier run, or several sources, as the source of a run."""

import shlex

import numpy as np
import polars as pl
import pytest
from test_howtos import blocks

import outland
from outland.cli import app
from outland.encoders.base import VectorInput
from outland.fitting.handover import Handover
from outland.fitting.shifts import without_shifts

KNOWN = ["ant", "bee", "cat"]


def name_group(run, truth, name):
    run.answer(dict.fromkeys(np.flatnonzero(truth == name)[:3].tolist(), name))


def group_of(run, truth, name):
    return run.predictions["group"].filter(truth == name).mode().item()


@pytest.fixture
def first(clusters):
    """A run in which dog and elk are new, and its true labels."""
    (x, y), (target, truth) = clusters(KNOWN), clusters([*KNOWN, "dog", "elk"], shift=0.3, seed=1)
    return outland.adapt(x, target, y=y), truth


@pytest.mark.parametrize("is_saved", [False, True])
def test_names_last_and_an_unnamed_group_keeps_its_number(first, clusters, tmp_path, is_saved):
    run, truth = first
    elk = group_of(run, truth, "elk")
    name_group(run, truth, "dog")
    run.rename("ant", "emmet")
    for month, present in enumerate((["elk"], [], ["fox", "elk"]), 2):
        if is_saved:
            run.save(run := tmp_path / str(month))
        target, truth = clusters([*KNOWN, "dog", *present], shift=0.3 * month, seed=month)
        run = outland.adapt(run, target)
        wanted = np.where(
            np.isin(truth, present), "unknown", np.char.replace(truth, "ant", "emmet")
        )
        assert np.mean(run.predictions["label"].to_numpy() == wanted) > 0.95
        assert "elk" not in present or group_of(run, truth, "elk") == elk
    assert group_of(run, truth, "fox") > 2
    dogs = [each["classes"]["dog"] for each in run.summary["chain"]]
    assert dogs == pytest.approx([40] * 4, abs=3)


def test_an_item_that_comes_back_keeps_its_answer(first):
    run, truth = first
    row = int(np.flatnonzero(truth == "ant")[0])
    run.answer({row: "bee"})
    again = outland.adapt(run, run.target.data.values[::-1])
    assert again.predictions["label"][len(truth) - 1 - row] == "bee"


@pytest.mark.filterwarnings("ignore:Hardly anything")
def test_a_chain_follows_classes_that_trade_places():
    """They turn about their middle, so in the end the first labels mislead."""

    def month(number):
        angles = np.repeat([0, 2 * np.pi / 3, 4 * np.pi / 3], 60) + number * np.pi / 12
        x = np.random.default_rng(number).normal(size=(180, 6))
        x[:, :2] += 12 * np.column_stack([np.cos(angles), np.sin(angles)])
        return x

    y = np.repeat(KNOWN, 60)
    run = outland.adapt(month(0), month(1), y=y)
    for number in range(2, 5):
        run = outland.adapt(run, month(number))
    direct = outland.adapt(month(0), month(4), y=y)
    assert np.mean(run.labelled.labels == y) > 0.9 > np.mean(direct.labelled.labels == y)


def test_a_run_stops_growing(first, clusters, tmp_path):
    """The classes drift, so that each hands on as much as it may."""
    run, sizes = first[0], []
    for month in range(10):
        run = outland.adapt(run, clusters([*KNOWN, "dog"], shift=month / 2, seed=month + 2)[0])
        run.save(tmp_path / str(month))
        sizes.append((tmp_path / str(month) / "state.safetensors").stat().st_size)
    assert max(sizes) < 1.1 * sizes[4]


def test_only_the_new_target_is_encoded(first, clusters, tmp_path, monkeypatch):
    first[0].save(tmp_path / "first")
    seen, encode = [], VectorInput.encode
    monkeypatch.setattr(
        VectorInput, "encode", lambda *given: seen.append(len(given[1])) or encode(*given)
    )
    outland.adapt(tmp_path / "first", clusters(KNOWN, each=11)[0], out=tmp_path / "second")
    assert seen == [33]


def test_a_failed_run_hands_on_no_label_of_its_own(clusters):
    x, y = clusters(KNOWN)
    with pytest.warns(outland.OutlandWarning, match="Hardly anything"):
        failed = outland.adapt(x, clusters(["fox"], shift=9, seed=1)[0], y=y)
    handover = Handover.from_run(failed)
    assert len(handover.examples) == len(x)
    assert not handover.groups.suspects()


def test_a_run_is_never_replaced_by_the_next_one(first, clusters, tmp_path):
    first[0].save(tmp_path / "run")
    with pytest.raises(outland.InputError):
        outland.adapt(tmp_path / "run", clusters(KNOWN)[0], out=tmp_path / "run", overwrite=True)
    assert outland.open(tmp_path / "run").predictions.equals(first[0].predictions)


def test_sources_may_have_their_own_shifts_and_classes(clusters):
    (a, of_a), (b, of_b) = clusters(KNOWN, shift=-4), clusters([*KNOWN[1:], "dog"], shift=5, seed=1)
    target, truth = clusters([*KNOWN, "dog", "elk"], seed=2)
    labels = outland.adapt([a, b], target, y=[of_a, of_b]).labelled.labels
    assert np.mean(labels == np.where(truth == "elk", "unknown", truth)) > 0.95


def test_a_shift_is_judged_by_shared_classes_alone():
    vectors = np.array([[0.0], [0], [50], [50], [3], [3], [-90], [-90]])
    labels, domains = np.repeat([0, 1, 0, 2], 2), np.repeat([0, 1], 4)
    assert without_shifts(vectors, labels, domains).ravel().tolist() == [
        3,
        3,
        53,
        53,
        3,
        3,
        -90,
        -90,
    ]
    apart = np.repeat([0, 1, 2, 3], 2)
    assert np.array_equal(without_shifts(vectors, apart, domains), vectors)


@pytest.mark.parametrize(
    ("days", "first_name", "count"),
    [(0.25, "2026-01-01", 30), (1, "2026 week 01", 18), (3, "2026-01", 12), (15, "2026 Q1", 20)],
)
def test_counts_by_a_date_column(clusters, days, first_name, count):
    (x, y), (target, _) = clusters(KNOWN), clusters(KNOWN, seed=1)
    dates = np.datetime64("2026-01-01") + (days * np.arange(len(target))).astype(int)
    source, target = pl.DataFrame(x).with_columns(label=y), pl.DataFrame(target)
    run = outland.adapt(source, target.with_columns(day=dates.astype(str)), by="day")
    periods = run.summary["periods"]
    assert len(periods) == count
    assert periods[0]["name"] == first_name
    assert sum(sum([*p["classes"].values(), *p["groups"].values()]) for p in periods) == len(target)


@pytest.mark.parametrize("page", ["next-month.md", "another-site.md"])
def test_the_how_tos(page, clusters, tmp_path, monkeypatch):
    topics = {"ant": "billing", "bee": "delivery", "cat": "returns", "dog": "outage"}
    sources, targets = (
        ["labelled", "other_labelled"],
        ["february", "march", "april", "here", "there"],
    )
    for k, name in enumerate([*sources, *targets]):
        x, y = clusters(KNOWN if name in sources else [*KNOWN, "dog"], shift=0.3 * k, seed=k)
        table = pl.DataFrame(x).with_columns(topic=pl.Series(y).replace(topics))
        dates = np.datetime64("2026-04-01") + np.arange(len(y)) % 30
        table = table if name in sources else table.with_columns(date=dates.astype(str))
        table.write_csv(tmp_path / f"{name}.csv")
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks(page, "sh")).splitlines():
        app(shlex.split(line)[1:], standalone_mode=False)
    exec("\n".join(blocks(page, "python")), {})
    last, name = ("apr", "april") if page == "next-month.md" else ("theirs", "there")
    assert outland.open(last).evaluate(f"{name}.csv", label="topic")["hos"] > 95
