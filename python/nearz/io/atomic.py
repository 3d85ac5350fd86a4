"""Writing a file so that it appears whole or not at all."""

import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Yields a draft that takes the place of `path` if the block ends without an exception."""
    target = Path(os.path.realpath(path))  # Write through a symbolic link, not over it.
    existed = _exists(path)
    if existed and not os.path.isfile(path):  # A named pipe or a device cannot be replaced.
        with open(path, "wb") as file:
            yield file
        return
    if existed and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))

    draft = target.with_name(f".nearz-{os.urandom(8).hex()}.part")
    try:
        with open(draft, "xb") as file:
            if existed:
                copy_access(target, draft)
            yield file
            if existed:  # Or a power cut could lose the old contents and the new.
                file.flush()
                os.fsync(file.fileno())
        draft.replace(target)
    except BaseException as error:
        draft.unlink(missing_ok=True)
        if isinstance(error, OSError) and error.filename in (None, str(draft), draft):
            error.filename = os.fspath(path)
        raise


def copy_access(old: Path, new: Path) -> None:
    """Gives a replacement the mode of what it replaces, and its owner and group where allowed."""
    facts = old.stat()
    if sys.platform != "win32":
        for owner, group in ((-1, facts.st_gid), (facts.st_uid, -1)):
            with suppress(OSError):  # Only root may give a file away.
                os.chown(new, owner, group)
    new.chmod(stat.S_IMODE(facts.st_mode))


def _exists(path: str | os.PathLike[str]) -> bool:
    """Unlike os.path.exists, this raises for a loop of links, which must not be replaced."""
    try:
        os.stat(path)
    except FileNotFoundError:
        return False
    return True
