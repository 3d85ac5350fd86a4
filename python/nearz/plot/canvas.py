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
from nearz.scaling import unit_of

Array: TypeAlias = NDArray[Any]
Data: TypeAlias = Index | ArrayLike

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#59636e"
MOST_DOTS = 20_000  # More would be a blot, and slow to draw.
_FLATTEST = 5  # A picture to scale is at most this many times as wide as high, or as high as wide.
_PROJECTION_ROWS = 1000  # More would hardly turn the principal components, and be slow if wide.
_UNLIKE_SPREADS = 5  # A column that spreads this much more than most is taken to be in other units.
_DENSITY = LinearSegmentedColormap.from_list("density", ["#d5dde5", "#1c3a57"])
_FAINT = LinearSegmentedColormap.from_list("faint", ["#eceff2", "#a9b3bd"])


class Options(TypedDict, total=False):
    """The keywords that every picture of points takes."""

    dims: Sequence[int]  # the coordinates to draw across and up
    names: Sequence[str]  # one for each coordinate
    view: Sequence[float]  # the part to draw: left, right, bottom, top
    to_scale: bool  # whether both are lengths in one unit; by default, if their ranges are alike
    geographic: bool  # the points are latitude and longitude, as those of a haversine index are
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


class _WholeFigure(Figure):
    """matplotlib's layout can push what stands beside axes of a fixed aspect off the page."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        options.setdefault("bbox_inches", "tight")
        super().savefig(*arguments, **options)


def new_axes(ax: Axes | None) -> Axes:
    """Made without pyplot, which would pick a window system and keep the figure alive."""
    return ax or _WholeFigure(figsize=(8, 7), dpi=130, layout="compressed").add_subplot()


def figure_of(ax: Axes) -> Figure:
    return ax.figure.figure


def plain(text: object) -> str:
    """Keeps matplotlib from reading dollar signs as mathematics."""
    return str(text).replace("$", r"\$")


class Canvas:
    """`xy` holds the two drawn coordinates of `points`, and `window` is the part in view.

    With `may_project`, more than three coordinates are drawn by their principal components.
    """

    def __init__(self, data: Data, options: Options, *, may_project: bool = False) -> None:
        if unknown := set(options) - set(Options.__annotations__):
            raise TypeError(f"unexpected keyword {unknown.pop()!r}")
        self.points = data.points() if isinstance(data, Index) else as_floats(data, "points")
        shape = self.points.shape
        if len(shape) != 2 or shape[1] < 2:
            raise ValueError(f"a picture needs points with two or more coordinates, not {shape}")
        if not shape[0]:
            raise ValueError("there are no points to draw")
        self._index = index = data if isinstance(data, Index) else None
        self.on_globe = options.get("geographic", index is not None and index.metric == "haversine")
        self.dims = list(options.get("dims", (1, 0) if self.on_globe else (0, 1)))
        if len(self.dims) != 2 or len(set(self.dims) & set(range(shape[1]))) != 2:
            raise ValueError(f"dims must be two of 0 to {shape[1] - 1}, not {self.dims}")
        periodic = index is not None and index.box is not None
        self.projected = may_project and shape[1] > 3 and "dims" not in options and not periodic
        drawn = self.points if self.projected else self.points[:, self.dims]
        if not np.isfinite(drawn).all():
            raise ValueError(f"points: row {np.argwhere(~np.isfinite(drawn))[0, 0]} is not finite")
        self.xy = _principal_components(drawn) if self.projected else drawn.astype(np.float64)
        self._to_scale = options.get("to_scale", self.on_globe or None)
        self.whole = self.window = Window.around(self.xy)
        self.fixed = "view" in options
        if self.fixed:
            view = np.array(options["view"], np.float64)
            if view.shape != (4,) or not np.isfinite(view).all() or np.any(view[::2] >= view[1::2]):
                raise ValueError("the view must be left, right, bottom, top, each pair rising")
            self.window = Window(view[::2], view[1::2])
        default = [f"coordinate {axis}" for axis in range(shape[1])]
        self._names = options.get("names", ["latitude", "longitude"] if self.on_globe else default)
        if self.projected:
            self._names = ["first principal component", "second principal component"]
        self.ax = new_axes(options.get("ax"))
        self._own_figure = "ax" not in options
        self._legend_height = 0.0  # inches

    def by_point(self, values: Array, what: str) -> Array:
        """Values by id, for the points that are drawn."""
        count = len(self.xy) if self._index is None else self._index.id_count
        if values.shape != (count,):
            raise ValueError(f"{what} must have shape ({count},), not {values.shape}")
        return values if self._index is None else values[self._index.ids()]

    def in_view(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.window.holds(self.xy))

    def cloud(self, *, faint: bool = False) -> None:
        """Draws the points in view: as dots, or as their density if they are many."""
        _cloud(self.ax, self.xy, self.window, faint=faint)

    def coloured(self, colours: Array, beneath: NDArray[np.bool_] | None = None) -> None:
        """Draws the points in view, each in its colour. Those `beneath` hide no others."""
        rows = self.in_view()
        low = np.zeros(len(rows), np.bool_) if beneath is None else beneath[rows]
        if len(rows) <= MOST_DOTS:
            # In the file's order, the last class would cover the others.
            order = np.lexsort([np.random.default_rng(0).random(len(rows)), ~low])
            x, y = self.xy[rows[order]].T
            size, many = max(dot_size(len(rows)), 4), len(rows) > 5000
            self.ax.scatter(x, y, size, colours[rows[order]], lw=0, rasterized=many)
            return
        # A pixel takes the colour of one of its points. A mean would be no colour of the legend.
        side = grid_side(len(rows))
        pixels, image = self.window.pixels(self.xy[rows], side), np.zeros((side * side, 4))
        for layer in (low, ~low):
            image[pixels[layer]] = colours[rows[layer]]
        square = image.reshape(side, side, 4)
        self.ax.imshow(square, extent=self.window.extent, origin="lower", interpolation="nearest")

    def finish(self, title: str) -> Figure:
        """Frames the picture. One of a small part gets a map of the whole beside it."""
        ax, window, dims = self.ax, self.window, self.points.shape[1]
        if dims > 2:
            title += (
                f"\n{dims} coordinates, projected"
                if self.projected
                else f"\n2 of {dims} coordinates shown"
            )
        unit = " (degrees)" * self.on_globe
        across, up = (plain(self._names[axis]) + unit for axis in self.dims)
        aspect = self._aspect(window)
        shape = window.size[1] / window.size[0] * aspect
        # Equal scales keep a ball round, but would flatten columns with unlike units.
        to_scale = 1 / _FLATTEST < shape < _FLATTEST if self._to_scale is None else self._to_scale
        if to_scale and not self.fixed:
            size = window.size * np.maximum(np.array([shape, 1 / shape]) / _FLATTEST, 1)
            window = Window(
                window.low - (size - window.size) / 2, window.high + (size - window.size) / 2
            )
        ax.set(xlim=window.extent[:2], ylim=window.extent[2:], xlabel=across, ylabel=up)
        ax.set_title(title)
        ax.ticklabel_format(useOffset=False, scilimits=(-5, 9))
        ax.locator_params(axis="x", nbins=6 if shape < 1.5 or not to_scale else 3)
        ax.set_aspect(aspect if to_scale else "auto")
        has_inset = np.all(self.window.size < self.whole.size / 2)
        if self._own_figure and to_scale:
            beside = self._legend_height + 2.2 * has_inset
            height = max(6.6 * max(shape, 1 / _FLATTEST), beside)
            figure_of(ax).set_figheight(min(height + 1.2, 8))
        if has_inset:
            self._inset(to_scale=to_scale)
        return figure_of(ax)

    def _aspect(self, window: Window) -> float:
        """The length of a unit upward over that of one across, in the middle of the window."""
        if not self.on_globe:
            return 1
        north = self.dims.index(0)
        if window.size[north] > 100:  # No one scale is true of a whole hemisphere.
            return 1
        east = np.cos(np.radians(np.clip((window.low + window.high)[north] / 2, -85, 85)))
        return float(1 / east if north else east)

    def _inset(self, *, to_scale: bool) -> None:
        window, whole = self.window, self.whole
        inset = self.ax.inset_axes((1.03, 0, 0.3, 0.3), xticks=[], yticks=[], anchor="SW")
        _cloud(inset, self.xy, whole, faint=False, small=True)
        inset.add_patch(Rectangle(tuple(window.low), *window.size, fill=False, ec=ORANGE))
        inset.plot(*(window.low + window.size / 2), "+", color=ORANGE, ms=12, clip_on=False)
        inset.set(xlim=whole.extent[:2], ylim=whole.extent[2:])
        inset.set_aspect(self._aspect(whole) if to_scale else "auto")
        inset.set_title("all points", fontsize="small")

    def legend(self, *entries: Any, **options: Any) -> None:
        """Beside the picture, where it hides nothing."""
        place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1)}
        legend = self.ax.legend(*entries, frameon=False, **place, **options)
        columns = options.get("ncols", 1)
        self._legend_height = 0.22 * (len(legend.texts) / columns + 2)
        if self._own_figure:
            letters = max(len(text.get_text()) for text in legend.texts)
            figure_of(self.ax).set_figwidth(7.4 + columns * (0.6 + 0.08 * letters))


def _principal_components(points: Array) -> Array:
    """The points along the two directions of most spread, after standardizing unlike columns."""
    unit = unit_of(points)
    sample = points[:: 1 + len(points) // _PROJECTION_ROWS].astype(np.float64) / unit
    spreads, centre = sample.std(axis=0), sample.mean(axis=0)
    if not spreads.any():
        return points[:, :2].astype(np.float64)
    weights = np.full(len(spreads), 1.0)
    if unlike := spreads.max() > _UNLIKE_SPREADS * np.median(spreads[spreads > 0]):
        weights = np.divide(
            1, spreads, out=np.zeros_like(weights), where=np.ptp(sample, axis=0) > 0
        )
    axes = np.linalg.svd((sample - centre) * weights, full_matrices=False)[2][:2]
    axes[axes.sum(axis=1) < 0] *= -1  # Their signs would differ from one solver to another.
    turn = (axes * weights).T
    return np.asarray((points @ (turn / unit) - centre @ turn) * (1 if unlike else unit))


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
