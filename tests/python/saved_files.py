"""The index files in saved/, which every later release must open. Run this to add new ones.

A file that exists is never written again: it stands for those that users have on their disks.
"""

import json
from pathlib import Path

import nearz
import numpy as np
from digest import hashed_values

FOLDER = Path(__file__).parent / "saved"
CASES = {
    "zcurve": ("f4", {"engine": "zcurve"}),
    "kdtree": ("f8", {"engine": "kdtree", "metric": "manhattan"}),
    "scan": ("f4", {"engine": "scan", "metric": "minkowski", "p": 3}),
    "changed": ("f8", {"metric": "chebyshev"}),
    "periodic": ("f4", {"engine": "zcurve", "box": [7.3, 0]}),
    "cosine": ("f4", {"engine": "kdtree", "metric": "cosine"}),
    "haversine": ("f8", {"engine": "zcurve", "metric": "haversine"}),
    "centred": ("f8", {"engine": "zcurve", "box": [90, 0]}),
    "kilometres": ("f8", {"engine": "zcurve", "metric": "haversine", "unit": "km"}),
    "inner_product": ("f4", {"metric": "inner_product"}),
    "uint8": ("u1", {"engine": "scan"}),
    "int8": ("i1", {"engine": "scan", "metric": "inner_product"}),
    "float16": ("f2", {"engine": "scan", "metric": "cosine"}),
    "float32_in_doubles": ("f4", {"engine": "scan", "dtype": np.float64}),
}
VERSIONS = {name: 1 if place < 7 else 2 for place, name in enumerate(CASES)}
QUERIES = hashed_values(b"queries", 3, 2, 900)


def build(name):
    dtype, options = CASES[name]
    count = 600 if name == "zcurve" else 70  # The first has inner nodes below its top ones.
    points = hashed_values(b"points", count, 2, 900) - (45 if name in ("centred", "int8") else 0)
    index = nearz.Index(points.astype(dtype), **options)
    if name == "changed":
        index.add(np.r_[QUERIES, QUERIES])
        index.remove([0, 9, 70, 75])
    if name == "int8":
        index.remove([3])
    return index


def path_of(name):
    return FOLDER / f"v{VERSIONS[name]}-{name}.nearz"


def answers(index):
    distances, ids = index.query(QUERIES, 4)
    return {"ids": ids.tolist(), "distances": distances.tolist()}


if __name__ == "__main__":
    for name in CASES:
        if not (path := path_of(name)).exists():
            build(name).save(path, metadata=name.encode())
            path.with_suffix(".json").write_text(json.dumps(answers(build(name))) + "\n")
