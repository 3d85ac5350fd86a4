"""The comparison of nearz.dask with one Index."""

import dask
import dask.array as da
import nearz
import nearz.dask
import numpy as np


def chunked(array, chunks=5):
    return da.from_array(array, (max(1, -(-len(array) // chunks)), -1))


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        np.testing.assert_array_equal(ours, theirs)


def check_all(points, queries, k, radius, shard_size, chunk=chunked, **space):
    """Asks every question of both."""
    index = nearz.Index(points, **space)
    options = {"shard_size": shard_size, **space}
    lazy, asked = chunk(points), chunk(queries)
    pairs = [
        (nearz.dask.graph(lazy, k, **options), index.graph(k)),
        (nearz.dask.query(lazy, asked, k, **options), index.query(queries, k)),
        ([nearz.dask.count(lazy, asked, radius, **options)], [index.count(queries, radius)]),
    ]
    for found, expected in pairs:
        assert [(a.dtype, a.shape) for a in found] == [(a.dtype, a.shape) for a in expected]
        assert_same(dask.compute(*found), expected)
