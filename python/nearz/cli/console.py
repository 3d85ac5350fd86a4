"""What a command tells the user on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_BAR_DELAY = 0.5  # seconds; quicker work needs no bar


class Console:
    """Notes and progress, or nothing when `quiet`."""

    def __init__(self, *, quiet: bool, notes: bool = True) -> None:
        self._quiet, self._notes = quiet, notes and not quiet

    def without_notes(self) -> "Console":
        """For trial runs, whose notes would only confuse."""
        return Console(quiet=self._quiet, notes=False)

    def note(self, message: str) -> None:
        """Prints one line."""
        if self._notes:
            print(f"nearz: {message}", file=sys.stderr)

    @contextmanager
    def progress(self, title: str, *, hidden: bool = False) -> Iterator[Callable[[float], None]]:
        """Yields a function to call with the share of the work that is done, from 0 to 1."""
        if self._quiet or hidden or not sys.stderr.isatty():
            yield lambda share: None
            return
        from tqdm import tqdm

        layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
        with tqdm(
            desc=title, total=1.0, bar_format=layout, delay=_BAR_DELAY, miniters=0, leave=False
        ) as bar:

            def advance(share: float) -> None:
                bar.update(min(share, 1 - 1e-9) - bar.n)  # tqdm warns if rounding passes the total

            yield advance

    @contextmanager
    def counting(self, title: str) -> Iterator[Callable[[int, int], None]]:
        """Yields a `progress` function for the library."""
        with self.progress(title) as advance:
            yield lambda done, total: advance(done / max(total, 1))
