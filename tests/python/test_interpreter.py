"""Living in an interpreter: imports, Ctrl-C, sizes, old pickles and limits on threads."""

import pickle
import signal
import sys
import sysconfig
import threading

import nearz
import nearz.scipy
import numpy as np
import pytest
import saved_pickles
from dask.sizeof import sizeof
from nearz import _containers as containers
from nearz import _core
from saved_files import FOLDER


def test_results_outlive_a_second_import(run_python):
    code = """
import gc, sys, numpy
from unittest import mock
kept = []
for _ in range(3):
    with mock.patch.dict(sys.modules):
        import nearz
        index = nearz.Index([[0.0], [1.0]])
        kept.append((index, index.within(None, 1.0)))
        try:
            index.query([2**60])
        except nearz.RowError as error:
            print(error.row, end=" ")
    del nearz, index
    gc.collect()
while kept:
    index, lists = kept.pop(0)
    print(*lists.ids, *index.within([0.0], 0.5).ids, end=" ")
    del index, lists
    gc.collect()
"""
    assert run_python(code) == "0 0 0 1 0 0 1 0 0 1 0 0"


MANY = 4_000_000
CONVERSIONS = {
    "set": lambda ids: _core.as_set(MANY, ids, ids, None),
    "lists": lambda ids: containers.id_lists(nearz.Lists(ids, ids, None), id_count=MANY),
    "empty lists": lambda ids: containers.id_lists(nearz.Lists(0 * ids, ids, None), id_count=MANY),
    **{
        kind: lambda ids, kind=kind: containers.distance_matrix(
            nearz.Lists(ids, ids[1:], np.ones(MANY - 1)), shape=(MANY - 1, MANY), output_type=kind
        )
        for kind in ("dict", "dok_matrix")
    },
}


@pytest.mark.skipif(
    bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
    reason="only the GIL keeps the work from finishing while the signal is being sent",
)
@pytest.mark.parametrize("convert", CONVERSIONS.values(), ids=CONVERSIONS)
def test_ctrl_c_stops_the_making_of_containers(convert):
    """Another thread sends the signal once objects are being made, so it too must get to run."""
    ids, before, made = np.arange(MANY), sys.getallocatedblocks(), []

    def send():
        while not done.wait(0.001):
            if sys.getallocatedblocks() > before + 100_000:
                return signal.raise_signal(signal.SIGINT)

    def handle(*_):
        made.append(sys.getallocatedblocks() - before)
        raise KeyboardInterrupt

    done, sender = threading.Event(), threading.Thread(target=send)
    usual = signal.signal(signal.SIGINT, handle)
    sender.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            convert(ids)
    finally:
        done.set()
        sender.join()
        signal.signal(signal.SIGINT, usual)
    assert 100_000 < made[0] < 0.9 * MANY


def test_dask_sees_the_real_sizes(rng):
    points = rng.random((10_000, 3))
    index = nearz.Index(points)
    assert index.nbytes <= sizeof(index) < index.nbytes + 1000
    assert sizeof(nearz.Regressor(index, points)) > index.nbytes + points.nbytes
    assert sizeof(nearz.scipy.KDTree(points)) > 2 * points.nbytes
    assert sizeof(nearz.sklearn.NearestNeighbors().fit(points)) > 2 * points.nbytes


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", saved_pickles.CASES)
def test_pickles_of_earlier_releases_open(name):
    make, ask = saved_pickles.CASES[name]
    loaded = pickle.loads((FOLDER / f"0.1.0-{name}.pickle").read_bytes())
    np.testing.assert_array_equal(ask(loaded), ask(make()))


# The threads that a process has gained by a large search. Workers stay once they have started.
COUNT_THREADS = """
def new_threads(**options):
    import nearz, numpy, psutil
    points = numpy.random.default_rng(0).random((200_000, 3))
    before = psutil.Process().num_threads()
    nearz.Index(points).graph(4, **options)
    return psutil.Process().num_threads() - before
"""
needs_two_cpus = pytest.mark.skipif(_core.default_threads() < 2, reason="needs two CPUs")


@needs_two_cpus
@pytest.mark.parametrize("imports", ["nearz, threadpoolctl", "threadpoolctl, nearz"])
def test_threadpoolctl_limits_the_default(run_python, imports):
    code = f"""
import {imports}
def listed():
    return [i["num_threads"] for i in threadpoolctl.threadpool_info() if i["user_api"] == "nearz"]
(usual,) = listed()
with threadpoolctl.threadpool_limits(1):
    print(new_threads(), listed())
import scipy.optimize  # It has a library named _core too.
print(new_threads() > 0, listed() == [usual])
"""
    assert run_python(COUNT_THREADS + code) == "0 [1]\nTrue True"


@needs_two_cpus
def test_omp_num_threads_limits_only_the_default(run_python):
    code = COUNT_THREADS + "print(new_threads(), new_threads(threads=2))"
    assert run_python(code, OMP_NUM_THREADS="1") == "0 1"


@needs_two_cpus
def test_omp_num_threads_is_read_on_import(run_python):
    code = "import nearz, os; os.environ['OMP_NUM_THREADS'] = '1'; print(new_threads() > 0)"
    assert run_python(COUNT_THREADS + code) == "True"


@needs_two_cpus
def test_joblib_workers_share_the_cpus(run_python):
    code = """
import joblib
with joblib.parallel_config("loky", inner_max_num_threads=1):
    print(*joblib.Parallel(2)([joblib.delayed(new_threads)()]))
"""
    assert run_python(COUNT_THREADS + code) == "0"
