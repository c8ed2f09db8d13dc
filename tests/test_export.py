import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

from outland import InputError, adapt
from outland.data.read import ColumnChoices
from outland.encoders.base import Compute
from outland.runs.export import export
from outland.runs.predict import predict
from outland.store.model_folder import load_model
from outland.store.predictions_file import read_predictions

pytestmark = pytest.mark.filterwarnings("ignore::outland.OutlandWarning")

DOCS = (Path(__file__).parents[1] / "docs" / "deploy.md").read_text(encoding="utf-8")


def fit_and_export(folder, source, target, columns=None, later=None, **options):
    """Returns what `predict` says of the later items. The export is folder/model.onnx."""
    columns = columns or ColumnChoices()
    adapt(source, target, out=folder / "run", **options, **vars(columns))
    predict(folder / "run", later or target, folder / "later.csv", ColumnChoices(), Compute())
    export(load_model(folder / "run"), folder / "model.onnx")
    return read_predictions(folder / "later.csv")


def assert_agrees(folder, expected, **inputs):
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    names = ["label", "closest", "unknown_score", "confidence"]
    labels, closest, scores, confidence = session.run(names, inputs)
    assert labels.tolist() == expected.labels
    assert closest.tolist() == expected.closest
    np.testing.assert_allclose(scores, expected.unknown_score, atol=1e-3)
    np.testing.assert_allclose(confidence, expected.confidence, atol=1e-3)
    return session.get_modelmeta().custom_metadata_map


def assert_example_agrees(name, folder, arguments, expected, packages):
    """Runs an example of the docs, which may import nothing but `packages` and what they need."""
    code = re.search(rf"```python\n(# {name}\n.*?)```", DOCS, re.DOTALL)[1]
    barred = {"outland", "torch", "onnx", "ndonnx", "scipy", "PIL", "tokenizers"} - set(packages)
    guard = f"import sys; sys.modules.update(dict.fromkeys({barred}))\n"
    command = [sys.executable, "-c", guard + code, folder / "model.onnx", *arguments]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    _, labels, scores = zip(*(line.split("\t") for line in output.splitlines()), strict=True)
    assert list(labels) == expected.labels
    np.testing.assert_allclose(np.array(scores, float), expected.unknown_score, atol=1e-3)


def test_vectors_between_and_far_from_the_classes(clusters, vector_files, tmp_path):
    """`check_method` compares every other method with its export."""
    later, _ = clusters(["ant", "bee", "cat", "dog", "fox"], shift=0.3, seed=2)
    later = np.concatenate([later, (later[:50] + later[50:100]) / 2, 30 * later[:5]])
    np.save(tmp_path / "later.npy", later)
    expected = fit_and_export(tmp_path, *vector_files, later=tmp_path / "later.npy")
    assert len(set(expected.labels)) > 1
    metadata = assert_agrees(tmp_path, expected, vectors=later)
    assert json.loads(metadata["classes"]) == ["ant", "bee", "cat"]
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)


