"""Finds or installs nanoflann's header, and compiles C++ against it."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from bench import machine
from bench.report import Unavailable

BUILD = Path(__file__).resolve().parent.parent / "build"
SHIM = Path(__file__).with_name("nanoflann_shim.cpp")
CLOUD = SHIM.with_name("cloud.hpp")
COMPILER = shlex.split(os.environ.get("CXX") or "c++")
FLAGS = ["-std=c++17", "-O3", "-march=native", "-DNDEBUG", "-pthread"]
OLDEST = (1, 5, 0)  # the first with a parallel build
# Each is followed by a folder, and leaves include/nanoflann.hpp in it.
INSTALLERS = {
    "conda-forge": ["micromamba", "create", "-y", "-c", "conda-forge", "nanoflann", "--prefix"],
    "napf": [sys.executable, "-m", "pip", "install", "--no-deps", "napf", "--target"],
}


def header_version(header: Path) -> tuple[int, ...]:
    """(0,) for a missing header. Versions are hexadecimal, one or two digits a part."""
    text = header.read_text(errors="replace") if header.is_file() else ""
    found = re.search(r"#define\s+NANOFLANN_VERSION\s+0x(\w+)", text)
    if not found:
        return (0,)
    digits = found[1] if len(found[1]) == 3 else found[1].zfill(6)
    width = len(digits) // 3
    return tuple(int(digits[at : at + width], 16) for at in range(0, 3 * width, width))


def candidate_headers() -> Iterator[Path]:
    """In order of preference. An installer runs only if nothing before it was accepted."""
    if folder := os.environ.get("NANOFLANN_INCLUDE_DIR"):
        yield Path(folder, "nanoflann.hpp")
        return
    dependencies = subprocess.run(
        [*COMPILER, "-x", "c++", "-M", "-"],
        input="#include <nanoflann.hpp>",
        capture_output=True,
        text=True,
        check=False,
    )
    yield from map(Path, re.findall(r"\S*/nanoflann\.hpp", dependencies.stdout))
    for source, command in INSTALLERS.items():
        header = BUILD / source / "include" / "nanoflann.hpp"
        if not header.exists() and shutil.which(command[0]):
            subprocess.run([*command, str(BUILD / source)], capture_output=True, check=False)
        yield header


@cache
def find_header() -> Path:
    if not shutil.which(COMPILER[0]):
        raise Unavailable("no C++ compiler; set CXX")
    for header in candidate_headers():
        if header_version(header) >= OLDEST:
            return header
    raise Unavailable("no nanoflann.hpp of 1.5 or later; set NANOFLANN_INCLUDE_DIR to its folder")


def compile_shim(c_type: str, dimensions: int) -> Path:
    """The shared library for one type and dimension."""
    defines = [f"-DSHIM_REAL={c_type}", f"-DSHIM_DIMENSIONS={dimensions}"]
    return compile_source(SHIM, ["-fPIC", "-shared", *defines], [])


def compile_source(source: Path, flags: list[str], archives: list[Path]) -> Path:
    """The compiled file, reused while its inputs stay the same."""
    header = find_header()
    command = [*COMPILER, *FLAGS, *flags, f"-I{header.parent}", *map(str, [source, *archives])]
    digest = hashlib.sha256(repr((command, machine.processor())).encode())
    for path in (source, CLOUD, header, *archives):
        digest.update(path.read_bytes())
    library = BUILD / f"{source.stem}_{digest.hexdigest()[:12]}"
    if not library.exists():
        BUILD.mkdir(exist_ok=True)
        unfinished = library.with_suffix(f".{os.getpid()}")
        done = subprocess.run(
            [*command, "-o", str(unfinished)], capture_output=True, text=True, check=False
        )
        if done.returncode:
            first_line = done.stderr.partition("\n")[0]
            raise Unavailable(f"{source.name} does not compile against {header}: {first_line}")
        unfinished.replace(library)
    return library
