"""Questions and answers, with the default method and a trained one."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import ndtr

import outland
from outland import OpenSetClassifier
from outland.answers.probit import TEMPER, Evidence

pytestmark = pytest.mark.filterwarnings("ignore::outland.OutlandWarning")

NAMES = np.array(["ant", "bee", "cat", "dog", "elk", "fox", "gnu", "hen"])
KNOWN = NAMES[:5]
CENTRES = np.random.default_rng(0).normal(size=(8, 48)) * 1.3
SHIFT = np.random.default_rng(1).normal(size=48) * 0.3
METHODS = {"auto": {}, "sca-scm": {"epochs": 15}}


def draw(names, each=40, *, seed=0, apart=1.0):
    """Seed 0 is the source; the others are shifted."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(names, each))
    x = apart * (CENTRES[np.searchsorted(NAMES, y)] + SHIFT * bool(seed))
    return (x + rng.normal(size=x.shape)).astype(np.float32), y


def wanted(y):
    return np.where(np.isin(y, KNOWN), y, "unknown")


def opener(method, folder, apart):
    """One fit, of which each call gives a run without answers."""
    x, y = draw(KNOWN, apart=apart)
    target = draw(NAMES, seed=1, apart=apart)[0]
    outland.adapt(x, target, y=y, method=method, settings=METHODS[method], out=folder / "run")
    return lambda: outland.open(folder / "run")


TRUTH = draw(NAMES, seed=1)[1]


@pytest.fixture(scope="module", params=METHODS)
def clear(request, tmp_path_factory):
    return opener(request.param, tmp_path_factory.mktemp("clear"), apart=1.0)


@pytest.fixture(scope="module", params=METHODS)
def blurred(request, tmp_path_factory):
    """Classes that overlap, so that the fit leaves something to ask."""
    return opener(request.param, tmp_path_factory.mktemp("blurred"), apart=0.45)


def rows_of(name, count=3):
    return np.flatnonzero(name == TRUTH)[:count].tolist()


def accuracy(run):
    return np.mean(run.labelled.labels == wanted(TRUTH))


