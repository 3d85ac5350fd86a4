"""Finds or installs nanoflann's header."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from bench.compiler import BUILD, CXX, SOURCES
from bench.report import Unavailable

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
        [*CXX, "-x", "c++", "-M", "-"],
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
    if not shutil.which(CXX[0]):
        raise Unavailable("no C++ compiler; set CXX")
    for header in candidate_headers():
        if header_version(header) >= OLDEST:
            return header
    raise Unavailable("no nanoflann.hpp of 1.5 or later; set NANOFLANN_INCLUDE_DIR to its folder")


def flags_and_inputs(*flags: str) -> tuple[list[str], list[Path]]:
    """The compiler's last two arguments for a source that uses nanoflann."""
    header = find_header()
    return [f"-I{header.parent}", *flags], [header, SOURCES / "cloud.hpp"]
