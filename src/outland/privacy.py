"""Turns off the usage reports of the libraries beneath Outland, before anything can load them."""

import os
import sys


def silence_telemetry() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    # OpenVINO falls back to a silent stub when its telemetry package cannot be imported.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
