"""The tests that scipy installs for its k-d trees, run on ours.

Those that walk nodes pass because `tree`, `size` and `indices` are handed to scipy. They prove
that hand-over, and nothing about our searches.
"""

import importlib.util
import warnings
from unittest import mock

import nearz.scipy
import pytest
import scipy.spatial
from nearz._containers import ContainerIndex
from nearz.scipy.attributes import FromScipy

OURS = {"KDTree": nearz.scipy.KDTree, "cKDTree": nearz.scipy.cKDTree}

# Each must fail, and in this way.
EXPECTED_FAILURES = {
    "test_query_pairs_eps": (
        AssertionError,
        "rounding at a radius's edge: it counts on eps to take in pairs one ulp outside",
    ),
    "test_ckdtree_parallel": (
        pytest.fail.Exception,
        "internals: its last step breaks os.cpu_count and expects an error, but we never call that",
    ),
}

# They would pass, but only by running scipy's code.
NOT_OF_THE_TREES = {
    "Test_rectangle",
    "test_distance_l1",
    "test_distance_l2",
    "test_distance_linf",
    "test_distance_matrix",
    "test_distance_matrix_looping",
    "test_distance_vectorization",
}

BUILDING_NOTHING = {
    "test_kdtree_box_lower_bounds",
    "test_kdtree_comparisons",
    "test_the_suite_has_our_classes_and_scipy_keeps_its_own",
}


def load_suite():
    """A private copy of the module, which finds our classes when it imports scipy's."""
    spec = importlib.util.find_spec("scipy.spatial.tests.test_kdtree")
    module = importlib.util.module_from_spec(spec)
    with mock.patch.multiple(scipy.spatial, **OURS), warnings.catch_warnings():
        warnings.simplefilter("ignore", pytest.PytestUnknownMarkWarning)  # Marks of its plugins.
        spec.loader.exec_module(module)
    return module


suite = load_suite()
kdtree_type = suite.kdtree_type
TESTS = {
    name: test
    for name, test in vars(suite).items()
    if name.startswith(("test_", "Test")) and name not in NOT_OF_THE_TREES
}
globals().update(TESTS)
for name, (error, reason) in EXPECTED_FAILURES.items():
    pytest.mark.xfail(raises=error, reason=reason, strict=True)(TESTS[name])


@pytest.fixture(autouse=True)
def our_trees_are_under_test(request, monkeypatch):
    """Fails any of scipy's tests that builds no index of ours."""
    built = []

    def build(*arguments, **options):
        built.append(True)
        return ContainerIndex(*arguments, **options)

    monkeypatch.setattr("nearz.scipy.tree.ContainerIndex", build)
    # test_kdtree_weights looks at this private method before it comes to the public ones.
    private = FromScipy("cKDTree")
    private.__set_name__(OURS["cKDTree"], "_build_weights")
    monkeypatch.setattr(OURS["cKDTree"], "_build_weights", private, raising=False)
    yield
    assert built or request.function.__name__ in BUILDING_NOTHING


def test_the_suite_has_our_classes_and_scipy_keeps_its_own():
    for name, ours in OURS.items():
        assert getattr(suite, name) is ours
        assert ours is not getattr(scipy.spatial, name)
    assert len(TESTS) > 60
