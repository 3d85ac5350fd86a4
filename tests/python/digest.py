"""One hash of many answers, to compare between processes, processors and releases."""

import hashlib

import nearz
import numpy as np

CASES = [(np.float32, np.float32), (np.float64, np.float64), (np.float32, np.float64)]


def hashed_values(label, rows, dims, levels):
    """From a hash, as NumPy's random streams may change between its versions."""
    words = np.frombuffer(hashlib.shake_128(label).digest(4 * rows * dims), "<u4")
    return (words % levels / 10).reshape(rows, dims)


def digest(graph, query):
    """`graph(points, k)` and `query(points, queries, k)` each return distances and ids."""
    total = hashlib.sha256()
    for point_type, query_type in CASES:
        for dims, levels, k in [(2, 2**30, 16), (4, 40, 7), (5, 2, 6), (19, 1000, 140)]:
            points = hashed_values(b"points", 300, dims, levels).astype(point_type)
            queries = hashed_values(b"queries", 70, dims, levels).astype(query_type)
            for part in (*graph(points, k), *query(points, queries, k)):
                total.update(part.tobytes())
    return total.hexdigest()[:16]


def library_digest(engine):
    return digest(
        lambda points, k: nearz.Index(points, engine=engine).graph(k),
        lambda points, queries, k: nearz.Index(points, engine=engine).query(queries, k),
    )


def spaces_digest(engine):
    """Of the other spaces. Haversine rests on libm, so this is the same on one platform only."""
    total = hashlib.sha256()
    spaces = [("minkowski", 2.5, None), ("minkowski", 90, 7.3), ("euclidean", None, 7.3)]
    for metric, p, box in [*spaces, ("cosine", None, None), ("haversine", None, None)]:
        for point_type, query_type in CASES:
            dims = 2 if metric == "haversine" else 9
            points = hashed_values(b"points", 300, dims, 900).astype(point_type)
            queries = hashed_values(b"queries", 20, dims, 900).astype(query_type)
            index = nearz.Index(points, metric=metric, p=p, box=box, engine=engine)
            nearest = index.query(queries, 9)
            for part in (*nearest, *index.within(queries, nearest.distances[:, -1])):
                total.update(part.tobytes())
    return total.hexdigest()[:16]
