"""Prepares the process for a fair race and says what it runs on."""

import os
import platform
from importlib import metadata
from pathlib import Path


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


def configure(threads: int) -> None:
    """Sets the peers' thread counts and BLAS kernels. Call it before NumPy is imported."""
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(threads)
    # An inherited setting can hold OpenBLAS to narrow kernels, and without one an OpenBLAS older
    # than the processor falls back to SSE. So name the widest kernels that the processor runs.
    os.environ.pop("OPENBLAS_CORETYPE", None)
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    flags = set(proc_field("cpuinfo", "flags").split())
    if {"avx512f", "avx512bw", "avx512dq", "avx512vl"} <= flags:
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"
    elif {"avx2", "fma"} <= flags:
        os.environ["OPENBLAS_CORETYPE"] = "Haswell"


def processor() -> str:
    return proc_field("cpuinfo", "model name") or platform.processor() or platform.machine()


def describe(threads: int) -> str:
    import nearz  # Not at the top: it loads NumPy, which has to wait for configure().

    return (
        f"{processor()}; threads: {threads}; nearz {nearz.__version__} on "
        f"{nearz.instruction_set()}; Python {platform.python_version()}; "
        f"NumPy {metadata.version('numpy')}."
    )
