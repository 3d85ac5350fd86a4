"""Pictures of searches: one query's neighbours, and the graph."""

from math import inf
from typing import Unpack

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from nearz import Index
from nearz._inputs import as_floats
from nearz._metrics import metric_info
from nearz.plot.canvas import (
    BLUE,
    MOST_DOTS,
    ORANGE,
    Array,
    Canvas,
    Data,
    Options,
    Window,
    as_index,
    dot_size,
)

_MOST_SPOKES = 100
_READABLE_EDGES = 6000
_MOST_EDGES = 200_000


def neighbors(
    data: Data,
    query: ArrayLike,
    k: int | None = None,
    *,
    radius: float | None = None,
    **options: Unpack[Options],
) -> Figure:
    """The `k` nearest to `query` (5 by default), those within `radius`, or both; and their ball.

    A ball that would be too small to see is shown close up.
    """
    index = as_index(data)
    canvas = Canvas(index, options)
    place = as_floats(index._by_name(query, "query"), "query").astype(np.float64)
    if place.shape != (index.dims,):
        raise ValueError(f"the query must have shape ({index.dims},), not {place.shape}")
    if k is None and radius is not None:
        ids, reach = index.within(place, radius).ids, radius
    else:
        k = min(5 if k is None else k, len(index))
        distances, ids = index.query(place, k, max_distance=inf if radius is None else radius)
        ids = ids[distances < inf]
        reach = float(distances[-1]) if len(ids) == k or radius is None else radius
    centre = place[canvas.dims]
    found = _nearest_images(index, canvas, centre, canvas.xy[np.searchsorted(index.ids(), ids)])
    outline = _ball(index, place, reach, canvas.dims)
    if not canvas.fixed:
        ball = np.vstack([centre, found, outline])
        close = Window.around(ball, margin=0.6)
        small = reach > 0 and np.all(close.size < canvas.whole.size / 4)
        canvas.window = close if small else Window.around(np.vstack([ball, *canvas.whole]), 0.01)

    ax = canvas.ax
    canvas.cloud(faint=True)
    if len(outline):
        ax.fill(*outline.T, fc=(BLUE, 0.08), ec=BLUE, ls="--", label="search ball")
    if len(found) <= _MOST_SPOKES:
        _segments(canvas, np.broadcast_to(centre, found.shape), found, width=0.7)
    dots = found[:: len(found) // MOST_DOTS + 1]
    size = 1.5 * dot_size(len(dots))
    ax.scatter(dots[:, 0], dots[:, 1], size, BLUE, linewidths=0, zorder=3, label="neighbours")
    ax.plot(*centre, "*", color=ORANGE, markersize=14, zorder=4, label="query")
    canvas.legend()
    unit = f" {index.unit}" if index.unit else ""
    return canvas.finish(f"{len(ids):,} neighbour(s) within {reach:,.7g}{unit} ({index.metric})")


def graph(data: Data, k: int = 5, **options: Unpack[Options]) -> Figure:
    """An edge from each point to its `k` nearest. A large graph is shown close up."""
    index = as_index(data)
    canvas = Canvas(index, options, may_project=True)
    k = min(k, max(len(index) - 1, 1))
    readable = max(_READABLE_EDGES // max(k, 1), 2)
    if not canvas.fixed and len(index) > 2 * readable:
        canvas.window = _middle(canvas, readable)
    rows = canvas.in_view()
    title = f"Edges to the {k} nearest ({index.metric})"
    if len(rows) < len(index):
        title += f", for {len(rows):,} of {len(index):,} points"
    if step := len(rows) * k // _MOST_EDGES:
        rows = rows[:: step + 1]
        title += f"; 1 in {step + 1} drawn"

    # Querying only the rows in view is quicker than the whole graph. A point is dropped from its
    # own row by id. If duplicates have pushed it out of the k + 1, the last is dropped instead.
    live = index.ids()
    distances, ids = index.query(canvas.points[rows], k + 1)
    others = ids != live[rows, None]
    row, slot = np.nonzero(others & (others.cumsum(axis=1) <= k) & (distances < inf))
    starts, ends = canvas.xy[rows[row]], canvas.xy[np.searchsorted(live, ids[row, slot])]
    width = 0.9 if len(starts) < 2000 else 0.5
    _segments(canvas, starts, _nearest_images(index, canvas, starts, ends), width=width)
    canvas.cloud()
    return canvas.finish(title)


def _middle(canvas: Canvas, count: int) -> Window:
    """A window of about `count` points, round one near their median."""
    xy, size = canvas.xy, canvas.whole.size
    scale = size if size.max() > 5 * size.min() else np.ones(2)

    def steps_from(place: Array) -> Array:
        return np.asarray(np.maximum(*(np.abs(xy - place) / scale).T))

    centre = xy[steps_from(np.median(xy[:: len(xy) // 10_000 + 1], axis=0)).argmin()]
    half = np.partition(steps_from(centre), count)[count] * scale
    return Window(centre - half, centre + half) if np.all(centre + half > centre) else canvas.whole


def _segments(canvas: Canvas, starts: Array, ends: Array, *, width: float) -> None:
    """One line with gaps draws far faster than many lines."""
    path = np.stack([starts, ends, np.full_like(ends, np.nan)], axis=1).reshape(-1, 2)
    many = len(starts) > 4 * _READABLE_EDGES
    canvas.ax.plot(*path.T, color=BLUE, linewidth=width, alpha=0.7, zorder=0.9, rasterized=many)


def _nearest_images(index: Index, canvas: Canvas, starts: Array, ends: Array) -> Array:
    """Moves each end by whole periods, so that an edge crosses the seam and not the picture."""
    box = (0, 360) if canvas.on_globe else index.box
    if box is None:
        return ends
    periods = np.asarray(box, np.float64)[canvas.dims]
    return np.asarray(ends - periods * np.round((ends - starts) / np.where(periods, periods, inf)))


def _ball(index: Index, place: Array, reach: float, dims: list[int]) -> Array:
    """The outline of the ball's shadow on the drawn coordinates, where it has a bounded one."""
    turn = np.linspace(0, 2 * np.pi, 361)
    if index.metric in ("cosine", "inner_product") or reach == inf:
        return np.empty((0, 2))
    if index.metric != "haversine":
        circle = np.column_stack([np.cos(turn), np.sin(turn)])
        square = circle / np.abs(circle).max(axis=1, keepdims=True)  # Large powers stay in range.
        lengths = np.linalg.norm(
            square, metric_info(index.metric).p or index.p, axis=1, keepdims=True
        )
        return np.asarray(place[dims] + reach * square / lengths)
    pole = Index([[90, 0]], metric=index.metric, unit=index.unit)
    right_angle = pole.query([0, 0]).distances.item()  # in the index's unit
    arc, start = reach / right_angle * np.pi / 2, np.radians(place[0])
    if abs(start) + arc >= np.pi / 2:  # Round a pole it is no closed curve on the map.
        return np.empty((0, 2))
    sine = np.sin(start) * np.cos(arc) + np.cos(start) * np.sin(arc) * np.cos(turn)
    east = np.arcsin(np.sin(turn) * np.sin(arc) / np.sqrt(1 - sine**2))
    return np.column_stack([np.degrees(np.arcsin(sine)), place[1] + np.degrees(east)])[:, dims]
