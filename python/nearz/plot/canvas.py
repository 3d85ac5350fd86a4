"""What the pictures share: two coordinates of the points on a pair of axes."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias, TypedDict

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike, NDArray

from nearz import Index
from nearz._inputs import as_floats

Array: TypeAlias = NDArray[Any]
Data: TypeAlias = Index | ArrayLike

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#59636e"
MOST_DOTS = 20_000  # More would be a blot, and slow to draw.
_DENSITY = LinearSegmentedColormap.from_list("density", ["#d5dde5", "#1c3a57"])
_FAINT = LinearSegmentedColormap.from_list("faint", ["#eceff2", "#a9b3bd"])


class Options(TypedDict, total=False):
    """The keywords that every picture of points takes."""

    dims: Sequence[int]  # the coordinates to draw across and up; by default the first two
    names: Sequence[str]  # one for each coordinate
    view: Sequence[float]  # the part to draw: left, right, bottom, top
    ax: Axes  # where to draw, instead of a new figure


class Window(NamedTuple):
    """A rectangle, by its corners."""

    low: Array
    high: Array

    @classmethod
    def around(cls, xy: Array, margin: float = 0.04) -> "Window":
        low, high = np.array([(each.min(), each.max()) for each in xy.T], np.float64).T
        size = high - low
        flat = size.max() or max(np.abs(low).max() * 1e-6, 1)
        pad = margin * np.where(size > 0, size, flat)
        return cls(low - pad, high + pad)

    @property
    def size(self) -> Array:
        return np.asarray(self.high - self.low)

    @property
    def extent(self) -> tuple[float, float, float, float]:
        return self.low[0], self.high[0], self.low[1], self.high[1]

    def holds(self, xy: Array) -> NDArray[np.bool_]:
        x, y = xy.T
        left, right, bottom, top = self.extent
        return np.asarray((x >= left) & (x <= right) & (y >= bottom) & (y <= top))

    def pixels(self, xy: Array, side: int) -> NDArray[np.intp]:
        """The place of each point inside on a grid of side x side, row by row from the bottom."""
        cells = np.minimum(((xy - self.low) / self.size * side).astype(np.intp), side - 1)
        return np.asarray(cells[:, 1] * side + cells[:, 0])


def as_index(data: Data) -> Index:
    return data if isinstance(data, Index) else Index(data)


def new_axes(ax: Axes | None) -> Axes:
    """Made without pyplot, which would pick a window system and keep the figure alive."""
    return ax or Figure(figsize=(8, 7), dpi=130, layout="compressed").add_subplot()


def figure_of(ax: Axes) -> Figure:
    return ax.figure.figure


def plain(text: object) -> str:
    """Keeps matplotlib from reading dollar signs as mathematics."""
    return str(text).replace("$", r"\$")


class Canvas:
    """`xy` holds the two drawn coordinates of `points`, and `window` is the part in view."""

    def __init__(self, data: Data, options: Options) -> None:
        if unknown := set(options) - set(Options.__annotations__):
            raise TypeError(f"unexpected keyword {unknown.pop()!r}")
        self.points = data.points() if isinstance(data, Index) else as_floats(data, "points")
        shape = self.points.shape
        if len(shape) != 2 or shape[1] < 2:
            raise ValueError(f"a picture needs points with two or more coordinates, not {shape}")
        if not shape[0]:
            raise ValueError("there are no points to draw")
        self.on_globe = isinstance(data, Index) and data.metric == "haversine"
        self.dims = list(options.get("dims", (1, 0) if self.on_globe else (0, 1)))
        if len(self.dims) != 2 or len(set(self.dims) & set(range(shape[1]))) != 2:
            raise ValueError(f"dims must be two of 0 to {shape[1] - 1}, not {self.dims}")
        self.xy = self.points[:, self.dims].astype(np.float64, copy=False)
        if not np.isfinite(self.xy).all():
            raise ValueError(
                f"points: row {np.argwhere(~np.isfinite(self.xy))[0, 0]} is not finite"
            )
        self.whole = self.window = Window.around(self.xy)
        self.fixed = "view" in options
        if self.fixed:
            view = np.array(options["view"], np.float64)
            if view.shape != (4,) or not np.isfinite(view).all() or np.any(view[::2] >= view[1::2]):
                raise ValueError("the view must be left, right, bottom, top, each pair rising")
            self.window = Window(view[::2], view[1::2])
        default = [f"coordinate {axis}" for axis in range(shape[1])]
        self._names = options.get("names", ["latitude", "longitude"] if self.on_globe else default)
        self.ax = new_axes(options.get("ax"))
        self._own_figure = "ax" not in options

    def in_view(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.window.holds(self.xy))

    def cloud(self, *, faint: bool = False) -> None:
        """Draws the points in view: as dots, or as their density if they are many."""
        _cloud(self.ax, self.xy, self.window, faint=faint)

    def finish(self, title: str) -> Figure:
        """Frames the picture. One of a small part gets a map of the whole beside it."""
        ax, window = self.ax, self.window
        if self.points.shape[1] > 2:
            title += f"\n2 of {self.points.shape[1]} coordinates shown"
        across, up = (plain(self._names[axis]) for axis in self.dims)
        ax.set(xlim=window.extent[:2], ylim=window.extent[2:], xlabel=across, ylabel=up)
        ax.set_title(title)
        ax.ticklabel_format(useOffset=False, scilimits=(-5, 9))
        ax.locator_params(axis="x", nbins=6)
        # Equal scales keep a ball round, but would flatten columns with unlike units.
        shape = window.size[1] / window.size[0]
        to_scale = 1 / 5 < shape < 5
        ax.set_aspect("equal" if to_scale else "auto")
        if self._own_figure and to_scale:
            figure_of(ax).set_figheight(min(6.6 * shape + 1.2, 8))
        if np.all(window.size < self.whole.size / 2):
            inset = ax.inset_axes((1.03, 0, 0.24, 0.24), xticks=[], yticks=[])
            _cloud(inset, self.xy, self.whole, faint=False, small=True)
            inset.add_patch(Rectangle(tuple(window.low), *window.size, fill=False, ec=ORANGE))
            inset.plot(*(window.low + window.size / 2), "+", color=ORANGE, markersize=12)
            inset.set(xlim=self.whole.extent[:2], ylim=self.whole.extent[2:], aspect="auto")
            inset.set_title("all points", fontsize="small")
        return figure_of(ax)

    def legend(self, *entries: Any) -> None:
        """Beside the picture, where it hides nothing."""
        self.ax.legend(*entries, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)


def dot_size(count: int) -> float:
    return float(np.clip(20_000 / max(count, 1), 1.5, 24))


def grid_side(count: int) -> int:
    """Pixels along a side, so that each has a few points."""
    return int(np.clip(np.sqrt(count / 4), 100, 600))


def _cloud(ax: Axes, xy: Array, window: Window, *, faint: bool, small: bool = False) -> None:
    xy = xy[window.holds(xy)]
    if len(xy) <= MOST_DOTS:
        size = dot_size(len(xy)) / (6 if small else 1)
        colour = "#9aa4ae" if faint else GREY
        ax.scatter(xy[:, 0], xy[:, 1], size, colour, linewidths=0, rasterized=len(xy) > 5000)
        return
    side = 100 if small else grid_side(len(xy))
    counts = np.bincount(window.pixels(xy, side), minlength=side * side).reshape(side, side)
    shades = _FAINT if faint else _DENSITY
    ax.imshow(
        counts, shades, LogNorm(1, max(counts.max(), 2)), extent=window.extent, origin="lower"
    )
