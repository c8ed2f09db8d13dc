"""Progress bars. They are silent but in a notebook, or where the command line turns them on."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from html import escape

_shown: ContextVar[bool | None] = ContextVar("progress_shown", default=None)
_SECONDS_BETWEEN_LOG_LINES, _SECONDS_BETWEEN_UPDATES = 10.0, 0.25


def show_progress(shown: bool = True) -> None:
    _shown.set(shown)


def _is_shown() -> bool:
    return _in_notebook() if (shown := _shown.get()) is None else shown


def _in_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def note(message: str) -> None:
    if _is_shown():
        print(message, file=sys.stderr)


@contextmanager
def progress(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar. Only the outermost of nested bars is drawn."""
    if not _is_shown():
        yield lambda _: None
        return
    token = _shown.set(False)
    try:
        if _in_notebook() or sys.stderr.isatty():
            with (_cell_bar if _in_notebook() else _bar)(description, total) as advance:
                yield advance
        else:
            yield _log_lines(description, total)
    finally:
        _shown.reset(token)


@contextmanager
def _bar(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    from rich import markup
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=Console(stderr=True), refresh_per_second=2, transient=not total
    ) as bar:
        bar.console.show_cursor()  # Ctrl-C leaves no time to bring it back
        task = bar.add_task(markup.escape(description), total=total)
        yield lambda count: bar.advance(task, count)


@contextmanager
def _cell_bar(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Plain HTML, as rich's bars need widgets, which not every front end has."""
    display, done, last = sys.modules["IPython"].display.display, 0, time.monotonic()

    def bar() -> dict[str, str]:
        count = f"{done:,} of {total:,}" if total else f"{done:,}" * bool(done)
        value = f' value="{done}" max="{total}"' if total else ""
        html = f"<label>{escape(description)} <progress{value}></progress> {count}</label>"
        return {"text/html": html, "text/plain": f"{description} {count}"}

    def advance(count: int) -> None:
        nonlocal done, last
        done += count
        if time.monotonic() - last > _SECONDS_BETWEEN_UPDATES:
            last = time.monotonic()
            shown.update(bar(), raw=True)

    shown = display(bar(), raw=True, display_id=True)
    try:
        yield advance
    finally:
        shown.update({"text/html": "", "text/plain": ""}, raw=True)


def _log_lines(description: str, total: int | None) -> Callable[[int], None]:
    done, last = 0, time.monotonic()

    def advance(count: int) -> None:
        nonlocal done, last
        done += count
        if time.monotonic() - last > _SECONDS_BETWEEN_LOG_LINES:
            last = time.monotonic()
            print(f"{description}: {done:,}" + (f" of {total:,}" if total else ""), file=sys.stderr)

    return advance
