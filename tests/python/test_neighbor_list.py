"""Neighbour lists, against a plain loop in exact arithmetic and against ASE and vesin."""

import itertools
import math
from fractions import Fraction

import nearz
import numpy as np
import pytest

CELLS = {
    "cubic": np.eye(3) * 4.1,
    "triclinic": np.array([[4.0, 0.3, -0.2], [1.3, 3.7, 0.1], [-0.9, 1.1, 4.4]]),
    "slanted": np.array([[3.0, 0, 0], [19.3, 3.1, 0], [-11.1, 13.2, 2.9]]),
    "thin": np.array([[0.45, 0, 0], [0.1, 9, 0], [0, 1, 7]]),
    "left-handed": np.array([[0.2, 4, 0], [3.5, 0.4, 0], [1, 1, 4.2]]),
    "noisy": np.array([[4.1, 0, 2.5e-16], [-2.5e-16, 4.1, 2.5e-16], [0, 0, 4.1]]),
}
COPPER = 3.61 * np.array([[0, 0, 0], [0, 0.5, 0.5], [0.5, 0, 0.5], [0.5, 0.5, 0]])


def scattered(count, cell, seed=0):
    return np.random.default_rng(seed).uniform(-1, 2, (count, len(cell))) @ cell


def squared_distance(points, cell, first, second, shifts):
    """The manual's formula: each component is exact until it is rounded once."""
    total = 0.0
    for axis in range(len(cell)):
        exact = Fraction(float(points[second, axis])) - Fraction(float(points[first, axis]))
        exact += sum(s * Fraction(float(v)) for s, v in zip(shifts, cell[:, axis], strict=True))
        total += float(exact) * float(exact)
    return total


def plain_loop(points, radius, cell, periodic=True):
    """Rows of (first, squared distance, second, shifts), in the order of the contract."""
    flags = np.broadcast_to(periodic, len(cell)).astype(bool)
    duals = np.zeros(cell.shape)
    duals[:, flags] = np.linalg.pinv(cell[flags].astype(float))
    spans = np.ceil(radius * np.linalg.norm(duals, axis=0) + 0.5).astype(int) * flags
    around = np.array(list(itertools.product(*(range(-s, s + 1) for s in spans))))
    rows = []
    for first, second in itertools.product(range(len(points)), repeat=2):
        direct = points[second].astype(float) - points[first]
        shifts = around - np.round(direct @ duals).astype(int)
        near = np.linalg.norm(direct + shifts @ cell, axis=1) <= radius + 1e-4
        for shift in map(tuple, shifts[near].tolist()):
            squared = squared_distance(points, cell, first, second, shift)
            if math.sqrt(squared) <= radius and (first != second or any(shift)):
                rows.append((first, squared, second, shift))
    return sorted(rows)


def as_rows(pairs):
    first, second, shifts, distances = (array.tolist() for array in pairs)
    return list(zip(first, distances, second, map(tuple, shifts), strict=True))


def rooted(rows):
    return [(first, math.sqrt(squared), second, shift) for first, squared, second, shift in rows]


def nearest(rows, k):
    by_first = itertools.groupby(rows, lambda row: row[0])
    return [row for _, own in by_first for row in itertools.islice(own, k)]


def halved(rows):
    def is_second_copy(first, distance, second, shift):
        mirror = (second, distance, first, tuple(-s for s in shift))
        return (second, shift) < (first, (0,) * len(shift)) and mirror in listed

    listed = set(rows)
    return [row for row in rows if not is_second_copy(*row)]


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def assert_same_set(found, first, second, shifts, distances):
    def in_order(first, second, shifts, distances):
        keys = np.column_stack([first, second, shifts])
        order = np.lexsort(keys.T)
        return keys[order], distances[order]

    ours, theirs = in_order(*found), in_order(first, second, shifts, distances)
    np.testing.assert_array_equal(ours[0], theirs[0])
    np.testing.assert_allclose(ours[1], theirs[1], rtol=1e-11)


@pytest.mark.parametrize("periodic", [True, (True, False, True), (False, True, False)], ids=str)
@pytest.mark.parametrize("name", CELLS)
def test_gives_the_bits_of_the_plain_loop(name, periodic):
    cell = CELLS[name]
    points = scattered(5, cell)
    expected = rooted(plain_loop(points, 5.0, cell, periodic))
    for k, half in itertools.product((None, 1, 7), (False, True)):
        found = nearz.neighbor_list(points, 5, k=k, cell=cell, periodic=periodic, half=half)
        rows = nearest(expected, k)
        assert as_rows(found) == (halved(rows) if half else rows)


