"""Checks that each folder of src includes only folders below it, so that there is no circle."""

import graphlib
import re
import sys
from pathlib import Path

# From the bottom up. docs/architecture.md says what each one is for.
LAYERS = ["base", "simd", "layout", "kernels", "storage", "build", "space", "index", "search"]
LAYERS += ["jobs", "backend", "api"]
SOURCE = Path(__file__).parent.parent / "src"


def includes(path):
    named = re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
    return [SOURCE / name for name in named if (SOURCE / name).exists()]


def layer(path):
    return path.relative_to(SOURCE).parts[0]


def faults():
    files = sorted(SOURCE.glob("*/**/*.[ch]"))
    for path in files:
        if layer(path) not in LAYERS:
            yield f"{path}: add its folder to LAYERS"
            continue
        for header in includes(path):
            if layer(header) in LAYERS[LAYERS.index(layer(path)) + 1 :]:
                yield f"{path} includes {header}, which lies above it"
        code = re.sub(r'/\*.*?\*/|"[^"\n]*"', "", path.read_text(), flags=re.DOTALL)
        if layer(path) != "api" and (call := re.search(r"\bnearz_\w+(?=\()", code)):
            yield f"{path} calls {call[0]}, which lies above it"
    # A module is a header with the source file of its name.
    modules = {}
    for path in files:
        used = {header.with_suffix("") for header in includes(path)} - {path.with_suffix("")}
        modules.setdefault(path.with_suffix(""), set()).update(used)
    try:
        graphlib.TopologicalSorter(modules).prepare()
    except graphlib.CycleError as error:
        yield "a circle: " + ", ".join(str(path.relative_to(SOURCE)) for path in error.args[1])


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
