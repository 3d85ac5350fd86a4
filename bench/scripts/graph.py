"""`nearz graph` with polars. Arguments: TREE OUTPUT POINTS DELIMITER DECIMAL."""

import sys

import numpy as np
import polars as pl
from peer_trees import nearest

tree, output, source, delimiter, decimal = sys.argv[1:]
table = pl.read_csv(source, separator=delimiter, decimal_comma=decimal == ",")
distances, ids = nearest(tree, table.to_numpy(order="c"), None, 5)
edges = {
    "query": np.arange(len(ids)).repeat(5),
    "rank": np.tile(np.arange(1, 6), len(ids)),
    "neighbor": ids.ravel(),
    "distance": distances.ravel(),
}
pl.DataFrame(edges).write_csv(output)
