"""Runs the code of docs/recipes.md, and checks what it computes."""

import re
from pathlib import Path

import nearz
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

PAGE = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text(encoding="utf-8")
RANDOM = np.random.default_rng(0)
POINTS, QUERIES = RANDOM.random((300, 3)), RANDOM.random((200, 3))
GROUPS = (np.arange(300) < 100).astype(int)
FEATURES = POINTS + 10 * GROUPS[:, None]

# The other libraries' warnings are not ours to fail on.
pytestmark = pytest.mark.filterwarnings("ignore")


def run(heading):
    code = re.search(rf"^#+ {heading}.*?^```py\w*\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)[1]
    names = dict(nearz=nearz, np=np, points=POINTS, queries=QUERIES, X=FEATURES, y=GROUPS)
    exec(code, names)
    return names


def test_chamfer_distance():
    table = cdist(QUERIES, POINTS)
    assert_allclose(run("Chamfer")["chamfer"], table.min(0).mean() + table.min(1).mean())


def test_mutual_best_match():
    table = cdist(QUERIES, POINTS)
    both = (table == table.min(0)) & (table == table.min(1, keepdims=True))
    assert_array_equal(run("Mutual")["matches"], np.argwhere(both))


def test_icp_finds_the_motion():
    rotation, shift = Rotation.from_rotvec([0.03, -0.05, 0.02]).as_matrix(), [0.02, 0, -0.03]
    source = np.vstack([(POINTS - shift) @ rotation, [9, 9, 9]])
    found = run("Aligning")["icp"](source, POINTS, 0.2)
    assert_allclose(np.vstack(found), np.vstack([rotation, shift]), atol=1e-9)


def test_smote_makes_the_same_samples():
    imblearn = pytest.importorskip("imblearn.over_sampling")
    np.random.seed(0)  # noqa: NPY002  # SMOTE draws from this generator.
    balanced = run("SMOTE")["X_balanced"]
    assert_array_equal(balanced, imblearn.SMOTE(random_state=0).fit_resample(FEATURES, GROUPS)[0])


def test_scanpy_gets_the_exact_graph():
    pytest.importorskip("scanpy")
    graph = run("scanpy")["cells"].obsp["distances"]
    nearest = np.sort(cdist(FEATURES, FEATURES))[:, : graph[0].count_nonzero() + 1]
    assert nearest.shape[1] >= 15
    assert_allclose(np.ravel(graph.sum(axis=1)), nearest.sum(axis=1), rtol=1e-6)


@pytest.mark.parametrize(("heading", "module"), [("openTSNE", "openTSNE"), ("UMAP", "umap")])
def test_an_embedding_keeps_the_groups_apart(heading, module):
    pytest.importorskip(module)
    embedding = np.asarray(run(heading)["embedding"])
    assert_array_equal(GROUPS[nearz.Index(embedding).graph(1).ids[:, 0]], GROUPS)
