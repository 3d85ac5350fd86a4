"""nearz.sklearn beside scikit-learn, and inside its tools."""

import pickle

import nearz.sklearn as ours
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix, issparse
from sklearn import config_context
from sklearn import neighbors as theirs
from sklearn.base import clone
from sklearn.cluster import DBSCAN
from sklearn.manifold import TSNE, Isomap
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

# Each with a radius that holds some of the points.
METRICS = [
    ({}, 0.3),
    ({"p": 1}, 0.4),
    ({"p": 3}, 0.3),
    ({"metric": "chebyshev"}, 0.3),
    ({"metric": "cosine"}, 0.03),
    ({"metric": "haversine"}, 0.3),
]


def both(name, **options):
    return getattr(ours, name)(**options), getattr(theirs, name)(**options)


def assert_same(found, expected):
    assert type(found) is type(expected)
    if issparse(expected):
        assert (found.shape, found.nnz) == (expected.shape, expected.nnz)
        assert_same(found.toarray(), expected.toarray())
    elif isinstance(expected, tuple | list) or expected.dtype == object:
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif expected.dtype.kind == "f":
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        assert_allclose(found, expected, atol=1e-6 if found.dtype == np.float32 else 1e-7)
    else:
        assert_array_equal(found, expected, strict=True)


@pytest.fixture
def X(rng):
    return rng.uniform(-1, 1, (300, 2))


@pytest.mark.parametrize(("options", "radius"), METRICS)
def test_searches_match(X, dtype, options, radius):
    if options.get("metric") == "cosine":  # Angles in a plane are too close for float32.
        X, radius = np.c_[X, X[::-1]], 0.2
    points, queries = X[:250].astype(dtype), X[250:].astype(dtype)
    a, b = (model.fit(points) for model in both("NearestNeighbors", radius=radius, **options))
    assert a._index is not None
    for asked in (queries, None):
        assert_same(a.kneighbors(asked), b.kneighbors(asked))
        assert_same(*(model.radius_neighbors(asked, sort_results=True) for model in (a, b)))
        for mode in ("connectivity", "distance"):
            assert_same(*(model.kneighbors_graph(asked, mode=mode) for model in (a, b)))
            assert_same(*(model.radius_neighbors_graph(asked, mode=mode) for model in (a, b)))


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda d: d + 1])
@pytest.mark.parametrize("outputs", [(), (2,)])
@pytest.mark.parametrize("kind", ["KNeighbors", "RadiusNeighbors"])
def test_predictions_match(X, rng, dtype, kind, outputs, weights):
    labels = rng.choice(["oak", "elm", "ash"], (250, *outputs))
    a, b = (m.fit(X[:250], labels) for m in both(f"{kind}Classifier", weights=weights))
    targets = rng.normal(size=(250, *outputs)).astype(dtype)
    c, d = (m.fit(X[:250], targets) for m in both(f"{kind}Regressor", weights=weights))
    for asked in (X[240:], None):
        assert_same(a.predict(asked), b.predict(asked))
        assert_same(a.predict_proba(asked), b.predict_proba(asked))
        assert_same(c.predict(asked), d.predict(asked))


def test_a_returned_angle_is_a_radius_that_holds_its_point(X):
    model = ours.NearestNeighbors(metric="haversine").fit(X)
    angles = model.kneighbors(X)[0][:, -1]
    for radii, count in ((angles, 5), (np.nextafter(angles, 0), 4)):
        assert {len(ids) for ids in model.radius_neighbors(X, radii)[1]} == {count}


def test_weights_that_all_underflow_are_an_error():
    model = ours.KNeighborsClassifier(2, weights=lambda d: np.exp(-d * d)).fit(
        [[50.0], [60]], [1, 0]
    )
    with pytest.raises(ValueError, match="zero weights"):
        model.predict([[0.0]])


