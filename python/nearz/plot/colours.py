"""Colours for labels, with the legend or the colour bar that explains them."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.lines import Line2D

from nearz.plot.canvas import BLUE, ORANGE, Array, Canvas, figure_of, plain

Paint: TypeAlias = Callable[[Array], Array]  # from labels as numbers to rows of RGBA

MOST_COLOURS = 30
PALE = "#b9c0c7"
# Okabe and Ito's colours, which the colour-blind can tell apart.
_FEW = (BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", ORANGE, "#f0e442")
_KEYS_IN_A_COLUMN = 20
_LONGEST_KEY = 28  # characters


def palette(count: int) -> Array:
    """Colours for `count` classes, or as many as can be told apart. None is grey."""
    if count <= len(_FEW):
        return to_rgba_array(_FEW)[:count]
    strong, pale = np.r_[0:14:2, 16, 18], np.r_[1:14:2, 17, 19]
    twenty, dark = colormaps["tab20"], colormaps["tab20b"]([0, 4, 8, 12, 16, 2, 6, 14, 18])
    bright = to_rgba_array(["#000000", "#ffe119", "#f032e6"])
    return np.vstack([twenty(strong), dark[:5], bright, twenty(pale), dark[5:]])[
        : min(count, MOST_COLOURS)
    ]


def legend(canvas: Canvas, colours: Array, names: Sequence[object], title: str | None) -> None:
    keys = [Line2D([], [], marker="o", ls="", color=colour) for colour in colours]
    texts = [" ".join(str(name).split()) for name in names]
    texts = [x if len(x) <= _LONGEST_KEY else f"{x[: _LONGEST_KEY - 1]}…" for x in texts]
    columns = 1 + (len(keys) - 1) // _KEYS_IN_A_COLUMN
    canvas.legend(keys, [*map(plain, texts)], ncols=columns, title=title and plain(title))


def of_quantities(canvas: Canvas, values: Array, title: str | None) -> Paint:
    """Draws a colour bar."""
    scale = ScalarMappable(Normalize(values.min(), values.max()))
    bar = figure_of(canvas.ax).colorbar(scale, ax=canvas.ax, shrink=0.6, anchor=(0, 1))
    bar.set_label(plain(title or ""))
    return lambda quantities: np.asarray(scale.to_rgba(quantities))


def of_classes(canvas: Canvas, numbers: Array, names: Sequence[object], title: str | None) -> Paint:
    """Draws a legend. If there are more classes than colours, the rarest share a pale grey."""
    shades = palette(len(names))
    commonest = np.argsort(-np.bincount(numbers, minlength=len(names)), kind="stable")
    shown = np.sort(commonest[: len(shades)])
    colours = to_rgba_array([PALE]).repeat(len(names), axis=0)
    colours[shown] = shades
    rest = [f"{len(names) - len(shown):,} more"] * (len(shown) < len(names))
    keys = np.vstack([shades, to_rgba_array([PALE] * len(rest))])
    legend(canvas, keys, [*(names[each] for each in shown), *rest], title)
    return lambda some: colours[some]
