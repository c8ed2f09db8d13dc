import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from browsers import Page, start_browser
from tiny_siglip import write_checkpoint

# Test processes run side by side, so each keeps to one thread.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# The hub's client reads this when it is imported. It goes away with the process.
_ASSETS = tempfile.TemporaryDirectory(prefix="outland-tests-")
os.environ["HF_ASSETS_CACHE"] = os.environ.setdefault("OUTLAND_TEST_ASSETS", _ASSETS.name)

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


def pytest_configure(config):
    """The default image encoder finds small random weights in place, and so is never downloaded."""
    from outland.encoders.halves import half_folder
    from outland.encoders.weights import IMAGE_HALF, TEXT_HALF

    if not hasattr(config, "workerinput"):  # workers share the first process's
        for half in IMAGE_HALF, TEXT_HALF:
            write_checkpoint(half_folder(half))


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """Tests never touch the user's cache. Workers share one, so an encoder is converted once."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OUTLAND_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data sets are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def outland():
    """Runs the command in a real process, and checks its exit status."""

    def run(*arguments, status=0, env=None, **options):
        done = subprocess.run(
            [sys.executable, "-m", "outland", *map(str, arguments)],
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
            **options,
        )
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def refusal(outland):
    """Runs a command that must be refused, and returns its one line of explanation."""

    def run(*arguments, **options):
        done = outland(*arguments, status=2, **options)
        errors = [line for line in done.stderr.splitlines() if line.startswith("Error: ")]
        assert "Traceback" not in done.stderr
        assert len(errors) == 1, done.stderr
        return errors[0]

    return run


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with start_browser(request.param, downloads) as driver:
        yield Page(driver, downloads)


@pytest.fixture
def page(browser):
    """A wide tab, whose pages must get by without an error."""
    with browser.fresh_tab():
        yield browser
    assert not browser.faults


@pytest.fixture(scope="session")
def clusters():
    """Draws shuffled vectors and labels around fixed, well separated centres."""
    names = ["ant", "bee", "cat", "dog", "elk", "fox"]
    centres = dict(zip(names, 4 * np.random.default_rng(0).normal(size=(6, 16)), strict=True))

    def draw(classes, each=40, shift=0.0, seed=0):
        rng = np.random.default_rng(seed)
        y = rng.permutation(np.repeat(classes, each))
        x = np.stack([centres[name] for name in y]) + rng.normal(size=(len(y), 16)) + shift
        return x.astype(np.float32), y

    return draw


@pytest.fixture(scope="session")
def vector_files(tmp_path_factory, clusters):
    """source.npz with ant, bee and cat; target.npz, shifted, with dog as well."""
    folder = tmp_path_factory.mktemp("vectors")
    x, y = clusters(["ant", "bee", "cat"])
    np.savez(folder / "source.npz", x=x, y=y)
    x, y = clusters(["ant", "bee", "cat", "dog"], shift=0.3, seed=1)
    np.savez(folder / "target.npz", x=x, y=y)
    return folder / "source.npz", folder / "target.npz"


@pytest.fixture(scope="session")
def python():
    """Runs code in a new process, and returns what it printed."""

    def run(code, *arguments, env=None, timeout=300):
        command = [sys.executable, "-c", code, *map(str, arguments)]
        environment = os.environ | (env or {})
        done = subprocess.run(
            command, capture_output=True, text=True, env=environment, timeout=timeout
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture(scope="session")
def sentence_folder(tmp_path_factory):
    """A tiny random sentence encoder. It knows w0 to w99, and reads 16 tokens at a time."""
    import torch

    from outland.encoders.torch_tools import allow_torchvision

    allow_torchvision()
    library = pytest.importorskip("sentence_transformers")
    from transformers import BertConfig, BertModel, BertTokenizerFast

    folder = tmp_path_factory.mktemp("sentences")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *(f"w{k}" for k in range(100))]
    sizes = {"hidden_size": 32, "intermediate_size": 16, "num_attention_heads": 2}
    torch.manual_seed(0)
    network = BertModel(BertConfig(vocab_size=len(words), num_hidden_layers=1, **sizes))
    network.save_pretrained(folder / "bert")
    BertTokenizerFast(vocab={w: k for k, w in enumerate(words)}).save_pretrained(folder / "bert")
    model = library.SentenceTransformer(str(folder / "bert"), device="cpu")
    model.max_seq_length = 16
    model.save(str(folder / "encoder"), create_model_card=False)
    return folder / "encoder"
