"""Class labels of any kind, and the numbers that the library votes with."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearz._inputs import EXACT_INTEGERS, INT64, exact_cells, may_be_rounded, refuse_any, unmasked


def as_labels(labels: ArrayLike) -> NDArray[Any]:
    """Return an array in which every label is unchanged, if need be as Python objects."""
    array = np.asarray(unmasked(labels, "labels"))
    if may_be_rounded(labels, array):
        cells = exact_cells(labels)
        return array if (cells == array.astype(object)).all() else cells
    if array.dtype.kind in "SU" and isinstance(labels, list | tuple):
        # Beside text, NumPy turns anything into text, even NaN.
        cells = exact_cells(labels)
        text = str if array.dtype.kind == "U" else bytes
        if not all(issubclass(kind, text) for kind in set(map(type, cells.flat))):
            return cells
    return array


def number_classes(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """Return the sorted classes, and each label's place among them."""
    kind = labels.dtype.kind
    if kind in "iu" and labels.size and labels.min() >= 0 and labels.max() < labels.size:
        # Counting is several times faster than sorting.
        values = labels.astype(np.intp, copy=False)
        present = np.bincount(values.ravel()) > 0
        places = np.cumsum(present, dtype=np.int32) - 1
        return np.flatnonzero(present).astype(labels.dtype), places.take(values)
    try:
        refuse_any(_missing(labels), "labels", "is missing; all must be present and of one kind")
        classes, numbers = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise ValueError(f"labels must be of one kind, with none missing: {error}") from None
    return classes, np.ascontiguousarray(numbers.reshape(labels.shape), np.int32)


def with_default(classes: NDArray[Any], default: object) -> NDArray[Any]:
    """Return the sorted `classes` and then `default`, in a type that changes none of them."""
    extra = np.array([default])
    kinds = {classes.dtype.kind, extra.dtype.kind}
    if len(kinds) == 1:
        return np.concatenate([classes, extra])
    if kinds <= set("biuf"):
        extremes = [*classes[:1].tolist(), *classes[-1:].tolist(), extra.item()]
        largest = max((abs(value) for value in extremes if isinstance(value, int)), default=0)
        dtype = np.result_type(classes, extra)
        if dtype.kind == "f" and "f" not in kinds:  # NumPy's type for uint64 with a signed integer
            dtype = np.dtype(np.uint64) if min(extremes) >= 0 else INT64
            exact = largest <= np.iinfo(dtype).max
        else:
            exact = dtype.kind != "f" or largest <= EXACT_INTEGERS
        if exact:
            return np.concatenate([classes, extra], dtype=dtype, casting="unsafe")
    # As Python objects, NumPy's dates in nanoseconds would become integers.
    labels = list(classes) if classes.dtype.kind in "mM" else classes.tolist()
    return np.fromiter([*labels, default], object)


def _missing(labels: NDArray[Any]) -> NDArray[np.bool_]:
    """Find NaN, NaT and None."""
    if labels.dtype.kind not in "OT":
        return np.asarray(labels != labels)
    cells = labels.astype(object, copy=False)
    return np.asarray((cells != cells) | np.equal(cells, np.array(None)))
