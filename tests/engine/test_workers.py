"""`threads` bounds every pool."""

import threading
import time

import pytest
from threadpoolctl import threadpool_info

from oddnode.engine import workers
from oddnode.engine.workers import map_ranges, thread_count, threads
from oddnode.graph.batches import BATCH, in_batches


def thread(*_):
    time.sleep(0.002)  # so that a pool starts all the threads that it may
    return threading.get_ident()


@pytest.fixture(autouse=True)
def many_cores(monkeypatch):
    monkeypatch.setattr(workers, "_cores", lambda: 16)


@pytest.mark.parametrize("jobs", [1, 3])
def test_passes_and_batches_keep_to_the_limit_of_an_enclosing_block(jobs):
    with threads(jobs), threads(None):
        assert len(set(map_ranges(thread, 20, 1))) <= jobs
        assert len(set(in_batches(thread, 20 * BATCH))) <= jobs
        assert all(pool["num_threads"] <= jobs for pool in threadpool_info() if pool["user_api"] == "blas")
    assert thread_count() == 16


def test_a_task_starts_no_pool_of_its_own():
    with threads(3):
        assert set(map_ranges(lambda *_: thread_count(), 20, 1)) == {1}
        assert set(in_batches(lambda _: thread_count(), 20 * BATCH)) == {1}


def test_a_single_range_runs_on_the_callers_thread():
    assert list(map_ranges(thread, 5, 10)) == list(in_batches(thread, 5)) == [threading.get_ident()]
