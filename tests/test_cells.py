"""AnnData in and out: the same cells give the same result, however they were saved."""

import json
import shlex

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from scipy import sparse
from test_howtos import blocks

import outland as api
from outland import InputError, OpenSetClassifier, OutlandWarning
from outland.store.predictions_file import read_predictions

anndata = pytest.importorskip("anndata")
pytestmark = pytest.mark.filterwarnings("ignore:(Variable|Observation) names are not unique")

GENES = [f"Gene{k}a" for k in range(200)]
IDS = [f"ENSG{k:011}" for k in range(200)]
KNOWN = ["B", "NK", "T"]
MARKERS = {name: slice(20 * k, 20 * k + 20) for k, name in enumerate([*KNOWN, "mast"])}


def sample(types, seed, each=40):
    rng = np.random.default_rng(seed)
    names = rng.permutation(np.repeat(types, each))
    rates = np.full((len(names), len(GENES)), 0.5)
    for row, name in zip(rates, names, strict=True):
        row[MARKERS[name]] = 8
    counts = rng.poisson(rates * rng.uniform(0.6, 2, (len(names), 1))).astype(np.float32)
    obs = pd.DataFrame({"cell_type": names}, index=[f"AC{seed}-{k}" for k in range(len(names))])
    vectors = np.log1p(counts[:, :80:4])
    var = pd.DataFrame(index=GENES)
    return anndata.AnnData(sparse.csr_matrix(counts), obs, var, obsm={"X_scvi": vectors})


def changed(adata, x=None, names=None, **var):
    var = pd.DataFrame(var, index=adata.var_names if names is None else names)
    return anndata.AnnData(adata.X if x is None else x, adata.obs, var)


def normalised(adata, total=1e4):
    x = adata.X.toarray()
    return x / x.sum(axis=1, keepdims=True) * total


def scaled(adata):
    x = np.log1p(normalised(adata))
    return changed(adata, (x - x.mean(axis=0)) / x.std(axis=0))


def with_raw(adata):
    result = scaled(adata)
    result.raw = adata
    return result


def split_gene(adata):
    x = adata.X.toarray()
    half = x[:, :1] // 2
    x = np.hstack([x[:, :1] - half, x[:, 1:], half])
    return changed(adata, np.log1p(x), [*GENES, GENES[0]])


def saved(adata, path):
    with anndata.settings.override(allow_write_nullable_strings=True):
        adata.copy().write_h5ad(path)
    return path


@pytest.fixture(scope="module")
def atlas():
    adata = sample(KNOWN, 0)
    adata.var["gene_ids"] = IDS
    return adata


@pytest.fixture(scope="module")
def target():
    return sample([*KNOWN, "mast"], 1)


@pytest.fixture(scope="module")
def run(atlas, target):
    return api.adapt(atlas, target, label="cell_type")


SAVED_AS = {
    "dense integers": lambda a: changed(a, a.X.toarray().astype(np.uint16)),
    "by column": lambda a: changed(a, a.X.tocsc()),
    "per million": lambda a: changed(a, normalised(a, 1e6)),
    "shares": lambda a: changed(a, normalised(a, 1)),
    "logs": lambda a: changed(a, np.log1p(normalised(a))),
    "logs to base 2": lambda a: changed(a, np.log2(1 + normalised(a, 500))),
    "scaled with raw": with_raw,
    "reversed, in capitals": lambda a: changed(a, names=a.var_names.str.upper())[:, ::-1],
    "ids with versions": lambda a: changed(a, names=[f"{id}.7" for id in IDS]),
    "symbols in var": lambda a: changed(a, names=list(map(str, range(200))), feature_name=GENES),
    "a gene twice": split_gene,
    "more genes": lambda a: changed(a, sparse.hstack([a.X, a.X[:, :1]]).tocsr(), [*GENES, "Xist"]),
}


def test_new_cells_are_found_and_the_report_names_their_genes(run, target, tmp_path):
    assert run.predictions["item"].to_list() == list(target.obs_names)
    assert run.evaluate(target[::-1])["hos"] > 95
    run.save(tmp_path / "run")
    page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    assert sum(name in page for name in GENES[MARKERS["mast"]]) >= 3


