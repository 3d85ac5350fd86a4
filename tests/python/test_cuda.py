"""device="cuda". These skip without a GPU, and `make test-cuda` runs them on an emulated one."""

import contextlib
import ctypes
import os
import pickle
import sys
from types import SimpleNamespace

import nearz
import numpy as np
import pytest
from nearz import Index, _core
from oracle import ranking


def why_not():
    try:
        Index([[0]], device="cuda")
    except nearz.DeviceError as error:
        if os.environ.get("NEARZ_TEST_NEEDS_CUDA"):
            raise
        return str(error)
    return ""


ABSENCE = why_not()
needs_device = pytest.mark.skipif(bool(ABSENCE), reason=ABSENCE)

_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Place(ctypes.Structure):
    """The start of a DLTensor."""

    _fields_ = (("data", ctypes.c_size_t), ("kind", ctypes.c_int32), ("number", ctypes.c_int32))


def place_in(capsule):
    name = _name_of(capsule)
    return Place.from_address(_pointer_in(capsule, name) + 32 * name.endswith(b"versioned"))


def address_of(array):
    return array.__cuda_array_interface__["data"][0]


class Foreign:
    """A producer that is not nearz: NumPy's capsules, pointed at a copy on the device."""

    def __init__(self, array, view=lambda array: array, device=0):
        self.base = np.ascontiguousarray(array)
        self.array = view(self.base)
        self.memory = nearz.DeviceArray(device, (self.base.nbytes,), np.dtype(np.uint8))
        _core.span_copy(self.memory._span, self.base, self.base.nbytes)
        self.streams = []

    def __dlpack_device__(self):
        return self.memory.__dlpack_device__()

    def __dlpack__(self, *, stream=None, **version):
        self.streams.append(stream)
        capsule = self.array.__dlpack__(**version)
        place = place_in(capsule)
        place.data += address_of(self.memory) - self.base.ctypes.data
        place.kind, place.number = self.__dlpack_device__()
        return capsule


class Unversioned(Foreign):
    def __dlpack__(self, *, stream=None):
        return super().__dlpack__(stream=stream)


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(np.asarray(ours), theirs, strict=True)


@pytest.mark.skipif(not ABSENCE, reason="there is a CUDA device")
def test_its_absence_is_explained(nearz):
    assert "NEARZ_CUDA=ON" in ABSENCE or "there is no" in ABSENCE
    assert nearz("graph a.npy -q --device cuda", a=np.eye(2)) == (
        3,
        "",
        f"nearz: error: {ABSENCE}\n",
    )


@pytest.mark.parametrize("device", ["gpu", "cuda:", "cuda:-1", "cpu:0", None, 0])
def test_unknown_devices(device):
    with pytest.raises(ValueError, match="device must be"):
        Index([[0]], device=device)


def test_options_that_do_not_go_with_it(nearz):
    assert Index([[0]]).device == "cpu"
    for command in ("query a.npy a.npy --radius 1", "graph a.npy --scheduler local -o b"):
        outcome = nearz(f"{command} --device cuda", a=np.eye(2))
        assert outcome.status == 2
        assert "--device" in outcome.err


@needs_device
@pytest.mark.parametrize("dims", [3, 12])
def test_host_arrays(rng, dtype, dims):
    points, queries = rng.integers(0, 4, (2, 300, dims)).astype(dtype)
    index, on_cpu = Index(points, device="cuda"), Index(points)
    assert (index.device, index.engine) == ("cuda:0", "zcurve" if dims == 3 else "scan")
    assert "cuda:0" in repr(index)
    found = index.query(queries, 40)
    assert type(found.ids) is type(index.graph(1).ids) is np.ndarray
    assert_same(found, (table[:, :40] for table in ranking(points, queries)))
    assert_same(index.query(queries[0].tolist(), 3), on_cpu.query(queries[0].tolist(), 3))
    some = {"rows": range(7, 99), "mask": rng.random(300) < 0.5, "max_distance": 2}
    assert_same(
        index.graph(5, include_self=True, **some), on_cpu.graph(5, include_self=True, **some)
    )
    assert_same([index.points(), index.ids()], [points, np.arange(300)])


@needs_device
@pytest.mark.parametrize("producer", [Foreign, Unversioned])
@pytest.mark.parametrize("query_type", [np.float32, np.float64])
def test_device_arrays(rng, dtype, query_type, producer):
    points, queries = rng.random((200, 3)).astype(dtype), rng.random((50, 3)).astype(query_type)
    mask = rng.random(200) < 0.5
    given = producer(points)
    references = sys.getrefcount(given.array)
    index, on_cpu = Index(given, device="cuda"), Index(points)
    assert given.streams == [1]
    references -= sys.getrefcount(given.array)
    assert references == 0  # The capsule has been freed.
    del given
    graph = index.graph(4, mask=producer(mask))
    assert type(graph.distances) is type(graph.ids) is nearz.DeviceArray
    assert (len(graph.ids), graph.ids.shape, graph.distances.dtype) == (200, (200, 4), dtype)
    assert_same(graph, on_cpu.graph(4, mask=mask))
    assert (index.sparse_graph(2) != on_cpu.sparse_graph(2)).nnz == 0
    for part in (slice(None), slice(5, 9), slice(0), 3, slice(7, 8, 5)):
        found = index.query(producer(queries, lambda rows, part=part: rows[part]), 2, mask=mask)
        assert type(found.ids) is nearz.DeviceArray
        assert_same(found, on_cpu.query(queries[part], 2, mask=mask))
    assert type(index.query(queries).ids) is np.ndarray


