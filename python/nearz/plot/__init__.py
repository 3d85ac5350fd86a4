"""Pictures of points, searches, indexes, clusters and predictions.

Each function returns a matplotlib figure: call its `savefig`. They take an index, or points to
index with the defaults, and share the keywords of `Options`.
"""

from nearz.extras import require

require("matplotlib", "plot", "drawing pictures")

from nearz.plot.canvas import Options  # noqa: E402
from nearz.plot.groups import clusters, outliers  # noqa: E402
from nearz.plot.labelled import points, regions, scores  # noqa: E402
from nearz.plot.search import graph, neighbors  # noqa: E402
from nearz.plot.structure import cells, zcurve  # noqa: E402

__all__ = [
    "Options",
    "cells",
    "clusters",
    "graph",
    "neighbors",
    "outliers",
    "points",
    "regions",
    "scores",
    "zcurve",
]
