"""Classifier and nearz.Regressor. tests/c/test_predict.c compares the votes with a loop."""

import sys

import numpy as np
import oracle
import pytest
from nearz import Classifier, Index, Regressor, RowError
from numpy.testing import assert_allclose, assert_array_equal

LINE = Index([[0.0], [1.0], [9.0]])


def test_exact_matches_share_all_the_distance_weight(engine, dtype):
    index = Index(np.array([[0], [0], [3]], dtype), engine=engine)
    assert Regressor(index, [2, 4, 90], weights="distance").predict([0.0], 3) == 3
    unheard = Regressor(index, [2, 4, 90], weights="distance", sample_weights=[0, 0, 1])
    assert unheard.predict([0.0], 3) == 90


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_an_empty_radius_gives_nan_for_integer_targets(weights):
    model = Regressor(Index([[0.0], [1.0]]), [5, 7], weights=weights)
    assert_array_equal(model.predict([[40.0], [-0.5]], radius=1), [np.nan, 5])


def test_the_nearest_voter_breaks_a_tie_whatever_the_names():
    index = Index([[1.0], [2.0]])
    for labels in ([1, 0], [0, 1]):
        assert Classifier(index, labels).predict([0.0], 2) == labels[0]
        assert Classifier(index, labels, ties="smallest").predict([0.0], 2) == 0


