"""The `nearz` command.

Only this module, `arguments` and `help` load before a command runs, so that `--help` and mistakes
in the options answer at once. None may import NumPy or pyarrow.
"""

import errno
import gc
import io
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import NoReturn

import nearz
from nearz.cli.arguments import UsageError, parse_arguments

BAD_DATA = 1
BAD_USAGE = 2
SYSTEM_FAILURE = 3
# As a shell reports a program that SIGINT or SIGPIPE ended.
INTERRUPTED = 130
CLOSED_PIPE = 141


def run() -> NoReturn:
    """The whole process. On a small file, starting and ending it take longer than the work."""
    # Nothing here multiplies matrices, and OpenBLAS's threads would spin while NumPy loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)  # Importing makes many objects, and none is garbage.
    status = main()
    gc.freeze()  # This spares the collections at exit.
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A report quotes labels in any script.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = parse_arguments(sys.argv[1:] if argv is None else argv)
        with _unwinding_on_termination():
            getattr(import_module(arguments.module), arguments.command)(arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except UsageError as error:
        return _fail(str(error), BAD_USAGE)
    except ValueError as error:
        return _fail(str(error), BAD_DATA)
    except ImportError as error:  # of an extra, which the message names
        return _fail(str(error), SYSTEM_FAILURE)
    except OSError as error:
        _drop_unwritten_output()
        if _is_closed_pipe(error):
            return CLOSED_PIPE
        place = f"{error.filename}: " if error.filename else ""
        return _fail(f"{place}{error.strerror or error}", SYSTEM_FAILURE)
    except (nearz.DeviceError, nearz.DeviceMemoryError) as error:
        return _fail(str(error), SYSTEM_FAILURE)
    except MemoryError:
        return _fail("out of memory", SYSTEM_FAILURE)
    return 0


def _fail(message: str, status: int) -> int:
    print(f"nearz: error: {message}", file=sys.stderr)
    return status


def _is_closed_pipe(error: OSError) -> bool:
    """Windows reports a write to a pipe that has no reader as an invalid argument."""
    if sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename:
        return stat.S_ISFIFO(os.fstat(1).st_mode)
    return isinstance(error, BrokenPipeError)


def _drop_unwritten_output() -> None:
    """Keeps Python from failing once more, and aloud, when it flushes standard output at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _unwinding_on_termination() -> Iterator[None]:
    """Turns `kill` and a closed terminal into an exception, so that drafts get removed."""
    import signal

    def stop(number: int, frame: object) -> None:
        raise SystemExit(128 + number)

    # A signal that is ignored, as under nohup, stays so.
    ending = signal.SIGTERM, getattr(signal, "SIGBREAK" if sys.platform == "win32" else "SIGHUP")
    numbers = [n for n in ending if signal.getsignal(n) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
