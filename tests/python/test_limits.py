"""Past a limit or the memory at hand, a call is refused and the index stays of use."""

import subprocess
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


@pytest.mark.skipif(sys.platform != "linux", reason="control groups are Linux's")
@pytest.mark.parametrize("version", [1, 2])
def test_refusals_in_a_nearly_full_container(run_python, version):
    """The child has a mount namespace of its own, in which plain files stand in for the groups'."""
    private = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot make a mount namespace")
    names = {
        1: ["memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes"],
        2: ["memory.max", "memory.current"],
    }
    code = f"""
import os, pathlib, pickle, subprocess, time, nearz, nearz.scipy, numpy as np
line = np.arange(8e6).reshape(-1, 1)
index, small = nearz.Index(line), nearz.scipy.KDTree(line[:1300])
groups = pathlib.Path("/sys/fs/cgroup")
subprocess.run(["mount", "-t", "tmpfs", "none", groups], check=True)
(groups / "memory").mkdir()
for name, text in [("cgroup", "{"4:memory:/" if version == 1 else "0::/"}"), ("meminfo", "")]:
    (groups / name).write_text(text)
    real = f"/proc/{{os.getpid()}}/cgroup" if text else "/proc/meminfo"
    subprocess.run(["mount", "--bind", groups / name, real], check=True)
limit, usage = (groups / name for name in {names[version]})
limit.write_text(str(10**10))
usage.write_text(str(10**10 - 80 * 10**6))
time.sleep(0.1)  # nearz trusts a recent reading for 50 ms.
calls = [
    lambda: nearz.Index(line),
    lambda: index.query(line[:1], 5 * 10**6),  # Either of its two arrays would fit alone.
    lambda: index.graph(1),
    lambda: index.within(line[:2], 1e9),
    lambda: index.query(np.broadcast_to(np.int8(0), line.shape)),
    lambda: index.points(),
    lambda: index.add([[0.5]]),
    lambda: pickle.dumps(index),
    lambda: small.query_pairs(1e9),
]
for number, call in enumerate(calls):
    try:
        call()
    except MemoryError:
        continue
    raise AssertionError(number)
print(index.query(line[:1], 10**6).ids[0, -1])
"""
    assert run_python(code, prefix=private) == "999999"
