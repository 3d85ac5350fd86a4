"""The pickles in saved/, which every later release must open. Run this to add those of a release.

A file that exists is never written again: it stands for those that users have on their disks.
"""

import pickle

import nearz
import nearz.scipy
import nearz.sklearn
import numpy as np
from digest import hashed_values
from saved_files import FOLDER, QUERIES

POINTS = hashed_values(b"points", 40, 2, 900)
LABELS = np.array(["east", "west", "north"])[np.arange(40) % 3]
TARGETS = np.arange(40.0)


def changed_index():
    index = nearz.Index(POINTS, metric="haversine", threads=1)
    index.add(QUERIES)
    index.remove([0, 41])
    return index


def used_tree():
    tree = nearz.scipy.KDTree(POINTS)
    tree.query_pairs(5.0)
    return tree


# How to make each object, and what to ask it.
CASES = {
    "index": (lambda: nearz.Index(np.float32(POINTS)), lambda index: index.query(QUERIES, 3).ids),
    "changed": (changed_index, lambda index: index.graph(2).ids),
    "neighbors": (lambda: nearz.Index(POINTS).graph(2), lambda neighbors: neighbors.ids),
    "classifier": (
        lambda: nearz.Classifier(nearz.Index(POINTS), LABELS, sample_weights=TARGETS),
        lambda model: model.predict(QUERIES, 3, default="none"),
    ),
    "regressor": (
        lambda: nearz.Regressor(nearz.Index(POINTS), TARGETS, weights="distance"),
        lambda model: model.predict(QUERIES, 3),
    ),
    "scipy": (used_tree, lambda tree: tree.query_ball_point(QUERIES[0], 20.0)),
    "sklearn-classifier": (
        lambda: nearz.sklearn.KNeighborsClassifier(3).fit(POINTS, LABELS),
        lambda model: model.predict(QUERIES),
    ),
    "sklearn-haversine": (
        lambda: nearz.sklearn.NearestNeighbors(metric="haversine").fit(np.radians(POINTS)),
        lambda model: model.radius_neighbors_graph(radius=0.3).toarray(),
    ),
}

if __name__ == "__main__":
    for name, (make, _) in CASES.items():
        if not (path := FOLDER / f"{nearz.__version__}-{name}.pickle").exists():
            path.write_bytes(pickle.dumps(make()))
