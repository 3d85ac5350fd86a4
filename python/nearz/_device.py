"""Arrays on a GPU, which come and go through DLPack."""

import re
import sys
from contextlib import nullcontext
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from nearz import _core
from nearz._inputs import FLOAT32, FLOAT64

# DLPack's numbers.
_CPU, _CUDA, _CUDA_MANAGED = 1, 2, 13
_LEGACY_STREAM = 1  # the one that the library works on
_CODES = {"i": 0, "u": 1, "f": 2, "b": 6}

_BOOL = np.dtype(np.bool_)


def parse_device(device: object) -> tuple[int, ...]:
    """Return a build's last arguments: none for "cpu", (1,) for "cuda", (1, n) for "cuda:n"."""
    if str(device) == "cpu":
        return ()
    named = re.fullmatch(r"cuda(?::([0-9]{1,4}))?", str(device))
    if not named:
        raise ValueError(f'device must be "cpu", "cuda" or the like of "cuda:1", not {device!r}')
    return (1,) if named[1] is None else (1, int(named[1]))


class Borrowed(NamedTuple):
    """Another library's array on a GPU, for the length of one call."""

    span: "_core._Span"
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Gpu(NamedTuple):
    """An index's GPU. `resident` says that its points came from there, so its graph stays there."""

    number: int
    resident: bool


def is_on_gpu(values: Any) -> bool:
    where = getattr(values, "__dlpack_device__", None)
    try:
        return where is not None and where()[0] in (_CUDA, _CUDA_MANAGED)
    except (TypeError, BufferError):  # Arrow's answer for a type that DLPack lacks.
        return False


def _on_own_device(values: Any) -> Any:
    """Return a context in which the array's device is the current one of its library.

    PyTorch refuses to export from any other device, and CuPy would wait for the wrong stream.
    """
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and isinstance(values, torch.Tensor):
        return torch.cuda.device(values.device)
    return values.device if cupy and isinstance(values, cupy.ndarray) else nullcontext()


def _borrow(values: Any, what: str, *dtypes: np.dtype[Any]) -> Borrowed:
    """Given our stream, the array's library makes it wait for any work that writes the array."""
    with _on_own_device(values):
        try:
            capsule = values.__dlpack__(stream=_LEGACY_STREAM, max_version=(1, 0))
        except TypeError:  # from before DLPack had versions
            capsule = values.__dlpack__(stream=_LEGACY_STREAM)
    span = _core.span_borrow(capsule)
    address, kind, shape, strides = _core.span_layout(span)
    dtype = {(_CODES[each.kind], 8 * each.itemsize, 1): each for each in dtypes}.get(kind)
    if dtype is None:
        raise ValueError(f"{what} on a GPU must be {' or '.join(map(str, dtypes))}")
    gaps = any(
        shape[axis] > 1 and stride != prod(shape[axis + 1 :]) for axis, stride in enumerate(strides)
    )
    if prod(shape) and (gaps or address % dtype.itemsize):
        raise ValueError(f"{what} on a GPU must be C-contiguous and aligned: pass a copy that is")
    return Borrowed(span, shape, dtype)


def borrow_rows(values: object, what: str) -> Borrowed:
    return _borrow(values, what, FLOAT32, FLOAT64)


def borrow_mask(mask: object) -> "_core._Span":
    span, shape, _ = _borrow(mask, "a mask", _BOOL)
    if len(shape) != 1:
        raise ValueError(f"mask must be a flat array, not of shape {shape}")
    return span


class DeviceArray:
    """A result on a GPU.

    `cupy.from_dlpack`, `torch.from_dlpack` and the like take it without a copy, and keep its memory
    alive. `numpy.asarray` copies it to the host.
    """

    __slots__ = ("_device", "_dtype", "_span")

    def __init__(self, device: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._device = device
        self._dtype = dtype
        self._span = _core.span_new(device, _CODES[dtype.kind], dtype.itemsize, *shape)

    @property
    def shape(self) -> tuple[int, ...]:
        return _core.span_layout(self._span)[2]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self._dtype.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<nearz.DeviceArray of {self.shape} {self._dtype} on cuda:{self._device}>"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an array on a GPU reaches the host only by a copy")
        array = np.empty(self.shape, self._dtype)
        _core.span_copy(array, self._span, self.nbytes)
        return array if dtype is None else array.astype(dtype, copy=False)

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        data = (_core.span_layout(self._span)[0], False)
        return {"version": 3, "shape": self.shape, "typestr": self._dtype.str, "data": data}

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CUDA, self._device

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """`stream` is ignored: a search is complete when it returns, so nothing has to wait."""
        if dl_device == (_CPU, 0) and copy is not False:
            on_host: Any = self.__array__()
            if np.lib.NumpyVersion(np.__version__) < "2.1.0":  # It has no versions or flags.
                return on_host.__dlpack__()
            # NumPy marks a capsule as a copy only if it has made the copy itself.
            return on_host.__dlpack__(max_version=max_version, copy=True)
        if dl_device not in (None, self.__dlpack_device__()):
            raise BufferError(
                f"the array is on cuda:{self._device}, and cannot be shared elsewhere"
            )
        span = self._span
        if copy:
            span = DeviceArray(self._device, self.shape, self._dtype)._span
            _core.span_copy(span, self._span, self.nbytes)
        return _core.span_export(span, max_version is not None and max_version[0] >= 1, bool(copy))