@needs_device
def test_bad_device_arrays():
    rows = np.arange(12.0).reshape(4, 3)
    index = Index(rows, device="cuda")
    for given, words in [
        (Foreign(rows.astype(np.int32)), "float32 or float64"),
        (Foreign(rows.astype(np.float16)), "float32 or float64"),
        (Foreign(rows, lambda rows: rows[::2]), "C-contiguous"),
        (Foreign(rows.T, np.transpose), "C-contiguous"),
        (Foreign(rows.reshape(2, 2, 3)), "must have shape"),
        (Foreign(np.where(rows == 7, np.nan, rows)), "row 2 has NaN in column 1"),
    ]:
        with pytest.raises(ValueError, match=f"points.*{words}"):
            Index(given, device="cuda")
        with pytest.raises(ValueError, match=f"queries.*{words}"):
            index.query(given)
    with pytest.raises(ValueError, match="have 2 dimensions"):
        index.query(Foreign(np.eye(2)))
    for mask in (np.ones(4, np.uint8), np.ones((1, 4), bool), np.ones(3, bool)):
        with pytest.raises(ValueError, match="mask"):
            index.graph(1, mask=Foreign(mask))
    with pytest.raises(nearz.DeviceMemoryError, match="CUDA device is out of memory"):
        index.query(Foreign(rows), 2**62)


class AsIfOnHost:
    """Lets NumPy read a capsule's layout and call its deleter. Its values are not to be touched."""

    def __init__(self, capsule):
        self.capsule = capsule
        assert place_in(capsule).kind == 2
        place_in(capsule).kind = 1

    def __dlpack__(self, **_):
        return self.capsule


@needs_device
@pytest.mark.parametrize("version", [None, (1, 0)])
def test_results_leave_through_dlpack(version):
    if version and np.lib.NumpyVersion(np.__version__) < "2.1.0":
        pytest.skip("this NumPy is from before DLPack had versions")
    graph = Index(Foreign(np.float32([[0], [1], [3]])), device="cuda").graph(2)
    for array in graph:
        assert array.__dlpack_device__() == (2, 0)
        seen = np.from_dlpack(AsIfOnHost(array.__dlpack__(stream=1, max_version=version)))
        layout = (seen.ctypes.data, seen.shape, seen.dtype, seen.flags.c_contiguous)
        assert layout == (address_of(array), (3, 2), array.dtype, True)
        with pytest.raises(BufferError):
            array.__dlpack__(dl_device=(1, 0), copy=False)
    assert _name_of(graph.ids.__dlpack__(dl_device=(1, 0))) == b"dltensor"
    capsules = [graph.ids.__dlpack__(max_version=version, copy=copy) for copy in (None, True)]
    assert place_in(capsules[0]).data == address_of(graph.ids) != place_in(capsules[1]).data
    del graph, array, seen
    for capsule in capsules:  # They alone keep their memory.
        ids = np.empty((3, 2), np.int64)
        _core.span_copy(ids, _core.span_borrow(capsule), ids.nbytes)
        assert ids.tolist() == [[1, 2], [0, 2], [1, 0]]


@needs_device
@pytest.mark.parametrize(
    ("options", "copied"), [({}, False), ({"copy": True}, True), ({"dl_device": (1, 0)}, True)]
)
def test_a_copy_is_flagged_as_one(options, copied):
    if "dl_device" in options and np.lib.NumpyVersion(np.__version__) < "2.1.0":
        pytest.skip("this NumPy is from before DLPack had versions")
    ids = Index(Foreign(np.eye(2)), device="cuda").graph(1).ids
    capsule = ids.__dlpack__(max_version=(1, 0), **options)
    flags = ctypes.c_uint64.from_address(_pointer_in(capsule, b"dltensor_versioned") + 24)
    assert flags.value == 2 * copied


@pytest.fixture
def counters():
    """The first four fields of the emulator's controls."""
    try:
        return (ctypes.c_size_t * 4).in_dll(ctypes.CDLL(_core.__file__), "emulator")
    except ValueError:
        pytest.skip("only an emulated device shows this")


