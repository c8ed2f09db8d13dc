"""The frozen encoders. These download DINOv2-S, ResNet-18 and two sentence encoders once."""

from importlib.util import find_spec

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from sklearn.datasets import load_sample_images

from outland import InputError, OpenSetClassifier
from outland.data.items import Images, Texts
from outland.encoders import backbones, choose_encoder, devices, images
from outland.encoders.backbones import load_backbone
from outland.encoders.base import Compute
from outland.encoders.rotation import rotate_channels
from outland.encoders.runtimes import openvino_network
from outland.encoders.sentence_models import load_sentence_model
from outland.encoders.texts import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, text_graph
from outland.encoders.torch_tools import allow_torchvision, torch_network

FRESH = Compute(device="cpu", cache=False)
needs_openvino = pytest.mark.skipif(not find_spec("openvino"), reason="OpenVINO is x86-64 only")


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Three crops of each of two photographs, in class folders."""
    folder = tmp_path_factory.mktemp("photos")
    for name, pixels in zip(["temple", "flower"], load_sample_images().images, strict=True):
        (folder / name).mkdir()
        for number in range(3):
            Image.fromarray(pixels[:, 30 * number :]).save(folder / name / f"{number}.jpg")
    return folder


def encode(data, precision="auto", name="fast", compute=FRESH):
    return choose_encoder(data, None, name, precision, compute).encode(data, compute).values


def dinov2():
    return images.image_graph(images.FAST_IMAGE_ENCODER)


def cosines(a, b):
    return (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


@pytest.fixture(scope="module")
def from_timm(photos):
    allow_torchvision()
    import timm

    model = timm.create_model(images.FAST_IMAGE_ENCODER, pretrained=True, img_size=224).eval()
    transform = timm.data.create_transform(224, interpolation="bicubic", crop_pct=1.0)
    batch = torch.stack([transform(Image.open(path)) for path in sorted(photos.glob("*/*"))])
    with torch.no_grad():
        return model(batch).numpy()


@pytest.mark.parametrize(("precision", "least"), [("fp32", 0.99), ("int8", 0.98), ("auto", 0.98)])
def test_vectors_are_timms_and_do_not_depend_on_their_batch(photos, from_timm, precision, least):
    paths = sorted(photos.glob("*/*"))
    vectors = encode(Images(paths), precision)
    assert cosines(vectors, from_timm).min() > least
    assert np.array_equal(encode(Images(paths[4:5]), precision), vectors[4:5])


def test_the_rotation_changes_no_vector():
    backbone = load_backbone(dinov2().source()).eval()
    pixels = torch.tensor(load_sample_images().images[0][None, :224, :224])
    with torch.no_grad():
        before = backbone(pixels)
        rotate_channels(backbone.model)
        assert torch.allclose(backbone(pixels), before, atol=0.01)


@pytest.mark.parametrize("rounding", ["int8", "mixed"])
def test_int8_keeps_the_vectors_of_drawings(rounding):
    """Flat colour on white is what plain int8 gets most wrong."""
    drawings = []
    for colour in "orange", "teal", "white":
        drawings.append(Image.new("RGB", (224, 224), "white"))
        pen = ImageDraw.Draw(drawings[-1])
        pen.rectangle((60, 110, 160, 190), colour, "black", 3)
        pen.polygon([(45, 110), (110, 40), (175, 110)], "red", "black", 3)
    quick, exact = (encode(Images(drawings), precision) for precision in (rounding, "fp32"))
    assert cosines(quick, exact).min() > 0.98


def test_an_int8_network_that_strays_is_refused(photos, tmp_path, monkeypatch):
    monkeypatch.setenv("OUTLAND_CACHE", str(tmp_path))
    strayed = np.ones((1, 512), dtype=np.float32) * (-1) ** np.arange(512, dtype=np.float32)
    monkeypatch.setattr(backbones, "onnxruntime_network", lambda _: lambda _: strayed)
    with pytest.raises(InputError, match=r"int8 changes the vectors of .*resnet18"):
        encode(Images(sorted(photos.glob("*/*"))), "int8", "resnet18.a1_in1k")
    assert not list(tmp_path.rglob("int8.onnx"))


@needs_openvino
def test_openvino_agrees_with_onnx_runtime():
    graph = dinov2()
    inputs = {"pixels": load_sample_images().images[0][None, :224, :224].copy()}
    theirs = openvino_network(graph.onnx("fp32"), "fp32")(inputs)
    assert np.allclose(theirs, graph.network("fp32")(inputs), atol=1e-2)


@needs_openvino
def test_the_bf16_path_runs_from_several_threads(photos, from_timm, monkeypatch):
    """On a processor without bf16, OpenVINO computes this in fp32."""
    monkeypatch.setattr(devices, "processor_has_bf16", lambda: True)
    assert cosines(encode(Images(sorted(photos.glob("*/*"))), "bf16"), from_timm).min() > 0.98
    texts = Texts(["Wake me at six.", "Wake me at ten.", "Will it rain in Berlin on Monday?"])
    assert cosines(encode(texts, "bf16"), encode(texts, "fp32")).min() > 0.99


def test_the_gpu_path_runs_on_the_processor_too(photos, from_timm):
    network = torch_network(load_backbone(dinov2().source()), "cpu")
    pixels = images.decode(min(photos.glob("*/*")).read_bytes(), 224)
    assert cosines(network({"pixels": np.stack([pixels])}), from_timm[:1]).min() > 0.99


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_gpu_gives_the_same_vectors_and_trains(photos, from_timm):
    paths = sorted(photos.glob("*/*"))
    assert cosines(encode(Images(paths), compute=Compute("cuda", False)), from_timm).min() > 0.99
    labels = [path.parent.name for path in paths]
    model = OpenSetClassifier("sca-scm", encoder="lenet", device="cuda", settings={"epochs": 3})
    assert (
        model.fit(paths, labels, X_target=paths).predict_proba(paths).argmax(1).tolist()
        == [0] * 3 + [1] * 3
    )


@pytest.mark.parametrize(
    ("bf16", "built_in", "expected"),
    [(True, True, "mixed"), (False, True, "mixed"), (True, False, "bf16"), (False, False, "fp32")],
)
def test_precision_follows_the_processor(monkeypatch, bf16, built_in, expected):
    monkeypatch.setattr(devices, "processor_has_bf16", lambda: bf16)
    assert devices.choose_precision("auto", "cpu", is_built_in=built_in) == expected
    assert devices.usable_precision("int8", "cpu") == "int8"  # a saved model keeps its answers
    assert devices.usable_precision("fp16", "cpu") == "fp32"


def test_the_cache_goes_by_content_and_precision(photos, tmp_path, monkeypatch):
    cached, path = Compute(device="cpu"), photos / "temple" / "0.jpg"
    first = encode(Images([path]), "int8", compute=cached)
    (tmp_path / "renamed.jpg").write_bytes(path.read_bytes())
    assert not np.array_equal(encode(Images([path]), "fp32", compute=cached), first)
    monkeypatch.setattr(images, "decode", lambda *_: pytest.fail("a cached image was decoded"))
    assert np.array_equal(encode(Images([tmp_path / "renamed.jpg"]), "int8", compute=cached), first)


@pytest.mark.parametrize(
    ("name", "precision", "least"),
    [
        (ENGLISH_ENCODER, "int8", 0.96),
        (ENGLISH_ENCODER, "mixed", 0.98),
        (MULTILINGUAL_ENCODER, "mixed", 0.99),
    ],
)
def test_text_vectors_are_those_of_sentence_transformers(name, precision, least):
    texts = ["Wake me at six.", "Weck mich früh, Zoë 你好!", "rain " * 100, "Wake me at six."]
    expected = load_sentence_model(text_graph(name).source()).model.encode(texts)
    if name == ENGLISH_ENCODER:  # the other takes long to convert
        assert cosines(encode(Texts(texts), "fp32", name), expected).min() > 0.9999
    vectors = encode(Texts(texts), precision, name)
    assert cosines(vectors, expected).min() > least
    assert np.allclose(encode(Texts(texts[1:2]), precision, name), vectors[1:2], atol=1e-2)


def test_alexnet_loads_from_a_file_and_gives_fc7(tmp_path):
    allow_torchvision()
    from safetensors.torch import save_file
    from torchvision.models import alexnet

    model = alexnet().eval()
    save_file(model.state_dict(), tmp_path / "alexnet.safetensors")
    backbone = load_backbone(tmp_path / "alexnet.safetensors").eval()
    with torch.no_grad():
        features = backbone(backbone.mean.expand(1, 224, 224, 3))
        assert torch.allclose(model.classifier[-1](features), model(torch.zeros(1, 3, 224, 224)))
    torch.save({}, tmp_path / "alexnet.pth")
    with pytest.raises(InputError, match="safetensors"):
        load_backbone(tmp_path / "alexnet.pth")
