"""Keeps the model hub's timeouts within what its HTTP client can wait for."""

import os

_DAY = 86_400  # seconds


def cap_hub_timeouts() -> None:
    """Users of mirrors set them to years, and httpcore2 2.19 overflows beyond 24 days."""
    for name in "HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT":
        if (seconds := os.environ.get(name, "")).isdecimal() and int(seconds) > _DAY:
            os.environ[name] = str(_DAY)
