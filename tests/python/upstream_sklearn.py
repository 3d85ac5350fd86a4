"""A pytest plugin that puts our estimators under scikit-learn's own installed tests."""

from collections import Counter

import nearz.sklearn
import pytest
from nearz import _core
from sklearn import neighbors

# Tests that must fail, by the start of their names, each with its reason.
EXCLUDED = {
    "test_k_and_radius_neighbors_duplicates[": "of equidistant points, we return the lowest id",
}

REPLACED = [name for name in nearz.sklearn.__all__ if hasattr(neighbors, name)]
calls = Counter()


def counted(name):
    function = getattr(_core, name)

    def count(*arguments):
        calls[name] += 1
        return function(*arguments)

    return count


def pytest_configure():
    for name in REPLACED:
        setattr(neighbors, name, getattr(nearz.sklearn, name))
    for name in ("build", "query", "graph", "within", "classify", "regress"):
        setattr(_core, name, counted(name))


def pytest_collection_modifyitems(items):
    for module in {item.module for item in items}:
        for name in REPLACED:
            used = getattr(module, name, getattr(neighbors, name))
            assert used.__module__.startswith("nearz.sklearn"), (module, name)
    for item in items:
        for start, reason in EXCLUDED.items():
            if item.name.startswith(start):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line("nearz calls: " + " ".join(f"{a}={b}" for a, b in calls.items()))
