"""How a file is refused, and the limits past which it is."""

from collections.abc import Iterator
from contextlib import contextmanager

# A column costs memory and time even with no rows, and one of text far more than one of an array.
MOST_COLUMNS = 2_000_000
MOST_TEXT_COLUMNS = 250_000
# A compressed file may always unpack to this many bytes, which take well under a second.
_SMALL = 16 << 20


class InputError(ValueError):
    """A file cannot be used as it is. The message names the place, the cause and the remedy."""


@contextmanager
def blaming(source: str, form: str) -> Iterator[None]:
    """Turns whatever another library raises on a damaged file into an InputError."""
    try:
        yield
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"{source} is not a readable {form} file, and may be damaged or cut short: {cause}"
        ) from None


def check_complete(source: str, found: int, declared: int) -> None:
    """Refuses a file that has not the number of points that its header gives."""
    if found != declared:
        raise InputError(
            f"{source} is cut short or damaged: its size is that of {found:,} points, "
            f"and the count in its header is {declared:,}"
        )


def check_width(source: str, width: int, most: int = MOST_COLUMNS) -> None:
    """Refuses a table that is wider than any real one."""
    if width > most:
        raise InputError(f"{source} is damaged or too wide: the limit is {most:,} columns")


def check_unpacked(source: str, packed: int, unpacked: int, ratio: int) -> None:
    """Refuses a compressed file that grows more than `ratio` times, before it fills the memory."""
    if unpacked > max(_SMALL, ratio * packed):
        raise InputError(
            f"{source} is damaged, or unpacks to more than the limit of {ratio:,} times its size; "
            "if it is sound, store it without compression"
        )
