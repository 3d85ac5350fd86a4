"""Reading .npy files."""

import gzip

import numpy as np
import pytest
from nearz import read_points


@pytest.fixture
def saved(tmp_path):
    def save(array):
        np.save(tmp_path / "a.npy", array)
        return tmp_path / "a.npy"

    return save


@pytest.mark.parametrize("dtype", ["f4", "f8", ">f8", "u1", "i8"])
@pytest.mark.parametrize("order", "CF")
def test_values_and_type_are_kept(saved, dtype, order):
    array = (np.random.default_rng(0).random((6, 3)) * 100).astype(dtype, order=order)
    np.testing.assert_array_equal(read_points(saved(array)), array, strict=True)


def test_a_flat_array_is_one_column(saved):
    assert read_points(saved([1.0, 2.0])).tolist() == [[1], [2]]


def test_columns_are_chosen_before_values_are_checked(saved):
    assert read_points(saved([[1, np.nan, 3]]), columns=[3, 1]).tolist() == [[3, 1]]


def test_gzip(saved, tmp_path):
    packed = tmp_path / "a.npy.gz"
    packed.write_bytes(gzip.compress(saved([[1.0, 2.0]]).read_bytes()))
    assert read_points(packed).tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([[0, 1], [2, np.inf]]), r"a\.npy, row 1, column 2: 'inf'"),
        (np.zeros((2, 2, 2)), r"shape \(2, 2, 2\)"),
        (np.zeros((2, 0)), r"shape \(2, 0\)"),
        (np.zeros((2, 2), complex), "complex128"),
        (np.array([{}]), "not a readable"),
    ],
)
def test_unusable_arrays(saved, array, message):
    with pytest.raises(ValueError, match=message):
        read_points(saved(array))


@pytest.mark.parametrize("length", [0, 4, 40, 200])
def test_a_file_that_was_cut_short(saved, length):
    path = saved(np.zeros((50, 2)))
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(ValueError, match="not a readable"):
        read_points(path)


def test_a_structured_array_has_named_columns(saved):
    fields = [("name", "U3"), ("y", ">f4"), ("x", "f4"), ("rgb", "u1", 3), ("seen", "?")]
    path = saved(np.array([("oak", 2, 1, (7, 8, 9), True)], fields))
    np.testing.assert_array_equal(read_points(path), np.float32([[1, 2]]), strict=True)
    assert read_points(path, columns=["rgb", "seen"]).tolist() == [[7, 8, 9, 1]]
