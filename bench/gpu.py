"""Builds nearz with CUDA, checks it and times it. Run it on a machine with a GPU:

    python -m bench.gpu

It needs nvcc, compute-sanitizer, CMake, CuPy and the test packages. A failed step does not stop the
others, and fails the run. A missed target is only marked, since timings are noisy.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "gpu"
STEPS = ("build", "test", "sanitize", "time")
# Each tool runs one in this many of the tests' cases.
SANITIZERS = {"memcheck": 2, "initcheck": 4, "synccheck": 4, "racecheck": 16}
LEAD_OVER_CUPY = 10
MOST_COMPARED = 1_000_000  # rows of a result


class Case(NamedTuple):
    """Uniform points unless `shape` says otherwise. Without queries, their graph."""

    points: int
    queries: int | None
    dims: int = 3
    k: int = 30
    dtype: str = "float32"
    shape: str = "uniform"
    target: float | None = None  # milliseconds on an H100, with the data on the device

    def __str__(self) -> str:
        work = "graph" if self.queries is None else f"{self.queries:,} queries"
        return f"{self.points:,} {self.shape}, {self.dims}-D {self.dtype}, {work}, k={self.k}"


M = 1_000_000
CASES = (
    Case(M, M, target=7),
    Case(10 * M, 10 * M, target=60),
    Case(M, M, k=1),
    Case(M, M, dtype="float64"),
    Case(M, None),
    Case(M, None, k=128),
    Case(M, None, dims=8, k=8),
    Case(M, None, shape="heavy-tailed"),
    Case(M, None, shape="lattice"),
    Case(M, None, shape="equal"),
    Case(100_000, 10_000, dims=128, k=10),
)


def commands(step: str) -> Iterator[tuple[str, list[str | Path], dict[str, str]]]:
    """Yields each one's name, words and environment variables."""
    python = {"PYTHONPATH": str(BUILD / "site"), "NEARZ_TEST_NEEDS_CUDA": "1"}
    programs = BUILD / "c" / "tests" / "cuda"
    if step == "build":
        jobs = {"CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count())}
        architectures = os.environ.get("CUDAARCHS", "native")
        defines = ["NEARZ_CUDA=ON", f"CMAKE_CUDA_ARCHITECTURES={architectures}"]
        defines.append("CMAKE_CUDA_FLAGS=-lineinfo")
        yield "configure", ["cmake", "-S", ".", "-B", BUILD / "c", *(f"-D{d}" for d in defines)], {}
        targets = ["--target", "cuda_device_answers", "cuda_device_refusals"]
        yield "compile", ["cmake", "--build", BUILD / "c", *targets], jobs
        pip = [sys.executable, "-m", "pip", "install", ".", "--no-deps", "--upgrade"]
        pip += ["--no-build-isolation"] * bool(find_spec("scikit_build_core"))
        pip += [f"-Cbuild-dir={BUILD / 'python'}", *(f"-Ccmake.define.{d}" for d in defines)]
        yield "install", [*pip, "--target", BUILD / "site"], jobs
    elif step == "test":
        for name in ("answers", "refusals"):
            yield name, [programs / f"cuda_device_{name}"], {}
        pytest = [sys.executable, "-m", "pytest", "-ra", "tests/python/test_cuda.py"]
        yield "python", pytest, python | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    elif step == "sanitize":
        for tool, thinning in SANITIZERS.items():
            words = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
            thinned = {"NEARZ_TEST_THINNING": str(thinning)}
            yield tool, [*words, programs / "cuda_device_answers"], thinned
    else:
        yield "timings", [sys.executable, "-m", "bench.gpu", "--race", *sys.argv[1:]], python


def run(name: str, words: list[str | Path], variables: dict[str, str], logs: Path) -> bool:
    log = logs / f"{name}.log"
    start = time.perf_counter()
    with log.open("w") as file:
        try:
            environment = os.environ | variables
            done = subprocess.run(
                words, cwd=ROOT, env=environment, stdout=file, stderr=file, timeout=300
            )
            passed = done.returncode == 0
        except (OSError, subprocess.TimeoutExpired) as error:
            print(error, file=file)
            passed = False
    print(f"{name}: {'ok' if passed else 'FAILED'} in {time.perf_counter() - start:.0f} s")
    if name == "timings" or not passed:
        print(*log.read_text(errors="replace").splitlines()[-40:], sep="\n")
    sys.stdout.flush()
    return passed


def generate(case: Case, count: int, seed: int) -> Any:
    random = np.random.default_rng(seed)
    rows = random.random((count, case.dims), case.dtype)
    if case.shape == "heavy-tailed":
        return (rows - 0.5) / (random.random((count, 1), case.dtype) + 1e-6)
    if case.shape == "lattice":
        return np.floor(rows * round(count ** (1 / case.dims)))
    return np.ones_like(rows) if case.shape == "equal" else rows


def milliseconds(work: Callable[[], Any]) -> tuple[float, Any]:
    """The median of the runs after a first, for about a second, and the last answer."""
    import cupy

    times: list[float] = []
    while len(times) < 2 or (len(times) < 20 and sum(times[1:]) < 1):
        answer = None  # Freed off the clock, and before the next run allocates.
        cupy.cuda.runtime.deviceSynchronize()
        start = time.perf_counter()
        answer = work()
        cupy.cuda.runtime.deviceSynchronize()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[1:]), answer


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def time_nearz(case: Case) -> tuple[float, bool]:
    """Returns the time on the device, and whether the answers were the CPU's, bit for bit."""
    import cupy
    import nearz

    points = generate(case, case.points, 0)
    queries = None if case.queries is None else generate(case, case.queries, 1)
    resident = cupy.asarray(points), None if queries is None else cupy.asarray(queries)
    rows = min(case.queries or case.points, MOST_COMPARED)
    on_cpu = nearz.Index(points)
    expected = (
        on_cpu.graph(case.k, rows=range(rows))
        if queries is None
        else on_cpu.query(queries[:rows], case.k)
    )

    def ours(points: Any, queries: Any) -> tuple[float, bool]:
        def work() -> Any:
            index = nearz.Index(points, device="cuda")
            return index.graph(case.k) if queries is None else index.query(queries, case.k)

        taken, found = milliseconds(work)
        pairs = zip(found, expected, strict=True)
        return taken, all(np.asarray(a)[:rows].tobytes() == b.tobytes() for a, b in pairs)

    build, _ = milliseconds(lambda: nearz.Index(resident[0], device="cuda"))
    total, same = ours(*resident)
    moved, also_same = ours(points, queries)
    bits = "same" if same and also_same else "DIFFERENT"
    print_row(case, f"{build:.2f}", f"{total:,.2f}", f"{moved:,.1f}", bits)
    return total, same and also_same


