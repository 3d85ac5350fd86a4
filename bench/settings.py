"""What the user asked for on the command line."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

Engine = Literal["auto", "zcurve", "kdtree", "scan"]
TREES: tuple[Engine, ...] = ("zcurve", "kdtree")
ENGINES: tuple[Engine, ...] = (*TREES, "scan")


@dataclass(frozen=True)
class Settings:
    """A filter that is None lets everything through."""

    threads: int
    scale: float
    cases: Sequence[str] | None
    peers: Sequence[str] | None
    engines: Sequence[str] | None

    def size(self, count: int) -> int:
        """The number of points to generate, never too few for the largest k."""
        return max(round(count * self.scale), min(count, 200))

    def wants_case(self, name: str) -> bool:
        return self.cases is None or any(text.lower() in name.lower() for text in self.cases)

    def wants_peer(self, name: str) -> bool:
        return self.peers is None or name in self.peers

    def pick_engines(self, forced: Iterable[Engine]) -> list[Engine]:
        """`auto`, then those of the forced engines that were asked for."""
        return ["auto", *(name for name in forced if self.engines is None or name in self.engines)]
