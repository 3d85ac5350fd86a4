"""`auto` builds its other engine when searches would gain from it, and no answer changes."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import nearz
import numpy as np
import oracle
import pytest
from oracle import assert_same


def tight_clusters(rng, count, dims, dtype=np.float64):
    """A thinned sample of these looks uniform, so the first engine is the scan."""
    centres = np.repeat(rng.random((count // 10, dims)), 10, axis=0)
    return rng.permutation(centres + rng.normal(0, 1e-4, centres.shape)).astype(dtype)


CALLS = {
    "graph": lambda index, points: index.graph(4),
    "query": lambda index, points: index.query(points[:5000].astype(np.float64), 1),
    "count": lambda index, points: [index.count(points[:5000], 1e-5)],
    "pairs": lambda index, points: index.pairs(1e-3),
    "count_pairs": lambda index, points: [index.count_pairs([1e-4, 1e-3])],
    "vote": lambda index, points: [
        nearz.Classifier(index, np.arange(index.id_count) % 3).vote(None, 3)
    ],
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("space", [{}, {"metric": "cosine"}, {"box": 0.7}], ids=str)
def test_a_scan_gains_a_tree_where_that_pays(call, space, dtype, rng):
    points = tight_clusters(rng, 40_000, 24, dtype)
    index, tree = nearz.Index(points, **space), nearz.Index(points, engine="zcurve", **space)
    size = index.nbytes
    assert_same(CALLS[call](index, points), CALLS[call](tree, points))
    assert index.engine == "scan"
    assert index.nbytes > size + points.nbytes


def test_the_second_engine_follows_changes(rng):
    points = tight_clusters(rng, 40_000, 24)
    index, tree = nearz.Index(points), nearz.Index(points, engine="zcurve")
    for step in range(6):
        with ThreadPoolExecutor(3) as pool:
            for found in pool.map(index.graph, [3] * 3):
                assert_same(found, tree.graph(3))
        for each in index, tree:
            each.add(points[step::700] + 1e-5)
            each.remove(each.ids()[:: 3 if step == 3 else 600])
    assert_same(pickle.loads(pickle.dumps(index)).graph(3), tree.graph(3))


def test_hopeless_data_keeps_one_engine(rng):
    points = rng.normal(size=(10_000, 64)).astype(np.float32)
    index = nearz.Index(points)
    size = index.nbytes
    index.graph(5)
    assert (index.engine, index.nbytes) == ("scan", size)


def test_a_named_engine_stays_alone(rng):
    index = nearz.Index(tight_clusters(rng, 5000, 24), engine="scan")
    size = index.nbytes
    index.graph(4)
    assert index.nbytes == size


@pytest.mark.parametrize("queries", [1, 40])
@pytest.mark.parametrize("threads", [1, 3])
def test_a_mask_that_is_summarised_midway(queries, threads, rng):
    points = rng.random((200_000, 3))
    shown = np.flatnonzero(points[:, 0] < 0.02)
    mask = np.isin(np.arange(len(points)), shown)
    far = rng.random((queries, 3)) * 0.1 + 0.9
    index = nearz.Index(points, threads=threads)
    distances, ids = oracle.query(points[shown], far, 5)
    assert_same(index.query(far, 5, mask=mask), (distances, shown[ids]))
    assert (index.count(far, 2, mask=mask) == len(shown)).all()


def test_pairs_of_a_few_points_with_many_ids(engine, rng):
    points = rng.random((5000, 2))
    index = nearz.Index(points, engine=engine)
    kept = np.arange(3, 5000, 50)
    index.remove(np.setdiff1d(np.arange(5000), kept))
    for mask in None, rng.random(5000) < 0.7:
        ranked = oracle.ranking(points[kept], points[kept])
        first, second, distances = oracle.pairs(ranked, 0.2, None if mask is None else mask[kept])
        assert_same(index.pairs(0.2, mask=mask), (kept[first], kept[second], distances))


@pytest.mark.parametrize("space", [{}, {"box": 7.5}, {"metric": "cosine"}], ids=str)
@pytest.mark.parametrize("share", [0.0005, 0.005, 0.03, 0.2])
def test_few_shown_points_answer_as_an_index_of_only_them(space, share, dtype, rng):
    """Such a search gets its own tree. The grid makes ties, and the changes a tree of subtrees."""
    points = rng.integers(1, 12, (6000, 3)).astype(dtype)
    index = nearz.Index(points[:5000], engine="zcurve", **space)
    index.remove([0, 17])
    for batch in np.split(points[5000:], [900, 980, 995]):
        index.add(batch)
        index.query(points[0])
    mask = rng.random(6000) < share
    mask[[17, 5999]] = True
    ids = np.setdiff1d(np.flatnonzero(mask), [0, 17])
    subset, ids = nearz.Index(points[ids], engine="scan", **space), np.r_[ids, 6000]
    for queries in (points[:700], points[:700] + np.full(3, 0.5)):
        for k in (1, 9, 70):
            distances, rows = subset.query(queries, k)
            assert_same(index.query(queries, k, mask=mask), (distances, ids[rows]))
        radius = float(np.median(subset.query(queries, 1).distances)) * 2
        offsets, rows, distances = subset.within(queries, radius)
        assert_same(index.within(queries, radius, mask=mask), (offsets, ids[rows], distances))
