"""Ctrl-C ends a command at once.

Python's own handler waits for the library call in progress, which can take minutes. So the command
leaves the signal to the system. That is safe, since every result is written to survive a kill.
"""

import signal
from contextlib import suppress


def end_on_interrupt() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def reclaim_interrupt() -> None:
    """Importing Polars installs a handler behind Python's back, which would swallow the signal."""
    if signal.getsignal(signal.SIGINT) is signal.SIG_DFL:
        with suppress(ValueError):  # only the main thread may
            signal.signal(signal.SIGINT, signal.SIG_DFL)
