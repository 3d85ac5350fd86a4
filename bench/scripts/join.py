"""`nearz join` with polars. Arguments: TREE OUTPUT POINTS QUERIES."""

import sys

import numpy as np
import polars as pl
from peer_trees import nearest

EARTH_RADIUS = 6_371_008.8


def places(table):
    """Positions on the globe become unit vectors, which any tree can search."""
    if "lat" not in table.columns:
        return table.select("x", "y").to_numpy(order="c")
    lat, lon = pl.col("lat").radians(), pl.col("lon").radians()
    vectors = table.select(x=lat.cos() * lon.cos(), y=lat.cos() * lon.sin(), z=lat.sin())
    return vectors.to_numpy(order="c")


tree, output, *files = sys.argv[1:]
points, queries = (pl.read_csv(name, schema_overrides={"zip": pl.String}) for name in files)
distances, ids = (each[:, 0] for each in nearest(tree, places(points), places(queries), 1))
if "lat" in points.columns:
    distances = 2 * EARTH_RADIUS * np.arcsin(distances / 2)
matched = points[ids].rename(lambda name: "neighbor_" * (name in queries.columns) + name)
queries.with_columns(distance=distances).hstack(matched).write_csv(output)