def test_a_table_exports_with_its_gaps_and_categories(clusters, tmp_path):
    def write(name, classes, seed):
        x, y = clusters(classes, seed=seed)
        x = x[:, :4]
        x[::7, 1] = np.nan
        colours = np.random.default_rng(seed).choice(["red", "blue", "", f"new{seed}"], len(y))
        with (tmp_path / name).open("w", newline="") as file:
            rows = [(*row, colour, label) for row, colour, label in zip(x, colours, y, strict=True)]
            csv.writer(file).writerows([("a", "b", "c", "d", "colour", "label"), *rows])
        return {"numbers": x, "categories": colours[:, None].astype(object)}

    write("source.csv", ["ant", "bee", "cat"], 0)
    inputs = write("target.csv", ["ant", "bee", "dog"], 1)
    expected = fit_and_export(tmp_path, tmp_path / "source.csv", tmp_path / "target.csv")
    steps = json.loads(assert_agrees(tmp_path, expected, **inputs)["preprocessing"])
    assert steps["numbers"]["columns"] == ["a", "b", "c", "d"]
    assert steps["categories"]["levels"] == [["", "blue", "new0", "red"]]


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Three patterns in large and small files: turned JPEGs, and PNGs with transparency."""
    folder, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    turned = Image.Exif()
    turned[0x0112] = 6
    for name, pattern in zip("abc", rng.integers(200, size=(3, 4, 4, 3)), strict=True):
        for side in ("source", "target")[name == "c" :]:
            (folder / side / name).mkdir(parents=True)
            for k in range(4):
                image = Image.fromarray(
                    (pattern + rng.integers(50, size=(4, 4, 3))).astype("uint8")
                )
                if k % 2:
                    image = image.resize((640, 480)).rotate(90, expand=True)
                    image.save(folder / side / name / f"{k}.jpg", exif=turned)
                else:
                    image.putalpha(200)
                    image.resize((20, 14)).save(folder / side / name / f"{k}.png")
    return folder / "source", folder / "target"


def fit_or_skip(*arguments, **options):
    try:
        return fit_and_export(*arguments, **options)
    except InputError as error:
        if "cannot be downloaded" in str(error) or "need an extra" in str(error):
            pytest.skip(str(error))
        raise


@pytest.mark.parametrize(
    "options",
    [
        {"encoder": "none"},
        {"encoder": "lenet", "method": "source-only", "settings": {"epochs": 2}},
        {"precision": "int8"},
        {"encoder": "fast", "precision": "int8"},
    ],
    ids=["pixels", "trained", "default", "fast"],
)
def test_the_image_example_of_the_docs_agrees_with_predict(photos, options, tmp_path):
    expected = fit_or_skip(tmp_path, *photos, **options)
    paths = [photos[1] / item for item in expected.items]
    assert_example_agrees("label.py", tmp_path, paths, expected, ["PIL"])
    content = (tmp_path / "model.onnx").read_bytes()
    for private in (tmp_path, photos[0], Path(sys.prefix), Path(__file__).parents[1]):
        assert bytes(private) not in content


def test_several_image_columns_share_one_input(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(6, 2, 8, 8, 1), dtype=np.uint8)
    lines = ["front,back,label"]
    for row, pair in enumerate(pixels):
        for side, image in zip("fb", pair, strict=True):
            Image.fromarray(image[:, :, 0]).save(tmp_path / f"{side}{row}.png")
        lines.append(f"f{row}.png,b{row}.png,{row % 2}")
    (table := tmp_path / "table.csv").write_text("\n".join(lines))
    assert_agrees(tmp_path, fit_and_export(tmp_path, table, table, encoder="none"), pixels=pixels)


def test_the_text_example_of_the_docs_agrees_with_predict(sentence_folder, tmp_path):
    words = [f"w{k}" for k in range(9)]
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(words[k // 12 * 3 :][:3], 2 + k % 19)) for k in range(36)]
    lines = ["text,label", *(f"{text},{k // 12}" for k, text in enumerate(texts))]
    (tmp_path / "source.csv").write_text("\n".join(lines[:25]))
    (tmp_path / "target.csv").write_text("\n".join(lines))
    expected = fit_and_export(
        *(tmp_path, tmp_path / "source.csv", tmp_path / "target.csv"),
        ColumnChoices(text=("text",)),
        encoder=str(sentence_folder),
        precision="fp32",
    )
    assert_example_agrees("label_texts.py", tmp_path, texts, expected, ["tokenizers"])
    assert bytes(sentence_folder.parent) not in (tmp_path / "model.onnx").read_bytes()


def test_the_command_sets_the_threshold_and_replaces_nothing_unasked(
    outland, refusal, vector_files, tmp_path
):
    adapt(*vector_files, out=(run := tmp_path / "run"))
    outland("export", run, "--out", out := tmp_path / "model.onnx", "--threshold", 1)
    session = onnxruntime.InferenceSession(out)
    (labels,) = session.run(["label"], {"vectors": np.load(vector_files[1])["x"]})
    assert set(labels) == {"ant", "bee", "cat"}
    assert "--overwrite" in refusal("export", run, "--out", out)
    with pytest.raises(InputError, match="inside a model folder"):
        export(load_model(run), run / "model" / "network.onnx", overwrite=True)
    with pytest.raises(InputError, match="choose fp32 or int8"):
        export(load_model(run), tmp_path / "other.onnx", "bf16")