@pytest.mark.parametrize("how", SAVED_AS)
def test_later_cells_get_the_same_answers_in_any_form(run, target, how):
    plain, other = run.predict(target), run.predict(SAVED_AS[how](target))
    assert other["label"].equals(plain["label"])
    assert other["unknown_score"].to_numpy() == pytest.approx(plain["unknown_score"], abs=1e-4)


def test_logs_against_counts_fit_as_counts_against_counts(run, atlas, target):
    other = api.adapt(SAVED_AS["logs"](atlas), target[:, ::-1], label="cell_type").predictions
    assert other["label"].equals(run.predictions["label"])


def test_entries_are_logs_of_shares_of_the_usual_depth(run, atlas):
    encoder = run.predictor.encoder
    assert encoder.total == np.median(atlas.X.sum(axis=1).A1).round()
    expected = np.log1p(normalised(atlas, encoder.total))
    assert encoder.vectors(run.source.data).toarray() == pytest.approx(expected, abs=1e-5)


def test_missing_genes(run, atlas, target):
    fewer = target[:, np.arange(200) % 5 > 0]
    with pytest.warns(OutlandWarning, match="lacks 40 of the model's 200 genes"):
        assert (run.predict(fewer)["label"] == run.predict(target)["label"]).mean() > 0.95
    with pytest.warns(OutlandWarning, match="source's 190 genes, the target has 150"):
        assert (
            api.adapt(atlas[:, :190], fewer[:, 2:], label="cell_type").evaluate(target)["hos"] > 95
        )
    with pytest.raises(InputError, match="lacks 180 of the model's 200 genes"):
        run.predict(target[:, :20])


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda a: changed(a, names=[*GENES[:30], *map("x{}".format, range(170))]), {}, "Only 30"),
        (scaled, {}, "holds scaled values, and the source counts or logs"),
        (lambda a: changed(a, a.X * np.nan), {}, "has NaN in row 0"),
        (lambda a: anndata.AnnData(obs=a.obs), {}, "has no X"),
        (lambda a: a[:0], {}, "holds no items"),
        (lambda a: a, {"obsm": "X_pca"}, "no 'X_pca' in obsm .it has 'X_scvi'"),
        (lambda a: a, {"label": None}, "needs --label COLUMN .* 'cell_type'"),
        (lambda a: a, {"label": "type"}, "has no column 'type'"),
    ],
)
def test_faults_are_named(atlas, target, spoil, options, message):
    with pytest.raises(InputError, match=message):
        api.adapt(atlas, spoil(target), **{"label": "cell_type"} | options)


def test_unlabelled_empty_and_nameless_cells(atlas, target):
    atlas, x = atlas.copy(), target.X.toarray()
    atlas.obs.loc[atlas.obs_names[:5], "cell_type"] = None
    x[3] = 0
    target = changed(target, x).copy()
    target.obs_names = ["same"] * len(target)
    with pytest.warns(OutlandWarning):
        run = api.adapt(atlas, target, label="cell_type")
    assert "5 cells of the source have no label, and are left out." in run.warnings
    assert run.summary["classes"] == KNOWN
    assert list(run.summary["skipped"]) == ["3"]
    assert run.annotated().obs["label"].isna().to_numpy().nonzero()[0].tolist() == [3]
    assert run.evaluate(target[::-1, ::-1])["hos"] > 95


def test_results_go_to_a_copy(atlas, target, tmp_path):
    given = target.copy()
    given.obs["label"] = "mine"
    path = saved(given, tmp_path / "given.h5ad")
    before = path.read_bytes()
    backed = anndata.read_h5ad(path, backed="r")
    for each in given, backed, path:
        run = api.adapt(atlas, each, label="cell_type")
        run.sort(tmp_path / "out.h5ad", overwrite=True)
        for copy in run.annotated(), anndata.read_h5ad(tmp_path / "out.h5ad"):
            assert list(copy.obs["outland_label"]) == run.predictions["label"].to_list()
            assert set(copy.obs["label"]) == {"mine"}
            assert (copy.X != target.X).nnz == 0
    assert list(given.obs) == list(backed.obs) == ["cell_type", "label"]
    assert (given.X != target.X).nnz == (backed.X[:] != target.X).nnz == 0
    assert path.read_bytes() == before
    with pytest.raises(InputError, match="is never replaced"):
        run.sort(saved(atlas, tmp_path / "atlas.h5ad"), overwrite=True)


