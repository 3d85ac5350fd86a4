"""Saving, loading, mapping and pickling. The C tests try many more damaged files."""

import copy
import errno
import json
import os
import pickle
import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import nearz
import numpy as np
import pytest
import saved_files
from oracle import assert_same

SPACES = [
    {},
    {"metric": "manhattan", "box": [0.7, 0]},
    {"metric": "chebyshev"},
    {"metric": "minkowski", "p": 2.5},
    {"metric": "cosine"},
    {"metric": "haversine"},
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "index.nearz"


def description(index):
    box = None if index.box is None else index.box.tolist()
    return repr(index), index.storage_dtype, index.p, box, index.id_count, index.ids().tolist()


@pytest.mark.parametrize("state", ["fresh", "empty", "changed", "emptied"])
@pytest.mark.parametrize("space", SPACES, ids=str)
def test_round_trips(engine, dtype, space, state, path, rng):
    points = rng.normal(size=(0 if state == "empty" else 200, 2)).astype(dtype)
    queries = rng.normal(size=(9, 2))
    index = nearz.Index(points, engine=engine, **space)
    if state in ("changed", "emptied"):
        index.add(points[:7])
        index.remove(index.ids()[:: 9 if state == "changed" else 1])
    index.save(path)
    pickled = pickle.loads(pickle.dumps(index))
    for other in nearz.load(path), nearz.load(path, mmap=True), pickled, copy.deepcopy(index):
        assert description(other) == description(index)
        assert_same(other.query(queries, 5), index.query(queries, 5))
        assert_same(other.graph(2), index.graph(2))
        assert other.add(np.ones(2, dtype)) == [index.id_count]


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("name", saved_files.CASES)
def test_files_of_every_version_open(name, mmap):
    file = saved_files.path_of(name)
    assert file.read_bytes()[8] == saved_files.VERSIONS[name]
    index = nearz.load(file, mmap)
    expected = json.loads(file.with_suffix(".json").read_text())
    found = saved_files.answers(index)
    assert found["ids"] == expected["ids"]
    slack = 1e-12 if index.metric == "haversine" else 0  # It rests on the platform's sines.
    np.testing.assert_allclose(found["distances"], expected["distances"], rtol=slack)
    assert index.metadata == name.encode()
    assert description(index) == description(saved_files.build(name))
    assert np.array_equal(index.graph(3).ids, saved_files.build(name).graph(3).ids)


@pytest.mark.posix
def test_a_new_process_and_its_forked_child_load_a_wide_scan(path, run_python, rng):
    points = rng.random((2000, 500), np.float32)
    index = nearz.Index(points, engine="scan")
    index.save(path)
    code = f"""
import os, signal, nearz
def search(mmap):
    return nearz.load({str(path)!r}, mmap, threads=3).graph(2, rows=range(90)).ids.tolist()
expected = search(False)
if os.fork() == 0:
    signal.alarm(60)
    os._exit(search(True) != expected)
print(os.wait()[1], expected)
"""
    assert run_python(code, NEARZ_ISA="") == f"0 {index.graph(2, rows=range(90)).ids.tolist()}"


def test_metadata_lasts_through_changes_and_copies(path):
    nearz.Index([[0.0]]).save(path, metadata=b"\0x,y")
    index = nearz.load(path)
    index.add([1.0])
    pickle.loads(pickle.dumps(index)).save(path)
    assert nearz.load(path).metadata == b"\0x,y"


@pytest.mark.posix
def test_a_mapped_file_may_be_saved_over_or_deleted(engine, path, rng):
    index = nearz.Index(rng.random((3000, 2)), engine=engine)
    index.save(path)
    mapped = nearz.load(path, mmap=True)
    mapped.save(path)
    nearz.Index([[1.0]]).save(path)
    path.unlink()
    assert_same(mapped.graph(2), index.graph(2))


@pytest.mark.posix
def test_saving_follows_links_and_keeps_permissions(path):
    path.write_text("old")
    path.chmod(0o640)
    link = path.with_name("link")
    link.symlink_to(path)
    nearz.Index([[1.0]]).save(os.fsencode(link))
    assert link.is_symlink()
    assert (len(nearz.load(path)), stat.S_IMODE(path.stat().st_mode)) == (1, 0o640)


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: b"", "is truncated"),
        (lambda data: data[:-1], "is truncated"),
        (lambda data: data + b"\0", "structure is invalid"),
        (lambda data: data[:700] + b"?" + data[701:], "checksum does not match"),
        (lambda data: data[:8] + b"\3" + data[9:], "format version 3.*upgrade"),
        (lambda data: b"\x93NUMPY" + data, "is not a nearz index"),
    ],
)
def test_a_spoilt_file_is_named_with_its_fault(spoil, words, mmap, path):
    path.write_bytes(spoil((saved_files.FOLDER / "v1-zcurve.nearz").read_bytes()))
    with pytest.raises(ValueError, match=f"index.nearz .*{words}"):
        nearz.load(path, mmap)


def test_the_systems_refusals_are_os_errors(path):
    index = nearz.Index([[1.0]])
    with pytest.raises(FileNotFoundError, match=r"index\.nearz"):
        nearz.load(path)
    with pytest.raises(FileNotFoundError, match="below"):
        index.save(path / "below")
    for call in nearz.load, index.save:
        with pytest.raises(IsADirectoryError):
            call(path.parent)
        with pytest.raises(ValueError, match="zero byte"):
            call("a\0b")


def test_a_path_may_be_in_any_script(tmp_path):
    path = tmp_path / "\u00e9\u70b9\U0001f30d.nearz"
    nearz.Index([[1.0]]).save(path)
    assert (list(tmp_path.iterdir()), len(nearz.load(path))) == ([path], 1)


@pytest.mark.posix
def test_a_named_pipe_is_refused(path):
    os.mkfifo(path)
    for call in nearz.load, nearz.Index([[1.0]]).save:
        with pytest.raises(OSError, match=r"index\.nearz"):
            call(path)
    assert path.is_fifo()


@pytest.mark.posix
def test_a_full_disk_leaves_the_old_file(path, run_python):
    nearz.Index([[1.0]]).save(path)
    old = path.read_bytes()
    code = f"""
import resource, nearz, numpy
resource.setrlimit(resource.RLIMIT_FSIZE, (300_000,) * 2)
try:
    nearz.Index(numpy.random.default_rng(0).random((100_000, 3))).save({str(path)!r})
except OSError as error:
    print(error.errno, error.filename)
"""
    assert run_python(code) == f"{errno.EFBIG} {path}"
    assert (path.read_bytes(), list(path.parent.iterdir())) == (old, [path])


@pytest.mark.posix
def test_a_reader_sees_the_old_file_or_the_new(path, rng):
    indexes = [nearz.Index(rng.random((count, 3))) for count in (20_000, 30_000)]
    indexes[0].save(path)
    done = threading.Event()

    def read():
        sizes = set()
        while not (sizes and done.is_set()):
            sizes |= {len(nearz.load(path, mmap)) for mmap in (False, True)}
        return sizes

    with ThreadPoolExecutor(3) as threads:
        sizes = threads.submit(read)
        try:
            list(threads.map(lambda index: index.save(path), indexes * 10))
        finally:
            done.set()
        assert sizes.result() <= {20_000, 30_000}
    assert list(path.parent.iterdir()) == [path]
