import os
import signal
from concurrent.futures import BrokenExecutor
from itertools import count, islice

import loky
import pytest

from sidestep.process_pool import ProcessPool, get_cpu_count


@pytest.mark.skipif(not hasattr(signal, "pthread_sigmask"), reason="needs signal masks")
def test_sigint_is_blocked_in_worker_and_restored_in_parent():
    with ProcessPool(1) as pool:
        assert signal.SIGINT in pool.submit_job(signal.pthread_sigmask, signal.SIG_BLOCK, []).result()
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, [])


def test_map_ordered_preserves_order_and_consumes_input_lazily():
    with ProcessPool(2) as pool:
        results = list(islice(pool.map_ordered(lambda item: (item * 2, os.getpid()), count()), 30))
    assert [(item, doubled) for item, (doubled, _) in results] == [(item, item * 2) for item in range(30)]
    assert os.getpid() not in {pid for _, (_, pid) in results}


@pytest.mark.parametrize(("worker_count", "serial_seconds", "item_count"), [(1, 0, 3), (2, 60, 3), (2, 0, 1)])
def test_small_job_starts_no_worker(worker_count, serial_seconds, item_count):
    with ProcessPool(worker_count, serial_seconds=serial_seconds) as pool:
        results = list(pool.map_ordered(lambda _: os.getpid(), range(item_count)))
    assert results == [(item, os.getpid()) for item in range(item_count)]


def test_worker_crash_raises_without_on_crash():
    with ProcessPool(2) as pool, pytest.raises(BrokenExecutor):
        list(pool.map_ordered(os._exit, [1, 1]))


def test_cpu_count_respects_container_quota(monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    monkeypatch.setattr(loky, "cpu_count", lambda: 3)
    assert get_cpu_count() == 3
