"""Past a limit or the memory at hand, a call is refused and the index stays of use."""

import sys

import nearz
import numpy as np
import pytest


def test_too_many_dimensions():
    with pytest.raises(ValueError, match="the limit is 16777216"):
        nearz.Index(np.empty((0, 2**24 + 1), np.float32))


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /proc")
def test_refusals_under_an_address_space_limit(run_python, tmp_path):
    """The zeros are never touched, so they take address space but no memory."""
    code = f"""
import pickle, resource, nearz, numpy as np
path = {str(tmp_path / "index.nearz")!r}
vast = np.zeros((2**31, 1), np.float32)
index = nearz.Index(np.arange(4e6).reshape(-1, 1), threads=1)
index.save(path)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (8 << 20),) * 2)
calls = [
    (lambda: nearz.Index(vast), ValueError, "the limit is 2147483647"),
    (lambda: index.add(vast[1:]), ValueError, "at most 2147483647 ids"),
    (lambda: nearz.Index(vast[: 2**24], threads=1), MemoryError, "memory"),
    (lambda: index.add(vast[: 2**24]), MemoryError, "memory"),
    (lambda: index.remove(7), MemoryError, "memory"),
    (lambda: index.query([0], 2**31), MemoryError, "allocate"),
    (lambda: pickle.dumps(index), MemoryError, "memory"),
    (lambda: nearz.load(path), MemoryError, "memory"),
    (lambda: nearz.load(path, mmap=True), MemoryError, "memory"),
]
for number, (call, kind, words) in enumerate(calls):
    try:
        call()
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(number)
print(len(index), index.query([7.2]).ids)
"""
    assert run_python(code) == "4000000 [7]"
