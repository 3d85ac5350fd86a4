"""Checks the name of a command's output before any work is done."""

import os
from argparse import Namespace
from collections.abc import Collection
from pathlib import Path

from nearz.cli.arguments import UsageError


def output_suffix(arguments: Namespace, known: Collection[str]) -> str:
    """The suffix that picks the format. Standard output takes CSV."""
    output = arguments.output
    suffix = ".csv" if output == "-" else Path(output).suffix.lower()
    if suffix not in known:
        raise UsageError(f"the name of the output, {output!r}, must end in {', '.join(known)}")
    for path in (arguments.points, arguments.queries):
        if path not in (None, "-") and os.path.exists(output) and os.path.samefile(path, output):
            raise UsageError(f"{output} is an input; choose another name for the output")
    return suffix
