"""Prepares the process for a fair race and says what it runs on."""

import os
import platform
from importlib import metadata
from pathlib import Path
from typing import NamedTuple


class Target(NamedTuple):
    """One instruction set, as the compiler, OpenBLAS and faiss name it. Empty leaves it to them."""

    march: str
    openblas: str
    faiss: str


TARGETS = {  # by NEARZ_ISA
    "sse2": Target("x86-64", "Nehalem", "NONE"),
    "avx2": Target("x86-64-v3", "Haswell", "AVX2"),
    "avxvnni": Target("x86-64-v3", "Haswell", "AVX2"),  # No peer has a use for its byte products.
}


def usable_cpus() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def proc_field(file: str, field: str) -> str:
    """The value of a `field: value` line in /proc, or "" where there is none."""
    path = Path("/proc", file)
    for line in path.read_text().splitlines() if path.exists() else ():
        name, _, value = line.partition(":")
        if name.strip() == field:
            return value.strip()
    return ""


def target() -> Target:
    """What the peers may use: the same as nearz if NEARZ_ISA holds it back, or else the widest."""
    if forced := TARGETS.get(os.environ.get("NEARZ_ISA", "")):
        return forced
    # An OpenBLAS that is older than the processor falls back to SSE unless it is told otherwise.
    flags = set(proc_field("cpuinfo", "flags").split())
    if {"avx512f", "avx512bw", "avx512dq", "avx512vl"} <= flags:
        return Target("native", "SkylakeX", "")
    return Target("native", "Haswell" if {"avx2", "fma"} <= flags else "", "")


def configure(threads: int) -> None:
    """Sets the peers' thread counts and instruction set. Call it before NumPy is imported."""
    wanted = {
        "OMP_NUM_THREADS": str(threads),
        "OPENBLAS_NUM_THREADS": str(threads),
        "PARLAY_NUM_THREADS": str(threads),
        "OPENBLAS_CORETYPE": target().openblas,
        "OPENBLAS_L2_SIZE": "",
        "FAISS_SIMD_LEVEL": target().faiss,
    }
    for name, value in wanted.items():
        os.environ.pop(name, None)  # An inherited setting could hold a peer back.
        if value:
            os.environ[name] = value


def processor() -> str:
    return proc_field("cpuinfo", "model name") or platform.processor() or platform.machine()


def describe(threads: int) -> str:
    import nearz  # Not at the top: it loads NumPy, which has to wait for configure().

    return (
        f"{processor()}; threads: {threads}; nearz {nearz.__version__} on "
        f"{nearz.instruction_set()}; Python {platform.python_version()}; "
        f"NumPy {metadata.version('numpy')}."
    )
