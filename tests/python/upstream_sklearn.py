"""A pytest plugin that puts our estimators under scikit-learn's own installed tests."""

from collections import Counter

import nearz.sklearn
import pytest
from nearz import _core
from sklearn import cluster, neighbors
from sklearn.cluster import _dbscan
from sklearn.neighbors import _ball_tree, _kd_tree

# Tests that must fail, by the start of their names, each with its reason.
EXCLUDED = {
    "test_k_and_radius_neighbors_duplicates[": "of equidistant points, we return the lowest id",
}

# The trees' tests, and the function dbscan, take the classes from private modules.
PLACES = [
    (module, name)
    for module in (neighbors, cluster, _dbscan, _kd_tree, _ball_tree)
    for name in nearz.sklearn.__all__
    if hasattr(module, name)
]
calls = Counter()


def counted(name):
    function = getattr(_core, name)

    def count(*arguments):
        calls[name] += 1
        return function(*arguments)

    return count


def pytest_configure():
    for module, name in PLACES:
        setattr(module, name, getattr(nearz.sklearn, name))
    for name in ("build", "query", "graph", "within", "classify", "regress", "clusters", "hdbscan"):
        setattr(_core, name, counted(name))


def pytest_collection_modifyitems(items):
    for module in {item.module for item in items}:
        for place, name in PLACES:
            used = getattr(module, name, getattr(place, name))
            assert used.__module__.startswith("nearz.sklearn"), (module, name)
    for item in items:
        for start, reason in EXCLUDED.items():
            if item.name.startswith(start):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line("nearz calls: " + " ".join(f"{a}={b}" for a, b in calls.items()))
