"""Pictures of labels and predictions."""

from collections.abc import Callable, Sequence
from typing import Unpack

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from nearz import ChosenK, Classifier, Index, Regressor
from nearz._labels import as_labels
from nearz._predict import Weights
from nearz.plot.canvas import (
    BLUE,
    MOST_DOTS,
    ORANGE,
    Array,
    Canvas,
    Data,
    Options,
    as_index,
    dot_size,
    figure_of,
    grid_side,
    new_axes,
    plain,
)
from nearz.scaling import standardizer

# Okabe and Ito's colours, which the colour-blind can tell apart.
_FEW_COLOURS = (BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", ORANGE, "#f0e442")
_MOST_KEYS = 20
_REGION_SIDE = 500
_REGION_DOTS = 2000


def points(
    data: Data,
    labels: ArrayLike | None = None,
    *,
    classes: Sequence[str] | None = None,
    regress: bool = False,
    **options: Unpack[Options],
) -> Figure:
    """The points, or their density if they are many. `labels` colour them, as in `regions`."""
    canvas = Canvas(data, options)
    title = f"{len(canvas.xy):,} points"
    rows = canvas.in_view()
    if labels is None:
        canvas.cloud()
        return canvas.finish(title + (" (darker is denser)" if len(rows) > MOST_DOTS else ""))
    values, paint = _colour_key(canvas, data, labels, classes, regress)
    xy, colours = canvas.xy[rows], paint(values[rows])
    if len(rows) <= MOST_DOTS:
        size = dot_size(len(rows))
        canvas.ax.scatter(xy[:, 0], xy[:, 1], size, colours, lw=0, rasterized=len(rows) > 5000)
    else:  # Each pixel takes the mean colour of its points.
        side = grid_side(len(rows))
        pixels = canvas.window.pixels(xy, side)
        sums = np.column_stack([np.bincount(pixels, each, side * side) for each in colours.T])
        image = (sums / np.maximum(sums[:, 3:], 1)).reshape(side, side, 4)
        canvas.ax.imshow(image, extent=canvas.window.extent, origin="lower")
    return canvas.finish(title)


def regions(
    data: Data,
    labels: ArrayLike,
    k: int = 5,
    *,
    classes: Sequence[str] | None = None,
    regress: bool = False,
    weights: Weights = "uniform",
    standardize: bool = False,
    **options: Unpack[Options],
) -> Figure:
    """What each place would be predicted as, from the two drawn coordinates alone.

    `classes` names the distinct labels, in sorted order. With `regress`, they are quantities.
    """
    given = as_index(data)
    canvas = Canvas(given, options)
    values, paint = _colour_key(canvas, given, labels, classes, regress)
    window = canvas.window
    centres = (np.arange(_REGION_SIDE) + 0.5) / _REGION_SIDE
    places = window.low + window.size * np.stack(np.meshgrid(centres, centres), -1).reshape(-1, 2)
    # The index wants its coordinates in their own order: latitude first.
    own = np.argsort(canvas.dims)
    known, places = canvas.xy[:, own], places[:, own]
    if canvas.on_globe:
        places[:, 0] = places[:, 0].clip(-90, 90)
    if standardize:
        if canvas.on_globe or given.box is not None:
            raise ValueError("standardize does not go with the globe or a periodic box")
        scale = standardizer(known)
        known, places = scale(known), scale(places)
    box = None if given.box is None else given.box[sorted(canvas.dims)]
    index = Index(known, metric=given.metric, p=given.p, box=box)
    model = (Regressor if regress else Classifier)(index, values, weights=weights)
    image = paint(model.predict(places, k)).reshape(_REGION_SIDE, _REGION_SIDE, 4)

    rows = canvas.in_view()
    title = f"{'Predictions' if regress else 'Decision regions'}, k = {k}"
    if len(rows) > _REGION_DOTS:
        title += f"; {_REGION_DOTS:,} of {len(rows):,} points drawn"
        rows = np.random.default_rng(0).choice(rows, _REGION_DOTS, replace=False)
    canvas.ax.imshow(image, alpha=0.8 if regress else 0.3, extent=window.extent, origin="lower")
    x, y = canvas.xy[rows].T
    canvas.ax.scatter(x, y, 1.4 * dot_size(len(rows)), paint(values[rows]), ec="white", lw=0.4)
    return canvas.finish(title)


def scores(chosen: ChosenK, *, regress: bool = False, ax: Axes | None = None) -> Figure:
    """What `choose_k` found: accuracy against k or, with `regress`, the root mean squared error."""
    axes = new_axes(ax)
    if ax is None:
        figure_of(axes).set_figheight(4.5)
    values = np.sqrt(chosen.scores) if regress else chosen.scores
    name, best = "RMSE" if regress else "accuracy", values[chosen.k - 1]
    axes.plot(np.arange(1, len(values) + 1), values, ".-", color=BLUE)
    axes.plot(chosen.k, best, "o", color=ORANGE, markersize=9)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="k", ylabel=f"leave-one-out {name}")
    axes.set_title(f"The best k is {chosen.k}, with {name} {best:.4g}")
    axes.grid(alpha=0.3)
    return figure_of(axes)


def _colour_key(
    canvas: Canvas, data: Data, labels: ArrayLike, classes: Sequence[str] | None, regress: bool
) -> tuple[Array, Callable[[Array], Array]]:
    """Draws the key, and returns a number for each point and the map from those to colours."""
    values = as_labels(labels)
    count = data.id_count if isinstance(data, Index) else len(canvas.xy)
    if values.shape != (count,):
        raise ValueError(f"labels must have shape ({count},), not {values.shape}")
    if isinstance(data, Index):
        values = values[data.ids()]
    if regress:
        scale = ScalarMappable(Normalize(values.min(), values.max()))
        figure_of(canvas.ax).colorbar(scale, ax=canvas.ax, shrink=0.6, anchor=(0, 1))
        return values, lambda quantities: np.asarray(scale.to_rgba(quantities))

    distinct, numbers = np.unique(values, return_inverse=True)
    if len(distinct) <= len(_FEW_COLOURS):
        palette = to_rgba_array(_FEW_COLOURS)
    else:  # The strong colours first, and then their pale twins.
        palette = colormaps["tab20"](np.r_[0:20:2, 1:20:2])
    if len(distinct) <= _MOST_KEYS:
        keys = [Line2D([], [], marker="o", ls="", color=c) for c in palette[: len(distinct)]]
        canvas.legend(keys, [plain(name) for name in classes or distinct])
    return numbers, lambda some: palette[some % len(palette)]
