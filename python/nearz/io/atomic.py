"""Writing a file so that it appears whole or not at all."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Yields a draft that takes the place of `path` if the block ends without an exception."""
    target = Path(os.path.realpath(path))  # Write through a symbolic link, not over it.
    existed = target.exists()
    if existed and not target.is_file():  # A named pipe or a device cannot be replaced.
        with open(path, "wb") as file:
            yield file
        return
    if existed and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))

    draft = target.with_name(f".nearz-{os.urandom(8).hex()}.part")
    try:
        with open(draft, "xb") as file:
            if existed:
                shutil.copymode(target, draft)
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