@pytest.mark.parametrize("dims", [1, 2, 4, 5])
def test_other_dimensions(dims):
    cell = np.eye(dims) * 2 + np.random.default_rng(dims).uniform(-0.3, 0.3, (dims, dims))
    points = scattered(3, cell)
    expected = rooted(plain_loop(points, 2.9, cell))
    assert as_rows(nearz.neighbor_list(points, 2.9, cell=cell)) == expected
    assert as_rows(nearz.neighbor_list(points, k=2, cell=cell)) == nearest(expected, 2)


def test_a_small_copper_cell_has_every_image_with_ties_in_order():
    found = nearz.neighbor_list(COPPER, 5.0, cell=np.eye(3) * 3.61)
    assert np.bincount(found.first).tolist() == [42] * 4
    assert as_rows(found) == rooted(plain_loop(COPPER, 5.0, np.eye(3) * 3.61))


def test_ties_keep_their_order_in_a_cell_that_is_reduced():
    cell = np.array([[1.0, 0, 0], [7, 1, 0], [-3, 5, 1]])
    points = np.array([[0, 0, 0], [0.5, 0.5, 0.5]])
    expected = rooted(plain_loop(points, 2.0, cell))
    assert as_rows(nearz.neighbor_list(points, 2, cell=cell)) == expected
    assert as_rows(nearz.neighbor_list(points, k=10, cell=cell)) == nearest(expected, 10)


def test_an_extreme_slant_costs_nothing():
    cell = np.array([[1.0, 0, 0], [20000, 1, 0], [20000, 20000, 1]])
    found = nearz.neighbor_list([[0.25, 0.5, 0.75]], 1, cell=cell)
    assert sorted((found.shifts @ cell).tolist()) == sorted(
        [*np.eye(3).tolist(), *(-np.eye(3)).tolist()]
    )


@pytest.mark.parametrize("cells_away", [50, 1e3, 1e8])
def test_points_far_outside_the_cell_lose_nothing(cells_away):
    cell = CELLS["triclinic"]
    points = scattered(4, cell) * cells_away
    assert as_rows(nearz.neighbor_list(points, 4, cell=cell)) == rooted(plain_loop(points, 4, cell))


@pytest.mark.parametrize("gap", [1e-9, 1e-20, 1e-40, 1e-200, 5e-324])
def test_distinct_points_are_never_equal(gap):
    points = [[gap, 0, 0], [1000, 0, 0], [0, 2 * gap, 0]]
    cell = np.eye(3) * 1000
    found = nearz.neighbor_list(points, k=1, cell=cell)
    assert as_rows(found) == [
        (0, gap, 1, (-1, 0, 0)),
        (1, gap, 0, (1, 0, 0)),
        (2, 2 * gap, 1, (-1, 0, 0)),
    ]
    assert len(nearz.neighbor_list(points, 0, cell=cell).first) == 0
    assert len(nearz.neighbor_list(points, gap, cell=cell).first) == 2
    assert nearz.neighbor_list([[gap], [0], [1]], k=1).distances.tolist() == [gap, gap, 1 - gap]


def test_equal_points_are_neighbours():
    found = nearz.neighbor_list([[1.0], [4], [1]], 0, cell=[[3]], half=True)
    assert as_rows(found) == [(0, 0, 1, (-1,)), (0, 0, 2, (0,)), (1, 0, 2, (1,))]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_returned_distance_finds_its_pair(dtype):
    cell = CELLS["triclinic"].astype(dtype)
    points = scattered(4, cell).astype(dtype)
    everything = nearz.neighbor_list(points, 6, cell=cell)
    assert everything.distances.dtype == dtype
    for distance in everything.distances[::7].tolist():
        for radius in distance, np.nextafter(distance, 0):
            inside = everything.distances.astype(float) <= radius
            assert_same(
                nearz.neighbor_list(points, radius, cell=cell), [a[inside] for a in everything]
            )


def test_float32_points_in_a_float64_cell_count_as_float64():
    points = scattered(9, CELLS["cubic"]).astype(np.float32)
    for periodic in True, False:
        given = {"radius": 5, "cell": CELLS["cubic"], "periodic": periodic}
        assert_same(
            nearz.neighbor_list(points, **given), nearz.neighbor_list(points.astype(float), **given)
        )