def time_cupy(case: Case) -> float:
    import cupy
    from cupyx.scipy.spatial import KDTree

    points = cupy.asarray(generate(case, case.points, 0))
    queries = cupy.asarray(generate(case, case.queries, 1))
    return milliseconds(lambda: KDTree(points).query(queries, case.k))[0]


def race(scale: float) -> bool:
    import cupy

    name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())["name"].decode()
    print(f"{name}; CuPy {cupy.__version__}. Median milliseconds, the build included.\n")
    print_row("Case", "Build alone", "On the device", "With transfers", "Bits against the CPU's")
    print_row(*["---"] * 5)
    results = {}
    for case in CASES:
        queries = case.queries and max(round(case.queries * scale), 1)
        scaled = case._replace(points=max(round(case.points * scale), 1), queries=queries)
        results[scaled] = time_nearz(scaled)
    print()  # The peer comes last, so that its time or its failure costs none of the above.
    print_row("Case", "nearz", "CuPy's KDTree", "Lead", "Target")
    print_row(*["---"] * 5)
    for case, (ours, _) in results.items():
        if case.target:
            theirs = time_cupy(case)
            met = ours <= case.target and theirs >= LEAD_OVER_CUPY * ours
            verdict = f"{case.target:g} ms and {LEAD_OVER_CUPY}x: {'met' if met else 'MISSED'}"
            print_row(case, f"{ours:,.2f}", f"{theirs:,.1f}", f"{theirs / ours:.1f}x", verdict)
    return all(same for _, same in results.values())


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu", description=__doc__)
    add = parser.add_argument
    add("--steps", nargs="+", choices=STEPS, default=STEPS, help="default: all")
    add("--logs", type=Path, default=BUILD / "logs", help="a folder for each step's output")
    add("--scale", type=float, default=1.0, help="multiplies the size of the timed data")
    add("--race", action="store_true", help=argparse.SUPPRESS)  # once the package is on the path
    arguments = parser.parse_args()
    if arguments.race:
        return not race(arguments.scale)
    arguments.logs.mkdir(parents=True, exist_ok=True)
    steps = [command for step in STEPS if step in arguments.steps for command in commands(step)]
    failures = [command for command in steps if not run(*command, arguments.logs)]
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
