"""Progress bars. They are silent unless the command line has turned them on."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_shown = ContextVar("progress_shown", default=False)
_SECONDS_BETWEEN_LOG_LINES = 10.0


def show_progress(shown: bool = True) -> None:
    _shown.set(shown)


def note(message: str) -> None:
    if _shown.get():
        print(message, file=sys.stderr)


@contextmanager
def progress(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar. Only the outermost of nested bars is drawn."""
    if not _shown.get():
        yield lambda _: None
        return
    token = _shown.set(False)
    try:
        if sys.stderr.isatty():
            with _bar(description, total) as advance:
                yield advance
        else:
            yield _log_lines(description, total)
    finally:
        _shown.reset(token)


@contextmanager
def _bar(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=2) as bar:
        bar.console.show_cursor()  # Ctrl-C leaves no time to bring it back
        task = bar.add_task(escape(description), total=total)
        yield lambda count: bar.advance(task, count)


def _log_lines(description: str, total: int | None) -> Callable[[int], None]:
    done, last = 0, time.monotonic()

    def advance(count: int) -> None:
        nonlocal done, last
        done += count
        if time.monotonic() - last > _SECONDS_BETWEEN_LOG_LINES:
            last = time.monotonic()
            print(f"{description}: {done:,}" + (f" of {total:,}" if total else ""), file=sys.stderr)

    return advance
