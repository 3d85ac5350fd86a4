"""Adding and removing points. The C tests try every search after many more changes."""

import threading
from concurrent.futures import ThreadPoolExecutor

import nearz
import numpy as np
import oracle
import pytest
from oracle import assert_same


def test_changes_give_the_answers_of_the_remaining_points(engine, dtype, rng):
    points = rng.integers(0, 9, (600, 3)).astype(dtype)
    index = nearz.Index(points[:0], engine=engine)
    live = np.arange(0)
    for batch in np.split(np.arange(600), [1, 2, 300, 301, 340, 345]):
        assert index.add(points[batch[0] if len(batch) == 1 else batch]).tolist() == list(batch)
        gone = rng.permutation(live)[: len(live) // 8]
        index.remove(gone)
        live = np.setdiff1d(np.r_[live, batch], gone)
        assert (len(index), index.id_count) == (len(live), batch[-1] + 1)
        assert index.ids().tolist() == live.tolist()
        assert np.array_equal(index.points(), points[live])
        distances, rows = oracle.graph(points[live], 4)
        graph = index.graph(4)
        assert_same([part[live] for part in graph], (distances, np.r_[live, batch[-1] + 1][rows]))
        assert (np.delete(graph.ids, live, 0) == index.id_count).all()
        balls = index.sparse_graph(radius=1, include_self=True).tocoo()
        assert set(balls.row) == set(balls.col) == set(live)


@pytest.mark.parametrize(
    ("change", "argument", "words"),
    [
        ("add", [[0, 0], [np.nan, 0]], "row 1 has NaN"),
        ("add", [[0, 0, 0]], "3 dimensions"),
        ("add", [[0.1, 0]], "would round"),
        ("add", [], r"shape \(m, 2\) or \(2,\), not \(0,\)"),
        ("add", np.zeros((1, 1, 2)), "shape"),
        ("remove", [3, 100], "row 1 has the id 100, which was never given out"),
        ("remove", -1, "never given out"),
        ("remove", np.uint64(2**63 + 1), f"id {2**63 + 1}, which was never given out"),
        ("remove", {3, 100}, "id 100, which was never given out"),
        ("remove", [3, 3], "twice"),
        ("remove", [1.0], "integer"),
        ("remove", np.ones(100, bool), "integer"),
    ],
)
def test_a_refused_change_changes_nothing(engine, change, argument, words, rng):
    points = rng.random((100, 2), np.float32)
    index = nearz.Index(points, engine=engine)
    size = index.nbytes
    with pytest.raises(ValueError, match=words):
        getattr(index, change)(argument)
    assert index.nbytes == size
    assert_same(index.graph(3), oracle.graph(points, 3))


def test_the_tree_of_a_changed_index(tree, rng):
    points = rng.random((1000, 2))
    index = nearz.Index(points[:900], engine=tree)
    for batch in np.split(points[900:], [1, 70]):
        index.add(batch)
    nodes = index.tree()
    assert sorted(nodes.order) == list(range(1000))
    for begin, count, low, high in zip(*nodes[1:3], *nodes[4:6], strict=True):
        inside = points[nodes.order[begin : begin + count]]
        assert [*inside.min(0), *inside.max(0)] == [*low, *high]
    index.remove(5)
    with pytest.raises(ValueError, match="compact"):
        index.tree()
    index.compact()
    assert sorted(index.tree().order) == index.ids().tolist()


def test_what_was_made_for_an_earlier_index_is_refused(rng):
    index = nearz.Index(rng.random((50, 2)))
    chunks = index.within_chunks(None, 0.3, max_bytes=1)
    classifier = nearz.Classifier(index, np.arange(50) % 2)
    next(chunks)
    index.add([0.5, 0.5])
    with pytest.raises(RuntimeError, match="changed"):
        next(chunks)
    with pytest.raises(ValueError, match="51"):
        classifier.predict(None)
    with pytest.raises(ValueError, match="51"):
        index.graph(1, mask=np.ones(50, bool))


def test_searches_in_other_threads_see_whole_changes(engine, rng):
    """Far points come and go in tens, and the near ones keep their answers."""
    points = rng.random((500, 2))
    index = nearz.Index(points, engine=engine)
    expected = oracle.graph(points, 3)

    def change():
        for _ in range(60):
            index.remove(index.add(np.full((10, 2), 9.0)))

    def search():
        for _ in range(60):
            assert_same([part[:500] for part in index.graph(3)], expected)
            assert index.count([9.0, 9.0], 0) in (0, 10, 20)
            assert len(index.points()) in (500, 510, 520)

    with ThreadPoolExecutor(5) as threads:
        for task in [threads.submit(work) for work in (change, search, change, search, search)]:
            task.result()
    assert (len(index), index.id_count) == (500, 1700)


@pytest.mark.parametrize("stream_changes", [True, False])
def test_a_stream_of_calls_does_not_shut_out_the_other_kind(stream_changes, rng):
    index = nearz.Index(rng.random((5000, 2)))
    point = np.zeros(2)
    calls = [lambda: index.add(point), lambda: index.query(point)]
    streamed, other = calls if stream_changes else calls[::-1]
    started, served = threading.Event(), threading.Event()

    def stream():
        for _ in range(1_000_000):
            streamed()
            started.set()
            if served.is_set():
                return True
        return False

    with ThreadPoolExecutor(1) as thread:
        stopped_early = thread.submit(stream)
        started.wait()
        for _ in range(20):
            other()
        served.set()
        assert stopped_early.result()


def test_a_callback_may_search_its_index_but_not_change_it(rng):
    index, other = (nearz.Index(rng.random((50, 2))) for _ in range(2))
    with pytest.raises(RuntimeError, match="within one of its own calls"):
        index.graph(1, progress=lambda *_: index.remove(0))
    index.graph(1, progress=lambda *_: other.add(index.query([0, 0], 2).distances))
    assert len(index) == 50 < len(other)
    assert index.add([0, 0]) == [50]


@pytest.mark.posix
def test_a_fork_beside_other_threads(run_python):
    """A child forgets their searches, and refuses an index that it caught half changed."""
    code = """
import os, signal, threading, numpy, nearz
index = nearz.Index(numpy.random.default_rng(0).random((20_000, 2)), threads=2)
def in_child():
    if os.fork() == 0:
        signal.alarm(60)
        try:
            new = index.add([7, 7])
            os._exit(index.query([7, 7]).ids[0].item() != new[0].item())
        except RuntimeError as error:
            os._exit(2 if "forked" in str(error) else 1)
    return os.waitstatus_to_exitcode(os.wait()[1])
def beside(work):
    stop = threading.Event()
    def repeat():
        while not stop.is_set(): work()
    thread = threading.Thread(target=repeat); thread.start()
    outcomes = {in_child() for _ in range(8)}
    stop.set(); thread.join()
    return outcomes
print(beside(lambda: index.graph(3)) == {0})
print(beside(lambda: (index.remove(index.add([0, 0])), index.compact())) <= {0, 2}, in_child())
"""
    assert run_python(code).split() == ["True", "True", "0"]


def test_the_weights_of_another_index_go_by_id():
    index, other = nearz.Index([[0.0]]), nearz.Index([[0.0], [1], [2]])
    other.remove(0)
    assert index.count_pairs([1, 2], other, other_weights=[100, 10, 1]).tolist() == [10, 11]
    with pytest.raises(ValueError, match="must have 3 values"):
        index.count_pairs(1, other, other_weights=[10, 1])


@pytest.mark.parametrize("masked", [False, True])
def test_both_forms_of_a_sparse_graph_know_self_by_id(rng, masked):
    index = nearz.Index(rng.integers(0, 4, (60, 2)))
    index.remove([0, 7, 59])
    options = {"radius": 1, "include_self": True, "mask": rng.random(60) < 0.5 if masked else None}
    by_radius, by_k = index.sparse_graph(**options), index.sparse_graph(60, **options)
    for part in "indptr", "indices", "data":
        np.testing.assert_array_equal(getattr(by_radius, part), getattr(by_k, part))
