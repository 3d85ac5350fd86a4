"""Living in an interpreter: imports, Ctrl-C, sizes and old pickles."""

import pickle
import signal
import sys
import threading

import nearz
import nearz.scipy
import numpy as np
import pytest
import saved_pickles
from dask.sizeof import sizeof
from nearz.scipy import containers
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
    "set": lambda ids: containers.pair_set(nearz.Pairs(ids, ids, None), id_count=MANY),
    "lists": lambda ids: containers.id_lists(nearz.Lists(ids, ids, None), id_count=MANY),
    "empty lists": lambda ids: containers.id_lists(nearz.Lists(0 * ids, ids, None), id_count=MANY),
    **{
        kind: lambda ids, kind=kind: containers.distance_matrix(
            nearz.Lists(ids, ids[1:], np.ones(MANY - 1)), shape=(MANY - 1, MANY), output_type=kind
        )
        for kind in ("dict", "dok_matrix")
    },
}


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
