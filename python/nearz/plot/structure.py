"""Pictures of how an index arranges points: the Z-curve and the cells of a tree."""

from typing import Unpack

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from nearz import Index, morton
from nearz.plot.canvas import Canvas, Data, Options, Window, figure_of

_MOST_STOPS = 1500
_MOST_CELLS = 1500
_BITS = 32
_ON_SPHERE = ("haversine", "cosine")


def zcurve(data: Data, **options: Unpack[Options]) -> Figure:
    """The Z-curve of the two drawn coordinates. Among many points, it joins cells of them."""
    canvas = Canvas(data, options)
    xy = canvas.xy[canvas.in_view()]
    bounds = Window.around(canvas.xy, margin=1e-9)
    grid = ((xy - bounds.low) / bounds.size.max() * 2**_BITS).clip(0, 2**_BITS - 1)
    keys = morton.encode(grid.astype(np.uint32))[:, 0]
    order = keys.argsort()
    stops, keys = xy[order], keys[order]
    title = f"The Z-curve through {len(xy):,} points"
    if len(xy) > _MOST_STOPS:
        # Neighbours on the curve part at the level of their keys' highest differing pair of bits.
        levels = (np.frexp((keys[1:] ^ keys[:-1]).astype(np.float64))[1] + 1) // 2
        finest = np.partition(levels, -_MOST_STOPS)[-_MOST_STOPS]
        starts = np.append(0, np.flatnonzero(levels > finest) + 1)
        stops = np.add.reduceat(stops, starts) / np.diff(starts, append=len(xy))[:, None]
        title += f", in {len(stops):,} cells"

    canvas.cloud(faint=len(xy) > _MOST_STOPS)
    steps = np.stack([stops[:-1], stops[1:]], axis=1)
    curve = LineCollection(list(steps), array=np.linspace(0, 1, len(steps)), linewidths=1.2)
    curve.set_clim(0, 1.1)  # The colour map ends too pale to see.
    canvas.ax.add_collection(curve)
    bar = figure_of(canvas.ax).colorbar(curve, ax=canvas.ax, shrink=0.4, anchor=(0, 1))
    bar.set_ticks([0, 1.1], labels=["start", "end"])
    return canvas.finish(title)


def cells(data: Data, **options: Unpack[Options]) -> Figure:
    """The tight boxes of a tree's nodes, as far down as they can be told apart.

    A tree in two plain coordinates is drawn as it is. In more, its boxes would hide each other,
    so the picture is of a new tree over the two drawn coordinates, as it is after a removal.
    """
    canvas = Canvas(data, options)
    given = data if isinstance(data, Index) else None
    engine = "kdtree" if given is None or given.engine == "scan" else given.engine
    flat = given is not None and given.dims == 2 and given.metric not in _ON_SPHERE
    if given and flat and given.engine == engine and len(given) == given.id_count:
        index, dims = given, canvas.dims
    else:
        index, dims = Index(canvas.xy, engine=engine), [0, 1]
    tree = index.tree()
    low, high = tree.low[:, dims], tree.high[:, dims]
    seen = np.all((low <= canvas.window.high) & (high >= canvas.window.low), axis=1)
    # The cells at a depth are its nodes and the leaves above it.
    depths = int(tree.depth.max()) + 1
    inner, leaves = (
        np.bincount(tree.depth[seen & (tree.is_leaf == leaf)], minlength=depths)
        for leaf in (False, True)
    )
    depth = int(np.flatnonzero(inner + leaves.cumsum() <= _MOST_CELLS)[-1])
    lowest = seen & ((tree.depth == depth) | (tree.is_leaf & (tree.depth < depth)))
    corners = np.stack([low, high], axis=1)[:, [[0, 0], [1, 0], [1, 1], [0, 1]], [0, 1]]

    canvas.cloud(faint=len(canvas.xy) > 5000)
    colours = colormaps["tab10"](np.arange(np.count_nonzero(lowest)) % 10)
    fills = colours * [1, 1, 1, 0.22]
    canvas.ax.add_collection(PolyCollection(list(corners[lowest]), fc=fills, ec=colours, lw=0.6))
    above = seen & ~tree.is_leaf & (tree.depth < depth)
    widths = 1.6 / np.maximum(tree.depth[above], 1)
    canvas.ax.add_collection(PolyCollection(list(corners[above]), fc="none", ec="#222", lw=widths))
    name = "k-d" if index.engine == "kdtree" else "Z-curve"
    part = "leaves" if tree.is_leaf[lowest].all() else f"cells at depth {depth} of {depths - 1}"
    return canvas.finish(f"The {name} tree of {len(index):,} points: {len(colours):,} {part}")
