"""The `nearz` command.

Only this module, `arguments` and `help` load before a command runs, so that `--help` and mistakes
in the options answer at once. None may import NumPy or pyarrow.
"""

import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

import nearz
from nearz.cli.arguments import UsageError, parse_arguments

BAD_DATA = 1
BAD_USAGE = 2
SYSTEM_FAILURE = 3
# As a shell reports a program that SIGINT or SIGPIPE ended.
INTERRUPTED = 130
CLOSED_PIPE = 141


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
    except BrokenPipeError:
        _drop_unwritten_output()
        return CLOSED_PIPE
    except UsageError as error:
        return _fail(str(error), BAD_USAGE)
    except ValueError as error:
        return _fail(str(error), BAD_DATA)
    except ImportError as error:  # of an extra, which the message names
        return _fail(str(error), SYSTEM_FAILURE)
    except OSError as error:
        _drop_unwritten_output()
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
    numbers = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
