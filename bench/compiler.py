"""Compiles the benchmark's C and C++ programs, for the instruction set that nearz uses."""

import hashlib
import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from bench import machine
from bench.report import Unavailable

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "bench" / "build"
SOURCES = ROOT / "bench" / "libraries"
C = [*shlex.split(os.environ.get("CC") or "cc"), "-std=gnu11"]
CXX = [*shlex.split(os.environ.get("CXX") or "c++"), "-std=c++17"]
SHARED = ["-fPIC", "-shared"]


def compile_source(name: str, flags: Sequence[str], inputs: Sequence[Path]) -> Path:
    """The compiled file, reused while the command and `inputs` (headers and archives) are equal."""
    source = SOURCES / name
    command = [
        *(C if source.suffix == ".c" else CXX),
        *("-O3", f"-march={machine.target().march}", "-DNDEBUG", "-pthread", *flags, str(source)),
        *(str(path) for path in inputs if path.suffix == ".a"),
        "-lm",
    ]
    digest = hashlib.sha256(repr((command, machine.processor())).encode())
    for path in (source, *inputs):
        digest.update(path.read_bytes())
    output = BUILD / f"{source.stem}_{digest.hexdigest()[:12]}"
    if not output.exists():
        BUILD.mkdir(exist_ok=True)
        unfinished = output.with_suffix(f".{os.getpid()}")
        done = subprocess.run(
            [*command, "-o", str(unfinished)], capture_output=True, text=True, check=False
        )
        if done.returncode:
            first_line = done.stderr.partition("\n")[0]
            raise Unavailable(f"{name} does not compile: {first_line}")
        unfinished.replace(output)
    return output


def compile_with_nearz(name: str, flags: Sequence[str], inputs: Sequence[Path] = ()) -> Path:
    """Links the static library too."""
    library = ROOT / "build" / "release" / "src" / "libnearz.a"
    if not library.exists():
        raise Unavailable("the C library is not built; run `make library`")
    folders = [f"-I{ROOT / folder}" for folder in ("include", "src")]
    return compile_source(name, [*folders, *flags], [*inputs, library])
