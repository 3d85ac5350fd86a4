"""scikit-learn's own checks and installed tests, on our estimators."""

import os
import re
import subprocess
import sys
from pathlib import Path

import nearz.sklearn
import pytest
from sklearn.utils.estimator_checks import check_estimator

ESTIMATORS = [name for name in nearz.sklearn.__all__ if name[0].isupper() and "Tree" not in name]
MODULES = [
    "neighbors.tests.test_neighbors",
    "neighbors.tests.test_graph",
    "neighbors.tests.test_neighbors_pipeline",
    "neighbors.tests.test_neighbors_tree",
    "neighbors.tests.test_lof",
    "cluster.tests.test_dbscan",
    "cluster.tests.test_hdbscan",
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_estimator_checks(name):
    results = check_estimator(getattr(nearz.sklearn, name)(), on_fail=None)
    failed = {row["check_name"]: row["exception"] for row in results if row["status"] == "failed"}
    assert failed == {}
    assert sum(row["status"] == "passed" for row in results) > 35


def test_installed_suite(tmp_path):
    """upstream_sklearn.py swaps the classes, and lists the tests that must fail."""
    modules = [f"sklearn.{name}" for name in MODULES]
    options = ["-q", "-p", "upstream_sklearn", "-p", "no:cacheprovider", "--disable-warnings"]
    variables = {
        "PYTHONPATH": str(Path(__file__).parent),
        "SKLEARN_RUN_FLOAT32_TESTS": "1",
        "OMP_NUM_THREADS": "1",  # Spinning workers make small tests slow on a busy machine.
    }
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "--pyargs", *modules],
        cwd=tmp_path,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > 900
    # The answers came from our library, and not from the classes that ours inherit from.
    calls = dict(re.findall(r"(\w+)=(\d+)", re.search("nearz calls: (.*)", done.stdout)[1]))
    assert int(calls.pop("clusters")) >= 10
    assert calls.keys() == {"build", "query", "graph", "within", "classify", "regress", "hdbscan"}
    assert min(map(int, calls.values())) >= 20
