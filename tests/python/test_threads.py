"""Threads, fork, progress and Ctrl-C."""

import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import nearz
import numpy as np
import oracle
import pytest
from oracle import assert_same


@pytest.fixture
def slow_points(rng):
    """Their graph takes any engine many seconds."""
    return rng.random((150_000, 48), np.float32)


@pytest.mark.parametrize("threads", [2, 3, 16])
def test_the_thread_count_changes_no_bit(engine, threads, rng):
    points = rng.integers(0, 30, (40_000, 4))
    alone = nearz.Index(points, engine=engine, threads=1)
    together = nearz.Index(points, engine=engine, threads=threads)
    for queries in (points[0], points[:5], points[:500]):
        assert_same(together.query(queries, 9), alone.query(queries, 9))


@pytest.mark.parametrize("threads", [1, 3])
def test_queries_that_threads_share_are_all_widened_and_checked(threads, rng):
    index = nearz.Index(np.vstack([np.zeros(3), rng.random((20, 3))]), threads=threads)
    singles = rng.random((100_001, 3), np.float32)
    queries = singles.astype(np.float64)
    assert_same(index.query(singles), index.query(queries))
    queries[-1] = [1e-200, 0, 0]
    assert index.query(queries).distances[-1, 0] == 1e-200
    queries[[50_000, 99_999], 1] = np.nan
    with pytest.raises(nearz.RowError) as caught:
        index.query(queries)
    assert caught.value.row == 50_000


def test_many_callers_share_one_index(engine, rng):
    points, batches = rng.random((300, 20)), rng.random((8, 90, 20))
    index = nearz.Index(points, engine=engine)
    expected = [oracle.query(points, batch, 5) for batch in batches]
    with ThreadPoolExecutor(8) as callers:
        for number, found in enumerate(callers.map(lambda b: index.query(b, 5), [*batches] * 25)):
            assert_same(found, expected[number % 8])


def test_a_thread_with_a_small_stack(tree, rng):
    points = (rng.random((100_000, 1)) ** 8).round(3)
    usual = threading.stack_size(256 << 10)
    try:
        with ThreadPoolExecutor(1) as worker:
            worker.submit(oracle.checked_graph, points, 3, tree).result()
    finally:
        threading.stack_size(usual)


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_threads_start_only_when_asked_for(run_python):
    started = run_python(
        "import os, numpy, nearz\n"
        "count = lambda: len(os.listdir('/proc/self/task'))\n"
        "points = numpy.random.default_rng(0).random((50_000, 3)); before = count()\n"
        "index = nearz.Index(points, threads=1); index.graph(3); print(count() - before)\n"
        "index.query(points, threads=3); print(count() - before)"
    )
    assert started.split() == ["0", "2"]


@pytest.mark.posix
def test_a_forked_child_gets_the_same_answer(engine, run_python):
    status = run_python(
        "import os, signal, numpy, nearz\n"
        "points = numpy.random.default_rng(0).random((20_000, 3))\n"
        f"build = lambda: nearz.Index(points, engine={engine!r}, threads=3)\n"
        "search = lambda index: index.query(points[:2000], 4).ids.tolist()\n"
        "index = build(); expected = search(index)\n"
        "if os.fork() == 0:\n"
        "    signal.alarm(60)\n"
        "    os._exit(not search(index) == search(build()) == expected)\n"
        "print(os.wait()[1])"
    )
    assert status == "0"


def test_progress_rises_to_the_total_on_the_calling_thread(engine, rng):
    points = rng.random((5000, 3))
    index = nearz.Index(points, engine=engine)
    calls = [
        (lambda report: nearz.Index(points, engine=engine, progress=report), 5000),
        (lambda report: index.graph(3, progress=report), 5000),
        (lambda report: index.query(points[:700], progress=report), 700),
    ]
    for call, total in calls:
        reports = []
        call(lambda *counts, log=reports: log.append((*counts, threading.get_ident())))
        done, totals, threads = zip(*reports, strict=True)
        assert done[0] < done[-1] == total
        assert list(done) == sorted(done)
        assert (set(totals), set(threads)) == ({total}, {threading.get_ident()})


def test_an_exception_from_progress_cancels_the_call(engine, rng):
    def refuse(done, total):
        raise LookupError(total)

    points = rng.random((500, 3))
    with pytest.raises(LookupError, match="500"):
        nearz.Index(points, engine=engine, progress=refuse)
    index = nearz.Index(points, engine=engine)
    with pytest.raises(LookupError, match="500"):
        index.graph(2, progress=refuse)
    assert_same(index.graph(2), oracle.graph(points, 2))


@pytest.mark.parametrize("threads", [1, 3])
def test_ctrl_c_stops_a_search_and_leaves_the_index_usable(engine, threads, slow_points):
    index = nearz.Index(slow_points, engine=engine, threads=threads)
    reports = {}
    timer = threading.Timer(0.1, signal.raise_signal, (signal.SIGINT,))
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            # A built-in as the callback: one written in Python would notice the signal itself.
            index.graph(3, progress=reports.__setitem__)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, usual)
    assert max(reports, default=0) < len(slow_points) / 2
    assert index.query(slow_points[7]).ids == 7


@pytest.mark.parametrize("call", ["Index(points, engine='kdtree', threads=1)", "scan.graph(3)"])
@pytest.mark.posix
def test_signals_are_handled_during_a_call_without_a_callback(call, run_python):
    """Signals that are left waiting merge, so the handler runs again only if the call polls."""
    outcome = run_python(
        "import signal, numpy; from nearz import Index\n"
        "points = numpy.random.default_rng(0).random((2_000_000, 16), 'f4'); handled = []\n"
        "scan = Index(points, engine='scan')\n"
        "def handle(*_):\n"
        "    handled.append(1)\n"
        "    if len(handled) == 4: raise KeyboardInterrupt\n"
        "signal.signal(signal.SIGALRM, handle); signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)\n"
        f"try: {call}\n"
        "except KeyboardInterrupt: print('interrupted')\n"
        "signal.setitimer(signal.ITIMER_REAL, 0)"
    )
    assert outcome == "interrupted"


@pytest.mark.parametrize("call", ["build", "query", "graph"])
def test_the_gil_is_released(call, rng):
    points = rng.random((500_000, 3))
    index = nearz.Index(points, threads=1)
    calls = {
        "build": lambda: nearz.Index(points, engine="kdtree", threads=1),
        "query": lambda: index.query(points, 8),
        "graph": lambda: index.graph(8),
    }
    ticks = []
    stop = threading.Event()

    def tick():
        while not stop.wait(0.001):
            ticks.append(1)

    ticker = threading.Thread(target=tick)
    usual = sys.getswitchinterval()
    sys.setswitchinterval(100)  # The ticker now runs only while this thread lets it.
    try:
        ticker.start()
        for _ in range(20):  # A busy machine may not run the ticker during one short call.
            before = len(ticks)
            calls[call]()
            if (during := len(ticks) - before) > 1:
                break
    finally:
        sys.setswitchinterval(usual)
        stop.set()
        ticker.join()
    assert during > 1
