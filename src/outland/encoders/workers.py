"""Spreads an encoder's work over the cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Lock

from outland.processes import cores


def in_parallel[Job, Result](
    work: Callable[[Job], Result], jobs: Iterable[Job]
) -> Iterator[Result]:
    """Results in order. Few jobs wait at a time, so memory is bounded and Ctrl-C is quick."""
    waiting: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(cores())
    try:
        for job in jobs:
            waiting.append(pool.submit(work, job))
            if len(waiting) > 4 * cores():
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def once[Result](make: Callable[[], Result]) -> Callable[[], Result]:
    """Make a thing when the first thread needs it: a fully cached run never loads its network."""
    lock = Lock()
    made: list[Result] = []

    def get() -> Result:
        with lock:
            if not made:
                made.append(make())
        return made[0]

    return get