@needs_device
@pytest.mark.usefixtures("counters")
@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_an_array_is_exported_with_its_device_current(name, monkeypatch):
    current = [0]

    @contextlib.contextmanager
    def on_device(number):
        current.append(number)
        yield
        current.pop()

    class Tensor(Foreign):
        device = 1 if name == "torch" else on_device(1)

        def __dlpack__(self, **options):
            if current[-1] != 1:
                raise BufferError("the array's device is not current")
            return super().__dlpack__(**options)

    library = SimpleNamespace(Tensor=Tensor, ndarray=Tensor, cuda=SimpleNamespace(device=on_device))
    monkeypatch.setitem(sys.modules, name, library)
    assert Index(Tensor(np.eye(2), device=1), device="cuda").device == "cuda:1"
    assert current == [0]


@needs_device
def test_freeing_releases_the_gil(counters):
    """The emulator calls PyGILState_Check where a GPU would block, and adds up the results."""
    holders = [Index(Foreign(np.eye(2)), device="cuda").graph(1).ids for _ in range(3)]
    holders[1] = holders[1].__dlpack__()
    holders[2] = np.from_dlpack(AsIfOnHost(holders[2].__dlpack__()))
    counters[2] = ctypes.cast(ctypes.pythonapi.PyGILState_Check, ctypes.c_void_p).value
    counters[3] = 0
    in_use = counters[0]
    holders.clear()
    counters[2] = 0
    assert (counters[0], counters[3]) == (in_use - 3 * 16, 0)


@needs_device
@pytest.mark.parametrize("narrow", [np.int8, np.uint8, np.float16])
def test_narrow_types_on_the_host(rng, narrow):
    points, queries = rng.integers(0, 100, (2, 50, 3)).astype(narrow)
    index, on_cpu = Index(points, device="cuda"), Index(points)
    assert_same(index.query(queries, 3), on_cpu.query(queries, 3))
    assert_same(index.graph(3), on_cpu.graph(3))


@needs_device
def test_tiny_distances_keep_their_order():
    index = Index(np.float32([[1e-23], [0], [1]]), device="cuda")
    assert_same(index.query(np.float32([0]), 2), [np.float32([0, 1e-23]), np.array([1, 0])])


@needs_device
def test_nothing_leaks_or_visits_the_host(rng, counters):
    in_use, to_host = counters[:2]
    points = Foreign(rng.random((500, 3)), device=1)
    index = Index(points, device="cuda")
    distances, ids = index.query(points, 3)
    assert (index.device, ids.__dlpack_device__()) == ("cuda:1", (2, 1))
    assert Index(distances, device="cuda:1").graph(1).ids.shape == (500, 1)
    assert counters[1] - to_host < 500
    with pytest.raises(ValueError, match="is on CUDA device 1, but the index is on 0"):
        Index(points, device="cuda:0")
    kept = [np.from_dlpack(AsIfOnHost(ids.__dlpack__())), distances.__dlpack__(max_version=(1, 0))]
    del points, index, distances, ids
    assert counters[0] == in_use + 2 * 500 * 3 * 8
    kept.clear()
    assert counters[0] == in_use


@needs_device
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["cupy", "torch", "jax.numpy"])
def test_other_libraries(rng, name):
    if hasattr(ctypes.CDLL(_core.__file__), "emulator"):
        pytest.skip("they cannot use an emulated device")
    library = pytest.importorskip(name)
    points = rng.random((5000, 3), np.float32)
    given = library.asarray(points, **({"device": "cuda"} if name == "torch" else {})) * 2
    found = [library.from_dlpack(array) for array in Index(given, device="cuda").query(given, 4)]
    expected = Index(points * 2).query(points * 2, 4)
    assert [array.tolist() for array in found] == [array.tolist() for array in expected]


@needs_device
def test_what_it_does_not_cover(tmp_path):
    index = Index(np.eye(3), device="cuda")
    for call in (
        lambda: Index(np.eye(3), metric="cosine", device="cuda"),
        lambda: Index(np.eye(3), box=2, device="cuda"),
        lambda: index.within(None, 1),
        lambda: index.add([0, 0, 0]),
        lambda: index.save(tmp_path / "a.nearz"),
        lambda: pickle.dumps(index),
        index.tree,
    ):
        with pytest.raises(ValueError, match="build one on the CPU"):
            call()
    with pytest.raises(ValueError, match="limit on CUDA is 1024"):
        index.graph(1025)
    with pytest.raises(nearz.DeviceError, match="no CUDA device 999"):
        Index(np.eye(3), device="cuda:999")


@needs_device
def test_command_line(nearz, rng):
    assert nearz("build a.npy -o a.nearz", a=rng.random((99, 3)), b=rng.random((9, 3))).status == 0
    for command in ("graph a.npy --include-self", "query a.nearz b.npy -k 3 --radius 0.2"):
        outcome = nearz(f"{command} --device cuda")
        assert outcome.rows == nearz(command).rows
        assert "on cuda:0" in outcome.err
    changed = Index(np.eye(3))
    changed.remove(0)
    changed.save("changed.nearz")
    assert nearz("graph changed.nearz --device cuda").status == 2
