"""The estimator: scikit-learn's conventions, and every kind of X."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from PIL import Image
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

from outland import InputError, OpenSetClassifier, OutlandWarning
from outland.data.convert import as_data
from outland.data.items import Images, Texts
from outland.estimator import EXPECTED_FAILED_CHECKS

KNOWN = ["ant", "bee", "cat"]
NAMES = [f"f{k}" for k in range(16)]


@parametrize_with_checks(
    [OpenSetClassifier()], expected_failed_checks=lambda _: EXPECTED_FAILED_CHECKS
)
@pytest.mark.filterwarnings("ignore::outland.OutlandWarning")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", EXPECTED_FAILED_CHECKS)
def test_expected_failures_pass_once_nothing_is_rejected(name):
    getattr(estimator_checks, name)("OpenSetClassifier", OpenSetClassifier(threshold=1.0))


@pytest.fixture(scope="module")
def task(clusters):
    target, truth = clusters([*KNOWN, "dog"], shift=0.3, seed=1)
    return *clusters(KNOWN), target, np.where(truth == "dog", "unknown", truth)


@pytest.fixture(scope="module")
def fitted(task):
    x, y, target, _ = task
    return OpenSetClassifier().fit(x, y, X_target=target)


def test_the_labels_are_right(fitted, task):
    assert np.mean(fitted.target_labels_ == task[3]) > 0.95
    assert np.mean(fitted.predict(task[2]) == task[3]) > 0.95


def mapped(values, folder):
    path = folder / f"{len(list(folder.iterdir()))}.npy"
    np.save(path, values)
    return np.load(path, mmap_mode="r")


FORMS = {
    "lists": lambda x, _: x.tolist(),
    "objects": lambda x, _: x.astype(object),
    "Fortran order": lambda x, _: np.asfortranarray(x),
    "memory map": mapped,
    "sparse matrix": lambda x, _: sparse.csr_matrix(x),
    "sparse array": lambda x, _: sparse.coo_array(x),
    "pandas": lambda x, _: pd.DataFrame(x, columns=NAMES, index=range(len(x), 0, -1)),
    "pandas without names": lambda x, _: pd.DataFrame(x),
    "Polars": lambda x, _: pl.DataFrame(x, schema=NAMES),
    "lazy Polars": lambda x, _: pl.DataFrame(x, schema=NAMES).lazy(),
    "a column of vectors": lambda x, _: pd.DataFrame({"v": list(x)}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_numbers_gives_the_same_answer(tmp_path, fitted, task, form):
    x, y, target, _ = task
    given = FORMS[form](target, tmp_path)
    model = OpenSetClassifier().fit(FORMS[form](x, tmp_path), pd.Series(y), X_target=given)
    assert model.n_features_in_ == 16
    assert (model.target_labels_ == fitted.target_labels_).all()
    expected = pytest.approx(fitted.unknown_score(target), abs=1e-3)
    assert model.unknown_score(given) == expected
    assert model.unknown_score(target) == expected
    assert fitted.unknown_score(given) == expected


def test_frames_are_matched_by_name_also_after_loading(tmp_path, task):
    def frame(x):
        shade = pd.Categorical(np.arange(len(x)) % 2 + 7)
        count = pd.array([None, *x[1:, 1].round()], dtype="Int64")
        return pd.DataFrame(x, columns=NAMES).assign(shade=shade, count=count, leak=x[:, 2])

    source, target = frame(task[0]), frame(task[2])
    before = source.copy()
    with pytest.warns(OutlandWarning, match="filled in, in the columns 'count'"):
        model = OpenSetClassifier(ignore_columns=["leak"]).fit(source, task[1], X_target=target)
    pd.testing.assert_frame_equal(source, before)
    model.save(tmp_path / "model")
    loaded = OpenSetClassifier.load(tmp_path / "model")
    assert loaded.feature_names_in_.tolist() == list(source.columns)
    assert loaded.predictor_.encoder.levels == (("7", "8"),)
    later = pl.DataFrame(target[1:].drop(columns="leak").iloc[:, ::-1].to_dict("list"))
    assert (loaded.unknown_score(later) == model.unknown_score(target[1:])).all()
    with pytest.raises(InputError, match="X has no column 'shade'"):
        loaded.predict(later.drop("shade"))


def test_the_label_left_in_the_frames_is_no_feature(fitted, task):
    x, y, target, truth = task
    source = pd.DataFrame(x, columns=NAMES).assign(kind=y)
    given = pd.DataFrame(target, columns=NAMES).assign(kind=truth[::-1])
    with pytest.warns(OutlandWarning, match="repeat the label: 'kind'"):
        model = OpenSetClassifier().fit(source, y, X_target=given)
    assert (model.target_unknown_score_ == fitted.target_unknown_score_).all()


def test_every_form_of_images_gives_the_same_answer(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 30, (20, 8, 8, 3), dtype=np.uint8)
    y = np.arange(20) % 2
    pixels[np.arange(20), :, :, y] += 200
    images, paths = list(map(Image.fromarray, pixels)), [tmp_path / f"{k}.png" for k in range(20)]
    for image, path in zip(images, paths, strict=True):
        image.save(path)
    names = list(map(str, paths))
    model = OpenSetClassifier(encoder="none").fit(images, y, X_target=paths)
    expected = model.predict_proba(pixels)
    assert (expected.argmax(axis=1) == y).all()
    for form in (list(pixels), names, np.array(names), pd.Series(paths), pl.Series(names)):
        assert (model.predict_proba(form) == expected).all()
    assert model.predict([paths[0], tmp_path / "gone.png"]).tolist() == [0, None]


def test_strings_are_texts_unless_they_name_images():
    assert as_data(pd.Series(["see a.jpg", "hello", "bye"]), "X") == Texts(
        ["see a.jpg", "hello", "bye"]
    )
    assert isinstance(as_data(["a.JPG"], "X"), Images)
    assert isinstance(as_data(["a.JPG"], "X", prefer_texts=True), Texts)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ("photos/", "a single str"),
        ([], "holds no items"),
        (["hello", None], "Item 1 of X is 'None'"),
        ([[1, 2], [3]], "differ in length"),
        (np.array([[1, "a"]], dtype=object), "give a data frame"),
        (np.ma.masked_equal([[1, 2]], 2), "NaN in row 0, column 1"),
        (sparse.csr_matrix((10, 100_001)), "the limit is 100,000"),
    ],
)
def test_faults_are_named(x, message):
    with pytest.raises(InputError, match=message):
        as_data(x, "X")


def test_a_missing_label_is_no_class(task):
    with pytest.raises(InputError, match="item 119 has no label"):
        OpenSetClassifier().fit(task[0], [*task[1][:-1], float("nan")])


def test_clone_and_pickle(fitted, task):
    x, y, target, _ = task
    expected = fitted.unknown_score(target)
    assert (pickle.loads(pickle.dumps(fitted)).unknown_score(target) == expected).all()
    assert (clone(fitted).fit(x, y, X_target=target).unknown_score(target) == expected).all()


def test_a_pipeline_transforms_the_target_too(task):
    x, y, target, _ = task
    direct = OpenSetClassifier().fit(x[:, :9], y, X_target=target[:, :9])
    with sklearn.config_context(enable_metadata_routing=True):
        steps = FunctionTransformer(lambda values: values[:, :9]), OpenSetClassifier()
        pipeline = make_pipeline(*steps, transform_input=["X_target"]).fit(x, y, X_target=target)
        assert (pipeline.predict(target) == direct.predict(target[:, :9])).all()


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("last", ["plain", "search", "pipeline"])
def test_a_pipeline_that_would_skip_the_target_is_refused(task, last, routing):
    x, y, target, _ = task
    step, name = {
        "plain": (OpenSetClassifier(), "last__"),
        "search": (GridSearchCV(OpenSetClassifier(), {}, cv=2, error_score="raise"), "last__"),
        "pipeline": (Pipeline([("inner", OpenSetClassifier())]), "last__inner__"),
    }[last]
    pipeline = Pipeline([("scale", StandardScaler()), ("last", step)])
    with sklearn.config_context(enable_metadata_routing=routing):
        with pytest.raises(InputError, match="transform_input"):
            pipeline.fit(x, y, **{"X_target" if routing else f"{name}X_target": target})
        assert pipeline.fit(x, y).score(x, y) > 0.8


def test_a_pipeline_that_transforms_nothing_passes_the_target_on(task):
    x, y, target, _ = task
    pipeline = Pipeline([("scale", "passthrough"), ("last", OpenSetClassifier())])
    assert len(pipeline.fit(x, y, last__X_target=target)[-1].target_labels_) == len(target)


def test_score_counts_a_right_rejection(fitted, task):
    *_, target, truth = task
    right = fitted.predict(target) == truth
    is_new = truth == "unknown"
    assert right[is_new].any()
    assert fitted.score(target, np.where(is_new, "dog", truth)) == right.mean()
    assert fitted.score(target, truth, sample_weight=is_new) == right[is_new].mean()


def test_score_with_numbers_for_labels(task):
    x, y, target, truth = task
    model = OpenSetClassifier().fit(x, np.searchsorted(KNOWN, y), X_target=target)
    numbers = np.searchsorted(KNOWN, truth).astype(float)  # the new class is 3
    assert model.score(target, numbers) == model.score(target, numbers.astype(str)) > 0.8


def test_load_restores_the_parameters(task, tmp_path):
    x, y, target, _ = task
    model = OpenSetClassifier(
        "source-only",
        reject="confidence",
        background=["cat"],
        settings={"epochs": 1},
        threshold=0.7,
        unknown_label="other",
        ignore_columns=["f0"],
        device="cpu",
        cache=False,
        random_state=5,
    )
    x, target = (pd.DataFrame(each).add_prefix("f") for each in (x, target))
    model.fit(x, y, X_target=target).save(tmp_path)
    assert OpenSetClassifier.load(tmp_path).get_params() == model.get_params()
    model.set_params(device="cuda:99").save(tmp_path)
    assert OpenSetClassifier.load(tmp_path).device == "auto"


def test_corrections_by_a_frames_index(task):
    x, y, target, _ = task
    named = pd.DataFrame(target).rename(lambda row: f"n{row}")
    for corrections in {"n7": "dog"}, pd.Series({"n7": "dog"}), {7: "dog"}:
        model = OpenSetClassifier().fit(x, y, X_target=named, y_target=corrections)
        assert model.target_labels_[7] == "dog"
    with pytest.raises(InputError, match="both the index of X_target and its row numbers"):
        OpenSetClassifier().fit(x, y, X_target=pd.DataFrame(target)[::-1], y_target={7: "dog"})


def test_grid_search(task):
    x, y, target, _ = task
    search = GridSearchCV(OpenSetClassifier(), {"threshold": [0.0, 0.9]}, cv=2, error_score="raise")
    search.fit(x, y, X_target=target)
    assert search.best_score_ > 0.9
    assert len(search.best_estimator_.target_labels_) == len(target)


def test_corrections_may_bring_a_new_class(task):
    x, y, target, truth = task
    rows = np.flatnonzero(truth == "unknown")[:5]
    as_list = ["dog" if row in rows else None for row in range(len(target))]
    for corrections in (dict.fromkeys(rows, "dog"), as_list):
        model = OpenSetClassifier().fit(x, y, X_target=target, y_target=corrections)
        assert model.classes_.tolist() == [*KNOWN, "dog"]
        assert (model.target_labels_[rows] == "dog").all()


def test_boolean_labels_come_back_as_booleans(clusters):
    x, y = clusters(["ant", "bee"])
    labels = OpenSetClassifier().fit(x, y == "ant", X_target=x).target_labels_
    assert {type(label) for label in labels if label != -1} == {bool}