def test_sort_finds_the_cells_of_a_reordered_file(atlas, target, tmp_path):
    run = api.adapt(atlas, saved(target, tmp_path / "t.h5ad"), label="cell_type")
    saved(target[::-1, ::-1], tmp_path / "t.h5ad")
    assert list(run.annotated().obs["label"])[::-1] == run.predictions["label"].to_list()


@pytest.mark.parametrize("obsm", [None, "X_scvi"])
def test_the_estimator_and_its_saved_model(atlas, target, tmp_path, obsm):
    model = OpenSetClassifier(obsm=obsm).fit(atlas, atlas.obs["cell_type"], X_target=target)
    model.save(tmp_path / "model")
    loaded = OpenSetClassifier.load(tmp_path / "model")
    assert (loaded.predict(target) == model.predict(target)).all()
    assert loaded.score(target, target.obs["cell_type"]) > 0.9


def test_the_export_takes_counts(run, target, tmp_path):
    run.export(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    steps = json.loads(session.get_modelmeta().custom_metadata_map["preprocessing"])
    counts = target[:, steps["counts"]["genes"]].X.toarray()
    scores = session.run(["unknown_score"], {"counts": counts})[0]
    assert scores == pytest.approx(run.predict(target)["unknown_score"].to_numpy(), abs=1e-4)


def test_two_atlases_in_different_forms(atlas, target):
    other = SAVED_AS["logs"](sample(["T", "mast"], 3))[:, :4:-1]
    with pytest.warns(OutlandWarning, match="another source has 195"):
        run = api.adapt([atlas, other], target, label="cell_type")
    assert (run.predictions["label"] == target.obs["cell_type"].tolist()).mean() > 0.95


@pytest.mark.parametrize("obsm", [None, "X_scvi"])
def test_a_saved_run_carries_its_names_to_the_next_sample(atlas, target, tmp_path, obsm):
    first = api.adapt(atlas, target, label="cell_type", obsm=obsm, out=tmp_path / "run")
    assert len(first.annotated()) == len(target)
    run = api.open(tmp_path / "run")
    assert len(run.target) == len(target)
    run.answer(dict.fromkeys(target.obs_names[target.obs["cell_type"] == "mast"][:5], "mast"))
    later = sample([*KNOWN, "mast"], 4)
    labels = api.adapt(run, later).predictions["label"]
    assert (labels == later.obs["cell_type"].tolist()).mean() > 0.9


def test_a_damaged_file_is_named(atlas, tmp_path):
    path = saved(atlas, tmp_path / "cut.h5ad")
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"cut\.h5ad is damaged"):
        api.adapt(atlas, path, label="cell_type")


def test_the_how_to(atlas, target, tmp_path, outland, monkeypatch):
    later = sample(KNOWN, 2, each=3)
    for name, adata in {"atlas": atlas, "sample": target, "next_sample": later}.items():
        saved(adata, tmp_path / f"{name}.h5ad")
    monkeypatch.chdir(tmp_path)
    for line in blocks("cells.md", "sh")[0].splitlines():
        outland(*shlex.split(line)[1:])
    names = {}
    exec(blocks("cells.md", "python")[0], names)
    truth = target.obs["cell_type"].astype(str).replace("mast", "unknown")
    for adata in names["labelled"], anndata.read_h5ad("sample_labelled.h5ad"):
        assert (adata.obs["label"].astype(str) == truth).mean() > 0.95
    assert names["shared"].evaluate("sample.h5ad")["hos"] > 90
    scores = api.open("run").evaluate("next_sample.h5ad", predictions="next_sample.csv")
    assert scores["scored"] == 9
    rows = read_predictions(tmp_path / "next_sample.csv")
    assert rows.closest == list(later.obs["cell_type"])

    counts = later.X.toarray()[0].tolist()
    lines = [counts, {name: n for name, n in zip(GENES, counts, strict=True) if n}, counts[1:]]
    done = outland("predict", "run", "-", input="\n".join(map(json.dumps, lines)))
    *answers, fault = map(json.loads, done.stdout.splitlines())
    scores = [answer["unknown_score"] for answer in answers]
    assert scores == pytest.approx([rows.unknown_score[0]] * 2, abs=1e-5)
    assert "reads 200 genes" in fault["error"]
