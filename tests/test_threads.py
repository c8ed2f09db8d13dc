import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from outland.arrays import blocks
from outland.model import transform
from outland.model.layers import Affine
from outland.threads import for_each


def product_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def two_threads():
    with threadpool_limits(2):
        if product_threads() != {2}:
            pytest.skip("the threads of this NumPy's products cannot be set")
        yield


def test_rows_come_back_in_their_order():
    x = np.arange(10_000, dtype=np.float32).reshape(-1, 2)
    assert (transform([Affine(2 * np.eye(2), np.ones(2))], x) == 2 * x + 1).all()


def test_a_fault_is_raised_and_the_products_get_their_threads_back():
    workers = set()

    def work(rows):
        workers.add(threading.current_thread())
        if rows.start == 15:
            raise ValueError("in a block")

    with pytest.raises(ValueError, match="in a block"):
        for_each(work, list(blocks(20, 1)))
    assert threading.current_thread() not in workers
    assert product_threads() == {2}
