"""Pictures of clusters and outliers."""

from typing import Unpack

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from nearz.plot import colours
from nearz.plot.canvas import MOST_DOTS, ORANGE, Canvas, Data, Options, dot_size

_MOST_KEYS = 10


def clusters(data: Data, labels: ArrayLike, **options: Unpack[Options]) -> Figure:
    """A colour for each cluster, and grey for noise. `labels` are those of `Index.clusters`."""
    canvas = Canvas(data, options, may_project=True)
    numbers = canvas.by_point(np.asarray(labels), "labels")
    if numbers.dtype.kind not in "iu":
        raise ValueError(f"labels must be integers, with -1 for noise, not {numbers.dtype}")
    noise = numbers < 0
    found, places, sizes = np.unique(numbers[~noise], return_inverse=True, return_counts=True)
    largest = np.argsort(-sizes, kind="stable")
    # The largest clusters keep their colours to themselves, so that the legend is unambiguous.
    shades, ranks = colours.palette(len(found)), largest.argsort()
    shared = max(len(shades) - _MOST_KEYS, 1)
    ranks = np.where(ranks < _MOST_KEYS, ranks, _MOST_KEYS + (ranks - _MOST_KEYS) % shared)
    painted = to_rgba_array([colours.PALE]).repeat(len(numbers), axis=0)
    painted[~noise] = shades[ranks[places]]
    canvas.coloured(painted, beneath=noise)

    names = [f"{found[each]} ({sizes[each]:,})" for each in largest[:_MOST_KEYS]]
    keys = np.vstack([shades[: len(names)], to_rgba_array([colours.PALE] * bool(noise.any()))])
    names += [f"noise ({noise.sum():,})"] * bool(noise.any())
    which = "largest clusters" if len(found) > _MOST_KEYS else "cluster"
    colours.legend(canvas, keys, names, f"{which} (points)")
    return canvas.finish(f"{len(found):,} cluster(s) among {len(numbers):,} points")


def outliers(data: Data, flags: ArrayLike, **options: Unpack[Options]) -> Figure:
    """The points whose flag is true, over all the others."""
    canvas = Canvas(data, options, may_project=True)
    far = canvas.by_point(np.asarray(flags, np.bool_), "flags")
    canvas.cloud(faint=True)
    x, y = canvas.xy[far & canvas.window.holds(canvas.xy)].T
    canvas.ax.scatter(x, y, dot_size(len(x)), ORANGE, lw=0, rasterized=len(x) > MOST_DOTS)
    names = [f"outliers ({far.sum():,})", f"others ({np.sum(~far):,})"]
    colours.legend(canvas, to_rgba_array([ORANGE, colours.PALE]), names, None)
    return canvas.finish(f"{far.sum():,} outlier(s) among {len(far):,} points")
