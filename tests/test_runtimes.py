"""Running encoders: no hang, no connection, a quick Ctrl-C, and a device that works."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

from outland import InputError, OutlandWarning
from outland.encoders import devices
from outland.encoders.images import DEFAULT_IMAGE_ENCODER, image_graph
from outland.encoders.runtimes import openvino_network

needs_openvino = pytest.mark.skipif(not find_spec("openvino"), reason="OpenVINO is x86-64 only")

EIGHT_FIRST_CALLS = """
import sys, threading, numpy as np
from concurrent.futures import ThreadPoolExecutor
from outland.encoders.runtimes import openvino_network
network, barrier = openvino_network(sys.argv[1], "bf16"), threading.Barrier(8)
def call(_):
    barrier.wait()
    return network({"pixels": np.zeros((1, 224, 224, 3), np.uint8)}).tobytes()
print(len(set(ThreadPoolExecutor(8).map(call, range(8)))))
"""


@needs_openvino
def test_eight_threads_make_their_first_call_at_once(python):
    graph = image_graph(DEFAULT_IMAGE_ENCODER).onnx("fp32")
    assert [python(EIGHT_FIRST_CALLS, graph, timeout=60) for _ in range(3)] == ["1"] * 3


def test_openvinos_first_call_runs_alone_and_later_ones_together(monkeypatch):
    """The real deadlock takes luck to hit, so this watches for what allows it."""
    events, settings, together = [], {}, threading.Barrier(3, timeout=30)

    def output(_):
        events.append("start")
        time.sleep(0.05)
        events.append("end")
        return SimpleNamespace(data=np.zeros(1))

    request = SimpleNamespace(start_async=id, wait=lambda: None, get_output_tensor=output)

    def compile_model(_graph, _device, chosen):
        settings.update(chosen)
        return SimpleNamespace(create_infer_request=lambda: request)

    core = SimpleNamespace(compile_model=compile_model)
    monkeypatch.setitem(sys.modules, "openvino", SimpleNamespace(Core=lambda: core))
    network = openvino_network(Path("unread.onnx"), "bf16")
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(network, [{}] * 3))
        assert events[:2] == ["start", "end"]
        request.wait = together.wait
        list(pool.map(network, [{}] * 3))
    assert settings["ENABLE_CPU_PINNING"] is False


STUCK_IN_A_LIBRARY = """
import hashlib
import outland.encoders
from outland.cli import main
def stuck(*_, **__):
    import onnxruntime, outland.data.tables
    print("busy", flush=True)
    hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)  # minutes in one call
outland.encoders.choose_encoder = stuck
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("inputs", [("adapt", "t.csv", "t.csv"), ("embed", "t.npz")], ids=str)
def test_ctrl_c_ends_a_command_within_two_seconds(inputs, tmp_path):
    (tmp_path / "t.csv").write_text("a,label\n" + "\n".join(f"{k}.5,{k % 2}" for k in range(20)))
    np.savez(tmp_path / "t.npz", x=np.eye(4))
    # A job that a shell runs in the background starts with the signal ignored.
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    command = [sys.executable, "-c", code + STUCK_IN_A_LIBRARY, *inputs, "--out", "out.npz"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "busy\n" in process.stdout
            time.sleep(0.1)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=2) == -signal.SIGINT
        finally:
            process.kill()
    assert not (tmp_path / "out.npz").exists()


WATCHED_RUN = """
import json, sys
events = []
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        events.append(event)
        raise OSError("no network in this test")
sys.addaudithook(watch)
from outland.cli import app
app(sys.argv[1:], standalone_mode=False)
print(json.dumps([events, [n for n in ("torch", "openvino_telemetry") if sys.modules.get(n)]]))
"""


def test_no_command_opens_a_connection_or_queues_usage_data(python, tmp_path, monkeypatch):
    for k in range(6):
        (folder := tmp_path / "photos" / ["red", "blue"][k % 2]).mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (20 + k, 20), folder.name).save(folder / f"{k}.png")
    (home := tmp_path / "home").mkdir()
    # The runtimes hold their telemetry back under CI, and this process has turned it off.
    for name in ["CI", "XDG_CACHE_HOME", *(name for name in os.environ if "TELEMETRY" in name)]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    env = {"HOME": str(home), "OUTLAND_CACHE": str(tmp_path / "cache")}

    def watched(*command):
        return json.loads(python(WATCHED_RUN, *command, env=env).splitlines()[-1])

    adapt = "adapt", "photos", "photos", "--device", "cpu", "--out"
    assert watched(*adapt, "converting") == [[], ["torch"]]
    assert watched(*adapt, "later") == [[], []]
    assert watched("export", "later", "--out", "model.onnx") == [[], []]
    assert not [path for path in home.rglob("*") if path.name.lower() in ("microsoft", "intel")]


@pytest.fixture
def two_gpus(monkeypatch):
    """The first is too old for this build of PyTorch. Add to the list to break the other."""
    broken, ones = ["cuda:0"], torch.ones

    def ones_on(*shape, device, **_):
        if device in broken:
            raise RuntimeError("CUDA error: no kernel image is available\nCompile with ...")
        return ones(*shape)

    monkeypatch.setattr(devices.shutil, "which", lambda _: "nvidia-smi")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch, "ones", ones_on)
    devices.resolve_device.cache_clear()
    yield broken
    devices.resolve_device.cache_clear()


@pytest.mark.parametrize(("also_broken", "expected"), [([], "cuda:1"), (["cuda:1"], "cpu")])
def test_auto_passes_over_a_gpu_that_cannot_run(two_gpus, also_broken, expected):
    two_gpus += also_broken
    with pytest.warns(OutlandWarning, match="is not used.*no kernel image"):
        assert devices.resolve_device("auto") == expected


def test_a_named_gpu_that_cannot_run_is_refused(two_gpus):
    with pytest.raises(InputError, match="cuda:0 cannot run"):
        devices.resolve_device("cuda")


def test_operators_are_not_stood_in_for_where_torchvision_loads(monkeypatch):
    from outland.encoders import torch_tools

    defined = []
    monkeypatch.setattr(torch_tools, "import_module", lambda _: None)
    monkeypatch.setattr(torch.library, "define", lambda name, _: defined.append(name))
    torch_tools.allow_torchvision.__wrapped__()
    assert defined == []
