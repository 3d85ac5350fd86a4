"""Z-values against Python's integers."""

import numpy as np
import pytest
from nearz import morton

INTEGERS = ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8"]
FLOATS = ["f2", "f4", "f8"]


def make_rows(kind, dims, bits, rng):
    """More than one batch, with both ends of the range and with rows that tie on most axes."""
    dtype = np.dtype(kind)
    if dtype.kind == "f":
        rows = np.frombuffer(rng.bytes(140 * dims * dtype.itemsize), dtype).copy()
        rows[np.isnan(rows)] = 0
        ends = [-np.inf, np.inf, -0.0, 0, np.finfo(dtype).smallest_subnormal]
    else:
        low = -(1 << bits - 1) if dtype.kind == "i" else 0
        ends = [low, low + (1 << bits) - 1]
        rows = rng.integers(*ends, 140 * dims, dtype, endpoint=True)
    rows = rows.reshape(140, dims)
    rows[::3] = rng.choice(np.array(ends, dtype), rows[::3].shape)
    rows[100:, 1:] = rows[1, 1:]
    return rows


def ordinals(rows, bits):
    width = 8 * rows.itemsize
    if rows.dtype.kind != "f":
        return rows.astype(object) + (1 << bits - 1 if rows.dtype.kind == "i" else 0)
    magnitudes = abs(rows).view(f"u{rows.itemsize}").astype(object)
    return (
        np.where(np.signbit(rows), -1 - magnitudes, magnitudes) + (1 << width - 1)
    ) >> width - bits


def interleave(row, bits):
    digits = [format(value, f"0{bits}b") for value in row]
    return int("".join(map("".join, zip(*digits, strict=True))), 2)


def as_integers(keys):
    return [int.from_bytes(key.astype(">u8").tobytes()) for key in keys]


def test_a_known_key():
    assert morton.encode([[23245, 35159]], 16).tolist() == [[1657385399]]
    assert morton.encode(np.uint16([[23245, 35159]])).tolist() == [[1657385399]]
    assert morton.decode([[1657385399]], 2, bits=16).tolist() == [[23245, 35159]]


@pytest.mark.parametrize("kind", INTEGERS + FLOATS)
@pytest.mark.parametrize("dims", [1, 2, 3, 4, 5, 6, 7, 8, 9, 17, 65])
def test_keys_their_order_and_the_way_back(kind, dims, rng):
    width = 8 * np.dtype(kind).itemsize
    for given in (None, 1, width - 3, *([] if kind in FLOATS else [64])):
        bits = given or width
        rows = make_rows(kind, dims, min(bits, width), rng)
        expected = [interleave(row, bits) for row in ordinals(rows, bits)]
        keys = morton.encode(rows, given)
        assert (keys.dtype, keys.shape) == (np.uint64, (140, -(-dims * bits // 64)))
        assert as_integers(keys) == expected
        assert morton.argsort(rows, given).tolist() == sorted(range(140), key=expected.__getitem__)
        if kind in FLOATS:
            rows = (rows.view(f"u{rows.itemsize}") >> width - bits << width - bits).view(kind)
        assert morton.decode(keys, dims, kind, given).tobytes() == rows.tobytes()


@pytest.mark.parametrize("kind", INTEGERS + FLOATS)
def test_one_axis_sorts_as_its_numbers_do(kind, rng):
    rows = make_rows(kind, 1, 8 * np.dtype(kind).itemsize, rng)
    assert (rows[morton.argsort(rows)] == np.sort(rows, axis=0)).all()


def test_a_large_sort_is_stable(rng):
    rows = rng.integers(0, 4, (200_000, 3)) << rng.choice([0, 20, 60], (200_000, 1))
    assert (morton.argsort(rows) == np.lexsort(morton.encode(rows).T[::-1])).all()


def test_layouts_and_lists(rng):
    rows = rng.integers(0, 200, (9, 6), np.uint16)[::-1, ::2]
    expected = morton.encode(rows.copy()).tolist()
    for same in (rows, rows.astype(">u2"), np.asfortranarray(rows), list(rows)):
        assert morton.encode(same).tolist() == expected
    assert morton.encode([[2**64 - 1], [1]]).tolist() == [[2**64 - 1], [1]]
    assert morton.argsort([[1], [-1]]).tolist() == [1, 0]
    assert morton.encode(np.empty((0, 3))).shape == (0, 3)
    assert morton.argsort(np.empty((0, 3))).shape == (0,)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: morton.encode([[0, 0]] * 200 + [[0, 8], [8, 0]], 3), "row 200 does not fit in 3"),
        (lambda: morton.encode(np.int8([[-4], [3], [4]]), 3), "row 2 does not fit in 3 signed"),
        (lambda: morton.argsort(np.int64([[0], [-5]]), 3), "row 1 does not fit"),
        (lambda: morton.encode([[1.0], [np.nan]]), "row 1 has NaN"),
        (lambda: morton.encode([[-1]], 8), "pass signed ones as a NumPy array"),
        (lambda: morton.encode([[2**64]]), "from 0 to 2"),
        (lambda: morton.encode([1, 2]), "shape"),
        (lambda: morton.encode(np.empty((3, 0))), "dimensions"),
        (lambda: morton.encode([[1j]]), "integers or floats"),
        (lambda: morton.encode([[1]], 0), "bits"),
        (lambda: morton.encode([[1]], 65), "bits"),
        (lambda: morton.encode(np.float32([[1]]), 33), "bits"),
        (lambda: morton.decode([[0], [64]], 2, bits=3), "row 1 does not fit"),
        (lambda: morton.decode([[256]], 1, np.uint8, 9), "row 0 does not fit"),
        (lambda: morton.decode([[0]], 1, np.int8, 9), "row 0 does not fit"),
        (lambda: morton.decode([[0]], 2), r"shape \(n, 2\)"),
        (lambda: morton.decode([[0.5]], 1), "keys must be integers"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(ValueError, match=words):
        call()