def test_outliers_get_the_same_errors_and_warnings():
    queries = [[0.0], [40.0], [1.0], [50.0]]
    with pytest.raises(ValueError, match=r"\[1, 3\]"):
        ours.RadiusNeighborsClassifier().fit([[0.0], [1.0]], [5, 7]).predict(queries)
    for weights in ("uniform", "distance"):
        model = ours.RadiusNeighborsRegressor(weights=weights).fit([[0.0], [1.0]], [5, 7])
        with pytest.warns(UserWarning, match="no neighbors"):
            assert_array_equal(np.isnan(model.predict(queries)), [False, True, False, True])


@pytest.mark.filterwarnings("ignore:nearz hands this data back")
@pytest.mark.parametrize(
    ("options", "change"),
    [
        ({}, csr_matrix),
        ({"metric": "canberra"}, np.asarray),
        ({"metric": lambda a, b: abs(a - b).sum()}, np.asarray),
        ({"metric_params": {"w": [1, 5]}}, np.asarray),
        ({"metric": "cosine"}, lambda X: np.r_[X, [[0, 0]]]),
        ({"metric": "haversine"}, lambda X: 3 * X),
    ],
)
def test_the_rest_is_handed_to_scikit_learn(X, options, change):
    a, b = (model.fit(change(X[:60])) for model in both("NearestNeighbors", **options))
    assert a._index is None
    assert_same(a.kneighbors(change(X[60:70])), b.kneighbors(change(X[60:70])))


@pytest.mark.filterwarnings("ignore:nearz hands this data back")
def test_queries_that_the_index_refuses_are_handed_on(X):
    a, b = (model.fit(X) for model in both("NearestNeighbors", metric="cosine"))
    for queries in (np.zeros((1, 2)), csr_matrix(X[:5] + 0.1)):
        assert_same(a.kneighbors(queries)[0], b.kneighbors(queries)[0])


@pytest.mark.parametrize("interface", ["spmatrix", "sparray"])
@pytest.mark.parametrize("include_self", [False, True, "auto"])
def test_graph_functions_match(X, include_self, interface):
    for name, size in (("kneighbors_graph", 4), ("radius_neighbors_graph", 0.2)):
        with config_context(sparse_interface=interface):
            graphs = [getattr(m, name)(X, size, include_self=include_self) for m in (ours, theirs)]
        assert_same(*graphs)


def test_data_frames_in_a_grid_search(X):
    frame = pd.DataFrame(X, columns=["east", "north"])
    labels = pd.Series(np.where(X.prod(axis=1) > 0, "same", "mixed"), dtype="category")
    grid = {"kneighborsclassifier__n_neighbors": [1, 4, 15]}
    a, b = (
        GridSearchCV(make_pipeline(StandardScaler(), model), grid).fit(frame, labels)
        for model in both("KNeighborsClassifier")
    )
    assert_array_equal(a.cv_results_["mean_test_score"], b.cv_results_["mean_test_score"])
    model = ours.KNeighborsClassifier(1).fit(frame, labels)
    assert_array_equal(model.predict(frame), labels)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["north", "east"]])


def test_a_pickle_holds_the_points_once_and_gets_its_index_back(rng):
    points = rng.random((1000, 20))
    model = ours.KNeighborsClassifier(algorithm="kd_tree").fit(points, rng.integers(3, size=1000))
    saved = pickle.dumps(model)
    assert len(saved) < 1.2 * points.nbytes
    loaded = pickle.loads(saved)
    assert loaded._index is not None
    assert clone(loaded).algorithm == "kd_tree"
    assert_same(loaded.predict_proba(points), model.predict_proba(points))


def test_parameters_set_after_the_fit_take_effect(X):
    a, b = (model.fit(X, X[:, 0]) for model in both("KNeighborsRegressor"))
    assert_same(*(m.set_params(n_neighbors=9, weights="distance").predict(None) for m in (a, b)))


