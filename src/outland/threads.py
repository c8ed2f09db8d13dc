"""Shares blocks of rows among threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

_FEWEST_BLOCKS = 8  # that repay starting the threads


def for_each(work: Callable[[slice], None], blocks: Sequence[slice]) -> None:
    """NumPy spreads only its products over the cores. So each of the threads that it would use
    takes whole blocks instead, with all their steps. `work` puts its results in place."""
    count = 1
    if len(blocks) >= _FEWEST_BLOCKS:
        count = min((each["num_threads"] for each in _products().info()), default=1)
    if count == 1:
        for rows in blocks:
            work(rows)
        return
    with _products().limit(limits=1), ThreadPoolExecutor(count) as pool:
        list(pool.map(work, blocks))


@cache
def _products() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
