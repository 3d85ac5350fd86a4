"""Markdown tables, printed row by row, and the tally of targets and mismatches."""

from collections.abc import Sequence


class Unavailable(Exception):
    """A data set or a peer that this machine lacks. The message says why."""


def duration(seconds: float) -> str:
    if seconds < 1e-4:
        return f"{seconds * 1e6:.3g} us"
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.2f} s"


class Table:
    """Columns are padded, so that the table also reads well in a terminal."""

    def __init__(self, title: str, note: str, names: Sequence[str], columns: dict[str, int]):
        """`names` are the rows to come, and `columns` maps each later heading to its width."""
        self._name_width = max(len(name) for name in ["Case", *names])
        self._widths = [max(len(heading), width) for heading, width in columns.items()]
        print(f"\n## {title}\n\n{note}\n")
        self.row("Case", list(columns))
        self.row("-" * self._name_width, ["-" * (width - 1) + ":" for width in self._widths])

    def row(self, name: str, cells: Sequence[str]) -> None:
        padded = [*cells, *[""] * (len(self._widths) - len(cells))]
        aligned = [cell.rjust(width) for cell, width in zip(padded, self._widths, strict=True)]
        print(f"| {name.ljust(self._name_width)} | {' | '.join(aligned)} |", flush=True)


class Report:
    def __init__(self) -> None:
        self.mismatches: list[str] = []
        self._verdicts: list[bool] = []

    def at_least(self, ratio: float, target: float | None) -> str:
        """A table cell with the ratio beside its target."""
        if target is None:
            return f"{ratio:.2f}x"
        return self._judge(f"{ratio:.2f}x", ratio >= target, f">= {target:g}")

    def at_most(self, value: float, limit: float, unit: str = "x") -> str:
        """A table cell with the value beside its limit."""
        return self._judge(f"{value:.2f}{unit}", value <= limit, f"<= {limit:g}")

    def _judge(self, value: str, met: bool, goal: str) -> str:
        self._verdicts.append(met)
        return f"{value} ({goal})" if met else f"MISS {value} ({goal})"

    def summary(self) -> str:
        lines = [f"Targets met: {sum(self._verdicts)} of {len(self._verdicts)}."]
        lines += [f"- MISMATCH {text}" for text in self.mismatches] or ["No answers disagreed."]
        return "\n".join(lines)