@pytest.mark.parametrize(
    ("name", "options", "last"),
    [
        ("RadiusNeighborsTransformer", {"radius": 0.2}, DBSCAN(0.15, metric="precomputed")),
        (
            "KNeighborsTransformer",
            {"n_neighbors": 9},
            Isomap(n_neighbors=8, metric="precomputed", eigen_solver="dense"),
        ),
        (
            "KNeighborsTransformer",
            {"n_neighbors": 17},
            TSNE(
                perplexity=5,
                metric="precomputed",
                init="random",
                max_iter=250,
                random_state=0,
                n_jobs=1,
            ),
        ),
    ],
)
def test_graphs_feed_other_estimators(X, name, options, last):
    pipelines = [make_pipeline(model, clone(last)).fit(X[:120]) for model in both(name, **options)]
    result = "labels_" if isinstance(last, DBSCAN) else "embedding_"
    assert_allclose(*(getattr(pipeline[-1], result) for pipeline in pipelines), atol=1e-3)


@pytest.mark.parametrize("options", [{}, {"weights": "distance"}, {"metric": "canberra"}])
@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
def test_the_chosen_k_is_that_of_a_leave_one_out_grid_search(X, rng, kind, options):
    X, y = X[:24], X[:24, 0] + rng.normal(0, 0.5, 24)
    y, scoring = (y > 0, "accuracy") if kind == "Classifier" else (y, "neg_mean_squared_error")
    plain = getattr(theirs, f"KNeighbors{kind}")(**options)
    grid = GridSearchCV(plain, {"n_neighbors": range(1, 6)}, cv=LeaveOneOut(), scoring=scoring)
    grid.fit(X, y)
    model = getattr(ours, f"KNeighbors{kind}CV")(5, **options).fit(X, y)
    assert_allclose(model.cv_scores_, grid.cv_results_["mean_test_score"])
    assert model.n_neighbors_ == grid.best_params_["n_neighbors"]
    assert model.best_score_ == pytest.approx(grid.best_score_)
    assert_same(model.predict(X + 0.01), grid.predict(X + 0.01))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize(
    ("name", "overridden", "method"),
    [
        ("KNeighborsClassifier", "kneighbors", "predict"),
        ("KNeighborsClassifier", "kneighbors", "predict_proba"),
        ("KNeighborsRegressor", "kneighbors", "predict"),
        ("KNeighborsTransformer", "kneighbors", "transform"),
        ("RadiusNeighborsClassifier", "radius_neighbors", "predict"),
        ("RadiusNeighborsClassifier", "predict_proba", "predict"),
        ("RadiusNeighborsRegressor", "radius_neighbors", "predict"),
        ("RadiusNeighborsTransformer", "radius_neighbors", "transform"),
    ],
)
def test_an_overriding_method_is_used(rng, name, overridden, method, metric):
    points, queries = rng.random((200, 2)), rng.random((30, 2))

    def answer(base):
        def mirrored(self, X, *rest, **options):
            return getattr(base, overridden)(self, 1 - X, *rest, **options)

        model = type("Mirrored", (base,), {overridden: mirrored})(metric=metric)
        found = getattr(model.fit(points, points[:, 0] > 0.5), method)(queries)
        return found.toarray() if method == "transform" else found

    expected = answer(getattr(theirs, name))
    assert_allclose(answer(getattr(ours, name)), expected)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((99, 3), {}),
        ((99, 20), {}),
        ((11, 3), {}),
        ((12, 3), {}),
        ((99, 2), {"metric": "haversine"}),
        ((99, 3), {"algorithm": "ball_tree", "p": 3}),
    ],
)
def test_their_estimators_inherit_the_method_that_they_would_choose(rng, shape, options):
    points = rng.random(shape)
    fitted = ours.NearestNeighbors(**options).fit(points)
    ours.NearestNeighbors(**options).fit(fitted).kneighbors()
    assert "_tree" not in vars(fitted)
    found, expected = (
        theirs.LocalOutlierFactor(5).fit(model)
        for model in (fitted, theirs.NearestNeighbors(**options).fit(points))
    )
    assert found._fit_method == expected._fit_method
    assert_array_equal(found.negative_outlier_factor_, expected.negative_outlier_factor_)