def review(run, count):
    for _ in range(count // 10):
        run.answer({row: wanted(TRUTH)[row] for row in run.questions(10)})
    return run


@pytest.mark.parametrize(
    ("cluster", "answer", "change"),
    [("fox", "ant", -1), ("fox", "vixen", -1), ("elk", "unknown", 1), ("elk", "ant", 0)],
    ids=["a class", "a new name", "unknown", "another class"],
)
def test_an_answer_moves_labels_groups_share_interval_and_model(
    clear, cluster, answer, change, tmp_path
):
    before, run, members = clear(), clear(), cluster == TRUTH
    later, names = draw(NAMES, seed=2)
    assert np.mean(before.labelled.labels[members] == answer) < 0.1
    run.answer(dict.fromkeys(rows_of(cluster, 5), answer))
    run.save(tmp_path / "run")
    run, model = outland.open(tmp_path / "run"), OpenSetClassifier.load(tmp_path / "run/model")

    assert np.mean(run.labelled.labels == np.where(members, answer, before.labelled.labels)) > 0.96
    assert np.mean((run.groups[members] > 0) == (answer == "unknown")) > 0.9
    assert np.sum(np.bincount(run.groups)[1:] > 30) == 3 + change
    low, high = run.unknown_share_interval
    assert low <= run.unknown_share <= high
    assert low <= (3 + change) / 8 <= high
    assert run.unknown_share == approx(before.unknown_share + change / 8, abs=0.04)
    assert model.unknown_share_ == run.unknown_share
    assert np.mean(model.predict(later) == np.where(names == cluster, answer, wanted(names))) > 0.95


def test_cannot_tell_changes_nothing_and_is_not_asked_again(blurred):
    before, run = blurred(), blurred()
    asked = run.questions(10)
    run.answer(dict.fromkeys(asked, "can't tell"))
    assert (run.labelled.unknown_score == before.labelled.unknown_score).all()
    assert run.unknown_share_interval == before.unknown_share_interval
    assert not set(asked) & set(run.questions(10))


def test_chosen_answers_mend_the_result_and_narrow_the_interval(blurred):
    run = review(blurred(), 10)
    first_width = np.ptp(run.unknown_share_interval)
    review(run, 30)
    at_random = blurred()
    at_random.answer(dict(enumerate(wanted(TRUTH)[:40])))
    assert len(run.said.answers) == 40
    assert 1 - accuracy(run) < 0.6 * (1 - accuracy(blurred()))
    assert accuracy(run) > accuracy(at_random)
    assert run.unknown_share == approx(3 / 8, abs=0.03)
    assert np.ptp(run.unknown_share_interval) < first_width


@pytest.mark.parametrize("method", METHODS)
def test_the_cut_looks_for_rare_new_items_once_an_answer_shows_one(method):
    target, truth = draw(NAMES[:6], [60] * 5 + [12], seed=1, apart=0.45)
    model = OpenSetClassifier(method, settings=METHODS[method])
    model.fit(*draw(KNOWN, apart=0.45), X_target=target)
    old, new = np.flatnonzero(truth != "fox")[:10], np.flatnonzero(truth == "fox")[:3]
    wary = model.answer({row: truth[row] for row in old}).predictor_.lean
    assert model.answer(dict.fromkeys(new, "unknown")).predictor_.lean > wary + 0.5
    assert np.mean(model.target_labels_[truth == "fox"] == "unknown") > 0.8


def test_the_order_of_the_answers_does_not_matter(blurred):
    answers = {row: TRUTH[row] for row in range(12)} | dict.fromkeys(range(12, 16), "unknown")
    at_once, in_turn = blurred(), blurred()
    at_once.answer(answers)
    in_turn.answer({3: "unknown", 40: "ant"})
    for row in reversed(answers):
        in_turn.answer({row: answers[row]})
    in_turn.answer({40: None})
    assert (in_turn.labelled.labels == at_once.labelled.labels).all()
    assert in_turn.labelled.confidence == approx(at_once.labelled.confidence, abs=1e-6)
    assert in_turn.unknown_share_interval == at_once.unknown_share_interval
    assert in_turn.questions(10) == at_once.questions(10)


def test_corrections_before_the_fit_are_answers(clear):
    run, answers = clear(), dict.fromkeys(rows_of("fox"), "vixen") | {0: "bee"}
    run.answer(answers)
    method, (x, y) = run.summary["method"], draw(KNOWN)
    options = {"method": method, "settings": METHODS[method]}
    again = outland.adapt(x, draw(NAMES, seed=1)[0], y=y, corrections=answers, **options)
    assert again.labelled.confidence == approx(run.labelled.confidence, abs=1e-4)


@pytest.mark.parametrize(
    ("cluster", "slip"), [("ant", "bee"), ("ant", "unknown"), ("ant", "typo"), ("fox", "ant")]
)
def test_one_wrong_answer_in_twenty_wrecks_nothing(blurred, cluster, slip):
    run = review(blurred(), 20)
    before = accuracy(run)
    row = next(row for row in run.said.answers if TRUTH[row] == cluster)
    run.answer({row: slip})
    assert run.labelled.labels[row] == slip
    assert accuracy(run) > before - 0.05


def test_a_small_target_runs_out_of_questions():
    target, truth = draw(NAMES[:6], 1, seed=1)
    model = OpenSetClassifier().fit(*draw(KNOWN), X_target=np.vstack([target, target]))
    asked = model.questions(10)
    assert sorted(asked % 6) == list(range(6))  # a copy is no further question
    model.answer({row: truth[row % 6] for row in asked})
    assert not len(model.questions(10))
    assert model.target_labels_.tolist() == [*truth, *truth]


def test_rows_beyond_the_sample_follow_their_cluster(monkeypatch):
    monkeypatch.setattr("outland.answers.sample._ITEMS", 120)
    model = OpenSetClassifier().fit(*draw(KNOWN), X_target=draw(NAMES, seed=1)[0])
    model.answer(dict.fromkeys(rows_of("fox"), "fox"))
    assert np.mean(model.target_labels_ == np.where(TRUTH == "fox", TRUTH, wanted(TRUTH))) > 0.97


@pytest.mark.parametrize("is_yes", [True, False])
def test_one_answer_matches_the_exact_posterior_mean(is_yes):
    """By summing over the answered item's variable. 3% of the answers are taken to be slips."""
    errors, level, link = np.linspace(-8, 8, 16001), 0.6, 0.5
    agrees = (level / TEMPER + errors > 0) == is_yes
    weights = np.exp(-(errors**2) / 2) * np.where(agrees, 0.97, 0.03)
    mean = np.average(errors, weights=weights)
    variance = np.average((errors - mean) ** 2, weights=weights)
    links, levels = np.array([[1], [link], [0]], dtype=np.float32), np.full(3, level)
    evidence = Evidence.of(levels, links, np.array([0]), np.array([is_yes]))
    assert evidence.moves / TEMPER == approx([mean, link * mean, 0], abs=0.005)
    assert evidence.spreads[1] ** 2 == approx(1 - link**2 * (1 - variance), abs=0.005)
    assert ndtr(evidence.applied(levels))[2] == approx(ndtr(level))