@pytest.mark.parametrize(
    "metric", ["euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "haversine"]
)
def test_text_labels(engine, metric):
    p = 3 if metric == "minkowski" else None
    index = Index([[0.0, 1], [1, 1], [9, 1]], metric=metric, p=p, engine=engine)
    model = Classifier(index, ["oak", "oak", "elm"])
    assert model.predict([0.2, 1], 3) == "oak"
    assert model.classes.tolist() == ["elm", "oak"]
    assert_allclose(model.probabilities([0.2, 1], 3), [1 / 3, 2 / 3])


def test_tiny_distances_do_not_overflow():
    index = Index([[5e-324], [1e-323], [1.0]], metric="manhattan")
    assert Regressor(index, [3, 6, 9], weights="distance").predict([0.0], 3) == 4


LARGEST = sys.float_info.max


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("spacing", [-1000, 0, 1000])
@pytest.mark.parametrize("heaviness", [-1074, 0, 1021])
def test_units_that_are_powers_of_two_change_no_bit(rng, weights, spacing, heaviness):
    points, targets = rng.integers(0, 30, (60, 2)) / 8, rng.uniform(-1, 2, 60)
    factors = rng.integers(1, 8, 60) * 1.0

    def model(kind, responses, spacing=0, heaviness=0):
        index = Index(np.ldexp(points, spacing), metric="manhattan")
        return kind(index, responses, weights=weights, sample_weights=np.ldexp(factors, heaviness))

    plain = model(Classifier, targets > 0.5)
    scaled = model(Classifier, targets > 0.5, spacing, heaviness)
    assert_array_equal(scaled.predict(None, 9), plain.predict(None, 9))
    assert_array_equal(scaled.probabilities(None, 9), plain.probabilities(None, 9))
    assert_array_equal(scaled.choose_k(9).scores, plain.choose_k(9).scores)
    plain = model(Regressor, targets)
    best, errors = plain.choose_k(9)
    assert best > 1
    for size in (-1000, -500, 511, 1023):
        scaled = model(Regressor, np.ldexp(targets, size), spacing, heaviness)
        assert_array_equal(scaled.predict(None, 9), np.ldexp(plain.predict(None, 9), size))
        chosen = scaled.choose_k(9)
        assert chosen.k == best
        with np.errstate(over="ignore"):
            assert_array_equal(chosen.scores, np.ldexp(errors, 2 * size))


def test_magnitudes_far_apart_in_one_vote(rng):
    assert Regressor(LINE, [LARGEST, -LARGEST, 3e-300]).predict([0.0], 3) == 3e-300 / 3
    unequal = Regressor(LINE, [2.0**1000, 2.0**-1000, 0], sample_weights=[2.0**-999, 2.0**1001, 0])
    assert unequal.predict([0.0], 1) == 2.0**1000
    assert unequal.predict([0.0], 2) == 2.0**-999
    # The far point weighs 2^2000 times less for its distance, and as much more for itself.
    index = Index([[2.0**-1000], [2.0**1000]], metric="manhattan")
    even = Regressor(index, [1, 3], weights="distance", sample_weights=[2.0**-1000, 2.0**1000])
    assert even.predict([0.0], 2) == 2
    means = Regressor(LINE, [LARGEST] * 3, weights="distance").predict(rng.random((50, 1)), 3)
    assert_allclose(means, LARGEST, rtol=1e-15)
    two_outputs = Regressor(Index([[0.0], [1.0]]), [[0, 0], [1.3e154, 1.3e154]])
    assert two_outputs.choose_k().scores[0] == 1.3e154**2


@pytest.mark.parametrize(
    "labels",
    [
        [2, 2, 0],
        np.array([2, 2, 0], np.uint64),
        [-7, -7, 10**12],
        [0.5, 0.5, 2.5],
        [True, True, False],
        np.array(["b", "b", "a"], object),
        np.array(["2020-01-02", "2020-01-02", "1999-12-31"], "datetime64[D]"),
        np.asfortranarray([[1, 0], [1, 0], [0, 2]]),
    ],
)
def test_labels_come_back_as_they_went_in(labels):
    found = Classifier(LINE, labels).predict(LINE.points(), 1)
    assert_array_equal(found, np.asarray(labels), strict=True)


def test_a_query_without_voters():
    model = Classifier(LINE, [4, 4, 6])
    queries = [[0.0], [5.0]]
    assert model.vote(queries, radius=1).tolist() == [0, -1]
    assert model.probabilities(queries, radius=1).tolist() == [[1, 0], [0, 0]]
    for default in (-1, "unknown"):
        assert model.predict(queries, radius=1, default=default).tolist() == [4, default]
    with pytest.raises(ValueError, match="row 1 is without a voter"):
        model.predict(queries, radius=1)


def test_shapes():
    model = Classifier(LINE, [[0, 1], [0, 2], [1, 3]])
    assert model.probabilities(np.zeros((7, 1))).shape == (7, 2, 4)
    assert model.predict([0.0]).shape == (2,)
    assert model.predict(np.zeros((0, 1))).shape == (0, 2)
    assert Regressor(LINE, np.ones((3, 1))).predict(None).shape == (3, 1)
    assert np.isnan(Regressor(Index(np.zeros((0, 1))), []).predict([0.0]))


def test_each_score_is_that_of_predicting_with_its_k(rng):
    index = Index(points := rng.random((400, 2)))
    targets = points + rng.normal(0, 0.3, points.shape)
    labels = targets[:, 0] > 0.5
    weights = rng.uniform(1, 3, 400)
    classifier = Classifier(index, labels, sample_weights=weights)
    regressor = Regressor(index, targets, weights="distance")
    ks = range(1, 31)
    hits = [np.average(classifier.predict(None, k) == labels, weights=weights) for k in ks]
    errors = [np.square(regressor.predict(None, k) - targets).mean() for k in ks]
    for model, scores, best in ((classifier, hits, np.argmax), (regressor, errors, np.argmin)):
        chosen = model.choose_k(30)
        assert_allclose(chosen.scores, scores)
        assert chosen.k == best(scores) + 1
    assert len(Classifier(LINE, [0, 0, 1]).choose_k(10**30).scores) == 2


def test_masks_and_cancelling():
    model = Regressor(LINE, [1, 2, 3])
    assert model.predict([0.0], 1, mask=[False, True, True]) == 2
    with pytest.raises(ZeroDivisionError):
        model.predict(None, progress=lambda done, total: 1 / 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Classifier(LINE, [1, 2]), r"shape \(3,\)"),
        (lambda: Classifier(LINE, [1, np.nan, 2]), "row 1 is missing"),
        (lambda: Classifier(LINE, ["a", None, "b"]), "one kind"),
        (lambda: Classifier(LINE, [1, 2, 3], ties="random"), "ties must be"),
        (lambda: Regressor(LINE, [1, 2, np.inf]), "row 2"),
        (lambda: Regressor(LINE, ["a", "b", "c"]), "real numbers"),
        (lambda: Regressor(LINE, [1, 2, 3], weights="gauss"), "weights must be"),
        (lambda: Regressor(LINE, [1, 2, 3], sample_weights=[1, -1, 1]), "row 1 is negative"),
        (lambda: Regressor(LINE, [1, 2, 3]).predict(None, 0), "k must be at least 1"),
        (lambda: Regressor(LINE, [1, 2, 3]).predict(None, radius=-1), "radius must not"),
        (lambda: Regressor(LINE, [1, 2, 3]).predict([[0.0], [np.nan]]), "row 1"),
        (lambda: Regressor(Index([[0.0]]), [1]).choose_k(), "cannot be chosen"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "labels",
    [
        ["a", np.nan, "b"],
        ("a", None, "b"),
        [b"a", np.nan, b"b"],
        [1, None, 2],
        [["a", "b"], ["a", np.nan], ["b", "b"]],
        np.ma.array([1, 2, 3], mask=[False, True, False]),
        np.array(["2020", "NaT", "2021"], "datetime64[Y]"),
    ],
)
def test_a_missing_label_is_refused(labels):
    with pytest.raises(RowError) as caught:
        Classifier(Index([[0], [1], [2]]), labels)
    assert (caught.value.input, caught.value.row) == ("labels", 1)


def test_numbers_among_text_do_not_become_text():
    with pytest.raises(ValueError, match="one kind"):
        Classifier(Index([[0], [1]]), ["1", 1])


@pytest.mark.parametrize(
    ("labels", "default", "dtype"),
    [
        (np.uint64([2**53 + 1, 2**53 + 3]), -1, np.int64),
        (np.uint64([2**64 - 1, 2**64 - 2]), -1, object),
        (np.uint64([2**64 - 1, 2**64 - 2]), 0, np.uint64),
        (np.int64([-(2**53) - 1, 5]), 0.5, object),
        (np.int64([1, 5]), 0.5, np.float64),
        (np.int64([-1, 5]), 2**63 + 1, object),
        ([0.5, 1.5], 2**53 + 1, object),
        ([2**63 + 1, -1], 0, object),
        ([2**53 + 1, 0.5], 0, object),
        ([b"a", b"b"], "none", object),
        (["a", "b"], "none", "U4"),
    ],
)
def test_labels_and_the_default_come_back_unchanged(labels, default, dtype):
    model = Classifier(Index([[0], [1]]), labels)
    found = model.predict([[0], [1], [9]], 1, radius=1, default=default)
    assert found.tolist() == [*np.array(labels, object), default]
    assert found.dtype == dtype


@pytest.mark.parametrize("power", [0.5, 1, 2, 3.7])
def test_inverse_distance_interpolation(engine, power, rng):
    points, queries, values = rng.random((300, 2)), rng.random((80, 2)), rng.random(300)
    index = Index(points, engine=engine)
    model = Regressor(index, values, weights="distance", power=power)
    distances, ids = oracle.query(points, queries, 8)
    expected = np.average(values[ids], axis=1, weights=distances**-power)
    assert_allclose(model.predict(queries, 8), expected, rtol=1e-14)
    assert_array_equal(model.predict(points, 8), values)
    errors = (model.predict(None, 4) - values) ** 2
    assert model.choose_k(4).scores[3] == pytest.approx(errors.mean(), rel=1e-13)


@pytest.mark.parametrize(
    ("scale", "power", "sample_weights", "expected"),
    [
        (1e-100, 8, None, 1 / 257),
        (1e100, 8, None, 1 / 257),
        (1, 1e300, None, 0),
        (1, 1e300, [0, 1], 1),
        (1, 2000, [2.0**-1000, 2.0**1000], 0.5),
    ],
)
def test_powers_neither_overflow_nor_underflow(scale, power, sample_weights, expected):
    index = Index([[scale], [2 * scale]])
    rules = {"weights": "distance", "power": power, "sample_weights": sample_weights}
    assert Regressor(index, [0, 1], **rules).predict([0], 2) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("weights", "power"),
    [("uniform", 2), ("distance", 0), ("distance", np.nan), ("distance", np.inf)],
)
def test_a_bad_power_is_refused(weights, power):
    with pytest.raises(ValueError, match="power"):
        Regressor(Index([[0.0]]), [1], weights=weights, power=power)
