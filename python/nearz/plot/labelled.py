"""Pictures of labels and predictions."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from nearz import ChosenK, Classifier, Index, Regressor
from nearz._labels import as_labels
from nearz._predict import Weights
from nearz.plot import colours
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
    new_axes,
)
from nearz.scaling import Standardizer, looks_measured

_REGION_SIDE = 500
_REGION_DOTS = 2000


def points(
    data: Data,
    labels: ArrayLike | None = None,
    *,
    classes: Sequence[str] | None = None,
    regress: bool | None = None,
    label: str | None = None,
    **options: Unpack[Options],
) -> Figure:
    """The points, or their density if they are many. `labels` colour them, as in `regions`."""
    canvas = Canvas(data, options, may_project=True)
    title = f"{len(canvas.xy):,} points"
    rows = canvas.in_view()
    if labels is None:
        canvas.cloud()
        return canvas.finish(title + (" (darker is denser)" if len(rows) > MOST_DOTS else ""))
    values, paint, _ = _colour_key(canvas, labels, classes, regress, label)
    canvas.coloured(paint(values))
    return canvas.finish(title)


def regions(
    data: Data,
    labels: ArrayLike,
    k: int = 5,
    *,
    classes: Sequence[str] | None = None,
    regress: bool | None = None,
    label: str | None = None,
    weights: Weights = "uniform",
    standardize: bool = False,
    **options: Unpack[Options],
) -> Figure:
    """What each place would be predicted as, from the two drawn coordinates alone.

    `classes` names the distinct labels, in sorted order. With `regress` they are quantities, as
    numbers that look measured are by default. `label` is the title of the legend or colour bar.
    """
    given = as_index(data)
    canvas = Canvas(given, options, may_project=True)
    values, paint, regress = _colour_key(canvas, labels, classes, regress, label)
    window = canvas.window
    centres = (np.arange(_REGION_SIDE) + 0.5) / _REGION_SIDE
    places = window.low + window.size * np.stack(np.meshgrid(centres, centres), -1).reshape(-1, 2)
    # The index wants its coordinates in their own order: latitude first.
    own = np.argsort(canvas.dims)
    known, places = canvas.xy[:, own], places[:, own]
    if canvas.on_globe:
        places[:, 0] = places[:, 0].clip(-90, 90)
    if standardize and not canvas.projected:
        if canvas.on_globe or given.box is not None:
            raise ValueError("standardize does not go with the globe or a periodic box")
        scale = Standardizer.of(known)
        known, places = scale(known), scale(places)
    box = None if given.box is None else given.box[sorted(canvas.dims)]
    index = (
        Index(known) if canvas.projected else Index(known, metric=given.metric, p=given.p, box=box)
    )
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
    canvas: Canvas,
    labels: ArrayLike,
    classes: Sequence[str] | None,
    regress: bool | None,
    title: str | None,
) -> tuple[Array, colours.Paint, bool]:
    """Draws the key. Returns each point's number, their colours, and whether they are measured."""
    values = canvas.by_point(as_labels(labels), "labels")
    if regress is None:
        regress = classes is None and values.dtype.kind in "iuf" and looks_measured(values)
    if regress:
        return values, colours.of_quantities(canvas, values, title), True
    distinct, numbers = np.unique(values, return_inverse=True)
    return numbers, colours.of_classes(canvas, numbers, classes or distinct.tolist(), title), False
