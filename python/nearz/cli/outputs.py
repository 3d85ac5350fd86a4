"""Checks the name of a command's output before any work is done."""

import os
import stat
import sys
from argparse import Namespace
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from nearz.cli.arguments import UsageError


def output_suffix(arguments: Namespace, known: Collection[str]) -> str:
    """The suffix that picks the format. Standard output takes CSV."""
    output = "-" if arguments.output is None else arguments.output
    suffix = ".csv" if output == "-" else Path(output).suffix.lower()
    if suffix not in known:
        raise UsageError(f"the name of the output, {output!r}, must end in {', '.join(known)}")
    return suffix


def refuse_output_onto_input(arguments: Namespace) -> None:
    """Compares the files themselves, so that links and redirected streams are seen through."""
    output = getattr(arguments, "output", None) or "-"
    written = _status(output, sys.stdout)
    for path in filter(None, (arguments.points, arguments.queries)):
        if path != "-" and output != "-" and os.path.isdir(path):
            if Path(os.path.realpath(output)).is_relative_to(os.path.realpath(path)):
                raise UsageError(f"{output} is inside the input {path}; write it elsewhere")
        elif written and (read := _status(path, sys.stdin)) and os.path.samestat(read, written):
            name = "standard output" if output == "-" else output
            raise UsageError(f"{name} is an input; choose another name for the output")


def _status(path: str, stream: TextIO | None) -> os.stat_result | None:
    """That of a regular file. A terminal may well be both input and output."""
    with suppress(OSError, ValueError):
        status = os.fstat(stream.fileno()) if path == "-" and stream else os.stat(path)
        return status if stat.S_ISREG(status.st_mode) else None
    return None
