"""Pair counts by bin, and weighted counts against exact rational arithmetic."""

from fractions import Fraction

import nearz
import numpy as np
import pytest
from nearz.scipy import cKDTree

RADII = [0.3, 0, 0.05, 0.1, 0.1, 0.6]
UNIT = 2**1074  # Every float64 is a whole multiple of its inverse.

WEIGHTS = {
    "ordinary": lambda rng, n: rng.lognormal(0, 1, n),
    "mixed signs": lambda rng, n: rng.normal(0, 1, n),
    "one huge": lambda rng, n: np.r_[1e19, np.full(n - 1, 0.3)],
    "cancelling": lambda rng, n: rng.choice([1e100, -1e100, 0.1, 0], n),
    "both ends": lambda rng, n: rng.choice([1e-300, 1e300, -5e-324], n, p=[0.9, 0.01, 0.09]),
    "every size": lambda rng, n: rng.normal(0, 1, n) * 10 ** rng.uniform(-320, 140, n),
    "subnormal sums": lambda rng, n: rng.normal(0, 1e-162, n),
    "full limbs": lambda rng, n: np.r_[2.0**-50, np.full(n - 1, 2.0**53 - 1)],
    "zeros": lambda _, n: np.zeros(n),
}


def rounded(total):
    try:
        return float(Fraction(total, UNIT**2))
    except OverflowError:
        return np.inf if total > 0 else -np.inf


def exact(radii, distances, first, second, cumulative):
    """`first` and `second` have the two weights of each pair."""
    whole = {weight: int(Fraction(weight) * UNIT) for weight in {*first, *second}}
    order = np.argsort(radii, kind="stable")
    bins = np.searchsorted(np.asarray(radii, float)[order], distances)
    totals = np.zeros(len(radii) + 1, object)
    np.add.at(totals, bins, [whole[a] * whole[b] for a, b in zip(first, second, strict=True)])
    sums = np.empty(len(radii))
    sums[order] = [rounded(total) for total in (totals.cumsum() if cumulative else totals)[:-1]]
    return sums.tolist()


def check(index, radii, weights, others, other_weights, mask=None):
    first, second, own = index.pairs(max(radii), mask=mask)
    offsets, ids, between = index.within(others, max(radii), mask=mask)
    repeated = np.repeat(other_weights, np.diff(offsets))
    for cumulative, threads in ((True, 1), (False, 3)):
        options = {"weights": weights, "mask": mask, "cumulative": cumulative, "threads": threads}
        sums = index.count_pairs(radii, **options)
        assert sums.tolist() == exact(radii, own, weights[first], weights[second], cumulative)
        sums = index.count_pairs(radii, others, other_weights=other_weights, **options)
        assert sums.tolist() == exact(radii, between, weights[ids], repeated, cumulative)


@pytest.mark.parametrize("kind", WEIGHTS)
def test_each_sum_is_the_nearest_float_to_the_exact_one(engine, kind, rng):
    points = rng.random((220, 2)).round(2)
    index = nearz.Index(points[:150], engine=engine)
    check(index, RADII, WEIGHTS[kind](rng, 150), points[150:], WEIGHTS[kind](rng, 70))


@pytest.mark.parametrize(
    "space",
    [
        {"box": 1},
        {"box": [1, 0], "metric": "manhattan"},
        {"metric": "minkowski", "p": 3},
        {"metric": "cosine"},
        {"metric": "haversine", "unit": "deg"},
    ],
    ids=str,
)
def test_weights_in_other_spaces(engine, dtype, space, rng):
    points = rng.random((500, 2)).astype(dtype)
    scale = 0.002 if space.get("metric") == "cosine" else 0.15
    index = nearz.Index(points[:400], engine=engine, **space)
    radii = np.multiply(RADII, scale)
    check(index, radii, WEIGHTS["one huge"](rng, 400), points[400:], rng.normal(0, 1, 100))


@pytest.mark.parametrize("bins", [1, 2, 100, 300])
@pytest.mark.parametrize("kind", ["mixed signs", "cancelling"])
def test_hidden_and_removed_points_need_no_weights(engine, bins, kind, rng):
    index = nearz.Index(rng.random((200, 3)), engine=engine)
    index.add(rng.random((50, 3)))
    removed, mask = np.arange(0, 250, 7), rng.random(250) < 0.7
    index.remove(removed)
    weights = WEIGHTS[kind](rng, 250)
    weights[removed] = weights[~mask] = np.nan
    radii = np.linspace(0.7, 0.01, bins)
    check(index, radii, weights, rng.random((40, 3)), WEIGHTS[kind](rng, 40), mask)


def test_a_pair_is_in_the_bin_of_the_smallest_radius_that_holds_it(engine):
    index = nearz.Index([[0], [1], [3], [3]], engine=engine)
    assert index.count_pairs([3, 0, 2, 2, 9], cumulative=False).tolist() == [2, 1, 3, 0, 0]
    assert index.count_pairs([1, 2], [[1]], cumulative=False).tolist() == [2, 2]


def test_the_drop_in_keeps_small_weights_beside_large_ones(rng):
    pair = cKDTree([[0.0], [100]]), cKDTree([[1.0]])
    assert pair[0].count_neighbors(pair[1], 2.0, weights=([0.3, 1e19], [1.0])) == 0.3
    points = np.r_[rng.random((3000, 2)), [[5, 5]]]
    tree, radii = cKDTree(points), [0.01, 0.02, 0.03]
    plain = tree.count_neighbors(tree, radii, cumulative=False)
    weights = np.r_[np.ones(3000), 1e10]
    sums = tree.count_neighbors(tree, radii, weights=weights, cumulative=False)
    assert sums.tolist() == [float(10**20 + int(plain[0]) - 1), *plain[1:]]


@pytest.mark.parametrize("dims", [3, 10, 40])
def test_whichever_engine_a_call_chooses(dims, rng):
    points = rng.random((3100, dims))
    index = nearz.Index(points[:3000])
    radii = np.quantile(index.graph(1).distances, [0.1, 0.5, 0.9])
    for kind in ("ordinary", "cancelling"):
        check(index, radii, WEIGHTS[kind](rng, 3000), points[3000:], WEIGHTS[kind](rng, 100))
