import os
import threading
import time

import polars as pl
import pytest

from tsevaluate.parallel.threads import in_threads

needs_two_cores = pytest.mark.skipif(pl.thread_pool_size() < 2, reason="with one core, no threads are used")


def meet():
    """Two jobs that end only if they run at the same time."""
    barrier = threading.Barrier(2, timeout=20)
    return sorted(in_threads(lambda _: barrier.wait(), range(2)))


def test_results_keep_their_order_and_a_job_may_share_work_of_its_own():
    assert in_threads(lambda n: sum(in_threads(abs, range(-n, 0))), range(40)) == [n * (n + 1) / 2 for n in range(40)]


def test_the_error_is_the_one_that_a_plain_loop_would_raise_and_later_jobs_do_not_start():
    begun = []

    def job(item):
        begun.append(item)
        time.sleep(0.05 if item == 0 else 0)
        raise IndexError(item)

    with pytest.raises(IndexError, match=r"^0$"):
        in_threads(job, range(100))
    assert max(begun) < 4


@needs_two_cores
def test_threads_are_used_again_after_an_error():
    with pytest.raises(ZeroDivisionError):
        in_threads(lambda n: 1 / n, [0, 0])
    assert meet() == [0, 1]


def test_callers_on_several_threads_each_get_their_own_results():
    found = {}

    def call(factor):
        found[factor] = [in_threads(lambda n: factor * n, range(9)) for _ in range(50)]

    callers = [threading.Thread(target=call, args=(factor,)) for factor in range(6)]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    assert found == {factor: [[factor * n for n in range(9)]] * 50 for factor in range(6)}


@needs_two_cores
@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_gets_threads_of_its_own():
    meet()
    if not (child := os.fork()):
        status = 1
        try:
            status = int(meet() != [0, 1])
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
