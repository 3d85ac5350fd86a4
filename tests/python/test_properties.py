"""What holds for any input, on cases that Hypothesis draws from a fixed seed."""

import nearz
import numpy as np
import oracle
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from oracle import ENGINES, assert_same, checked_graph, checked_query

SHAPES = {
    "uniform": lambda rng, size: rng.random(size),
    "heavy tail": lambda rng, size: rng.standard_cauchy(size),
    "grid": lambda rng, size: rng.integers(0, 4, size),
    "tenths": lambda rng, size: rng.integers(0, 40, size) / 10,
    "map offset": lambda rng, size: 4.2e6 + rng.random(size) * 10,
    "many scales": lambda rng, size: rng.normal(size=size) * 10 ** rng.uniform(-8, 8, (size[0], 1)),
    "uneven axes": lambda rng, size: rng.random(size) * 10 ** rng.uniform(-4, 4, size[1]),
}

engines = st.sampled_from(ENGINES)
dtypes = st.sampled_from([np.float32, np.float64])
ks = st.integers(1, 20) | st.integers(1, 300)


@st.composite
def clouds(draw):
    """Points and queries. Drawing only their seed makes room for trees of several levels."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = SHAPES[draw(st.sampled_from(list(SHAPES)))]
    dims = draw(st.integers(1, 7) | st.integers(1, 40))
    count = draw(st.integers(1, 70) | st.integers(200, 700))
    rows = shape(rng, (count + draw(st.integers(1, 200)), dims))
    return rows[:count].astype(draw(dtypes)), rows[count:].astype(draw(dtypes))


@settings(max_examples=200)
@given(clouds(), ks, engines)
def test_queries_equal_the_oracle(cloud, k, engine):
    checked_query(*cloud, k, engine)


@given(clouds(), ks, engines, st.booleans())
def test_graphs_equal_the_oracle(cloud, k, engine, include_self):
    checked_graph(cloud[0], k, engine, include_self=include_self)


@given(st.data(), dtypes, st.integers(1, 150), st.integers(1, 3), ks, engines)
def test_awkward_floats_equal_the_oracle(data, dtype, count, dims, k, engine):
    """Subnormals, signed zeros and neighbouring floats, beside one ordinary row."""
    values = st.floats(-(2.0**40), 2.0**40, width=8 * np.dtype(dtype).itemsize)
    drawn = data.draw(arrays(dtype, (count, dims), elements=values))
    checked_graph(np.r_[drawn, np.full((1, dims), 2.0**41, dtype)], k, engine)


@given(clouds(), ks, engines)
def test_the_answer_for_k_is_a_prefix_of_the_next(cloud, k, engine):
    points, queries = cloud
    index = nearz.Index(points, engine=engine)
    assert_same([part[:, :k] for part in index.query(queries, k + 1)], index.query(queries, k))


@given(clouds(), ks, engines)
def test_a_reported_distance_as_the_cap_keeps_its_neighbour(cloud, k, engine):
    points, queries = cloud
    k = min(k, len(points))
    distances, ids = oracle.query(points, queries[0], k)
    cap = float(distances[-1])
    assert checked_query(points, queries, k, engine, max_distance=cap).ids[0, -1] == ids[-1]
    if cap > 0:
        below = checked_query(points, queries, k, engine, max_distance=np.nextafter(cap, 0))
        assert below.ids[0, -1] == len(points)
