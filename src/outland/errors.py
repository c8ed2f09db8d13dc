"""What Outland raises and warns."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_kept: ContextVar[list[str] | None] = ContextVar("kept_warnings", default=None)


class InputError(ValueError):
    """Input that the user can mend. The message is one sentence: the cause, then the fix."""


class TrainingError(RuntimeError):
    """A fit that went wrong and must not be saved."""


class OutlandWarning(UserWarning):
    """Something the user should know about a run that went on. Runs keep these in their summary."""


def warn(message: str) -> None:
    if (kept := _kept.get()) is not None:
        if message in kept:
            return
        kept.append(message)
    warnings.warn(message, OutlandWarning, stacklevel=2)


@contextmanager
def kept_warnings(messages: list[str]) -> Iterator[None]:
    """Add each warning to `messages`, and still show it as it comes."""
    token = _kept.set(messages)
    try:
        yield
    finally:
        _kept.reset(token)


@contextmanager
def quietly() -> Iterator[None]:
    """For reading again what has been warned of before."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", OutlandWarning)
        yield