@pytest.mark.parametrize("name", CELLS)
@pytest.mark.parametrize("periodic", [(True, True, True), (True, True, False)], ids=str)
def test_agrees_with_ase_and_vesin(name, periodic):
    ase = pytest.importorskip("ase.neighborlist")
    vesin = pytest.importorskip("vesin")
    cell = CELLS[name]
    points = scattered(8, cell)
    found = nearz.neighbor_list(points, 4.4, cell=cell, periodic=periodic)
    assert_same_set(found, *ase.primitive_neighbor_list("ijSd", periodic, cell, points, 4.4))
    points = scattered(4000, cell * 9)
    theirs = vesin.NeighborList(cutoff=4.4, full_list=True).compute(
        points, cell * 9, periodic, "ijSd"
    )
    assert_same_set(nearz.neighbor_list(points, 4.4, cell=cell * 9, periodic=periodic), *theirs)


def large_crystals():
    corners = 3.61 * np.indices((9, 9, 9)).reshape(3, -1).T
    yield (corners[:, None] + COPPER).reshape(-1, 3), np.eye(3) * 9 * 3.61
    yield np.indices((14, 14, 14)).reshape(3, -1).T * 2.0, np.eye(3) * 28
    yield scattered(3000, CELLS["slanted"] * 11), CELLS["slanted"] * 11


@pytest.mark.parametrize(("points", "cell"), list(large_crystals()), ids=["copper", "exact", "gas"])
def test_large_groups_keep_the_contract(points, cell):
    full = nearz.neighbor_list(points, 5.5, cell=cell, threads=1)
    assert_same(nearz.neighbor_list(points, 5.5, cell=cell, threads=5), full)
    rows = as_rows([array[: full.first.searchsorted(8)] for array in full])
    exact = [(i, squared_distance(points, cell, i, j, s), j, s) for i, _, j, s in rows]
    assert rows == rooted(sorted(exact))
    forward = full.first < full.second
    assert_same(nearz.neighbor_list(points, 5.5, cell=cell, half=True), [a[forward] for a in full])
    rank = np.arange(len(full.first)) - full.first.searchsorted(full.first)
    for k in 1, 13, 20:
        assert_same(nearz.neighbor_list(points, k=k, cell=cell), [a[rank < k] for a in full])


def test_the_k_nearest_of_many_copies_are_the_first():
    points = np.tile([[0.25, 0, 0], [1.5, 2, 0]], (20_000, 1))
    found = nearz.neighbor_list(points, k=3, cell=CELLS["triclinic"])
    assert not found.distances.any()
    assert not found.shifts.any()
    assert found.second[:12].tolist() == [2, 4, 6, 3, 5, 7, 0, 4, 6, 1, 5, 7]
    assert (found.second[24:].reshape(-1, 6) == [0, 2, 4, 1, 3, 5]).all()


def test_the_k_nearest_may_lie_many_cells_away():
    cell = np.eye(3) * 30
    points = np.vstack([np.random.default_rng(0).uniform(0, 3, (2000, 3)), [[15, 15, 500]]])
    found = nearz.neighbor_list(points, k=6, cell=cell, periodic=(True, True, False))
    assert found.distances[-6:].tolist() == [30] * 4 + [math.sqrt(1800)] * 2
    assert_same([found.second[:-6]], [nearz.neighbor_list(points[:-1], k=6).second])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("count", "dims"), [(1, 3), (18, 3), (32, 2), (300, 3), (3000, 3), (400, 40)]
)
def test_open_space_gives_the_bits_of_an_index(count, dims, dtype):
    points = np.random.default_rng(0).integers(0, 12, (count, dims)).astype(dtype) / 7
    radius = 0.25 * dims**0.5
    offsets, ids, distances = nearz.Index(points).within(None, radius)
    first = np.repeat(np.arange(count), np.diff(offsets))
    rank = np.arange(len(ids)) - offsets[first]
    for given, kept in [({}, rank >= 0), ({"k": 5}, rank < 5), ({"half": True}, first < ids)]:
        found = nearz.neighbor_list(points, radius, **given)
        assert found.shifts is None
        assert_same((*found[:2], found.distances), (first[kept], ids[kept], distances[kept]))
    assert len(nearz.neighbor_list(points, k=20).first) == count * min(20, count - 1)


@pytest.mark.parametrize("given", [{"radius": 4}, {"k": 5}, {"k": 5, "half": True}], ids=str)
def test_groups_are_separate_calls(given):
    random = np.random.default_rng(0)
    sizes = np.array([3, 0, 5000, 1, 40, 200, *random.integers(0, 20, 30), 0])
    cells = np.array([CELLS["triclinic"] * (1 + size / 6) ** (1 / 3) for size in sizes])
    flags = random.random((len(sizes), 3)) < 0.6
    groups = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    points = np.einsum("ij,ijk->ik", random.random((len(groups), 3)), cells[groups])
    found = nearz.neighbor_list(
        points, cell=cells, periodic=flags, groups=groups, threads=3, **given
    )
    assert (np.diff(found.first) >= 0).all()
    for group in range(len(sizes)):
        ids = np.flatnonzero(groups == group)
        alone = nearz.neighbor_list(points[ids], cell=cells[group], periodic=flags[group], **given)
        expected = ids[alone.first], ids[alone.second], *alone[2:]
        assert_same([array[groups[found.first] == group] for array in found], expected)


def test_group_numbers_may_be_far_apart():
    found = nearz.neighbor_list([[0], [1], [2], [4]], k=3, groups=[2**62, 7, 2**62, 7])
    assert found.second.tolist() == [2, 3, 0, 1]


def test_no_points_and_open_vectors_of_length_zero():
    found = nearz.neighbor_list(np.empty((0, 3)), 1, cell=np.eye(3), groups=[])
    assert [array.shape for array in found] == [(0,), (0,), (0, 3), (0,)]
    found = nearz.neighbor_list([[0, 0], [0, 1]], 1, cell=np.zeros((2, 2)), periodic=False)
    assert as_rows(found) == [(0, 1, 1, (0, 0)), (1, 1, 0, (0, 0))]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"radius": None}, "a radius, k, or both"),
        ({"radius": -1}, "negative"),
        ({"radius": [1, 2]}, "one number"),
        ({"k": 0}, "at least 1"),
        ({"points": [1, 2, 3]}, r"shape \(n, d\)"),
        ({"points": [[0, 0, 0], [0, np.nan, 0]]}, "points: row 1 has NaN"),
        ({"points": [[0, 0, 0], [0, 1e12, 0]], "cell": np.eye(3)}, "row 1 is so many cells"),
        ({"points": [[0, 0, 0], [0, 0, 1e90]], "cell": np.eye(3), "periodic": [1, 1, 0]}, "row 1"),
        ({"points": np.zeros((2, 9)), "cell": np.eye(9)}, "the limit is 8"),
        ({"cell": [1, 1, 1]}, "numpy.diag"),
        ({"cell": np.zeros((3, 3))}, "singular"),
        ({"cell": np.arange(1, 10).reshape(3, 3) / 10}, "singular"),
        ({"cell": np.eye(3) * np.nan}, "NaN"),
        ({"cell": np.eye(3) * 1e200}, "rescale"),
        ({"cell": [np.eye(3), np.ones((3, 3))], "groups": [0, 1]}, "group 1 is singular"),
        ({"cell": [np.eye(3)] * 2}, "2 cells, but no groups"),
        ({"cell": [np.eye(3)], "groups": [0, 1]}, "groups: row 1 is 1, but the number of cells"),
        ({"cell": [np.eye(3)] * 2, "periodic": np.ones((3, 3), bool), "groups": [0, 1]}, "3 rows"),
        ({"cell": np.eye(3), "periodic": [0, 1, 2]}, "true or false"),
        ({"cell": np.eye(3), "periodic": [True, False]}, "one flag"),
        ({"periodic": [True, False, False]}, "need a cell"),
        ({"groups": [0, -1]}, "groups: row 1 is -1"),
        ({"groups": [0]}, "one per point"),
        ({"groups": [0.0, 1.5]}, "integers"),
    ],
)
def test_bad_input_is_named(given, words):
    with pytest.raises(ValueError, match=words):
        nearz.neighbor_list(**{"points": np.zeros((2, 3)), "radius": 1, **given})


@pytest.mark.parametrize(
    ("count", "given"),
    [
        (100, {"radius": 1000, "cell": np.eye(3)}),
        (100, {"radius": np.inf, "cell": np.eye(3)}),
        (100, {"radius": 1e300, "cell": np.eye(3), "periodic": [1, 0, 0]}),
        (5000, {"k": 10**30, "cell": np.eye(3)}),
        (1_000_000, {"radius": 0.9}),
    ],
)
def test_a_result_that_cannot_fit_is_refused(count, given):
    with pytest.raises(MemoryError, match="smaller radius"):
        nearz.neighbor_list(np.random.default_rng(0).random((count, 3)), **given)


def test_progress_ends_at_the_total_and_can_cancel():
    points = scattered(3000, np.eye(3) * 30)
    reports = []
    nearz.neighbor_list(points, 3, cell=np.eye(3) * 30, progress=lambda *done: reports.append(done))
    assert (reports[0], reports[-1]) == ((0, 3000), (3000, 3000))
    with pytest.raises(ZeroDivisionError):
        nearz.neighbor_list(points, 3, progress=lambda done, total: 1 / 0)
