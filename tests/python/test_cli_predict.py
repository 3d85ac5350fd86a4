"""`nearz classify` and `nearz regress`."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from cli_support import cells
from sklearn.datasets import load_iris
from sklearn.metrics import mean_squared_error, r2_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

TRAIN = "u,kind,v\n0,ant,0\n1,ant,0\n10,=bee,0\n11,=bee,0\n3,=bee,0\n"


def words(text):
    return [line.split() for line in text.splitlines()]


def test_leave_one_out_report(nearz):
    assert nearz("classify a.csv --label Kind -k 1", a=TRAIN).out == (
        "k = 1, leave-one-out\n"
        "accuracy 0.8000 (4 of 5)\n"
        "baseline: 0.6000 by always guessing the commonest class, =bee\n\n"
        "actual \\ predicted  =bee  ant\n"
        "=bee                   2    1\n"
        "ant                    0    2\n"
    )


def test_iris_without_a_header(nearz):
    iris = load_iris()
    rows = zip(iris.data.tolist(), iris.target_names[iris.target], strict=True)
    text = "".join(f"{','.join(map(str, row))},{name}\n" for row, name in rows)
    Path("iris.data").write_text(f"{text}\n")
    assert "accuracy 0.9667 (145 of 150)" in nearz("classify iris.data --label 5").out
    assert "accuracy 0.9800" in nearz("classify iris.data --label 5 -k auto").out


def test_a_test_file_is_scored_where_it_has_labels(nearz):
    test = "name,V,KIND,U\np,0,ANT,0\nq,0,,9\nr,0,cat,9\n"
    outcome = nearz(
        "classify a.csv b.csv --label kind -k 1 --query-id name -o c.csv", a=TRAIN, b=test
    )
    assert "accuracy 0.5000 (1 of 2)" in outcome.out
    assert ["cat", "1", "0", "0"] in words(outcome.out)
    assert "1 row(s) without a label" in outcome.err
    assert cells(Path("c.csv").read_text()) == [
        ["query", "prediction", "actual", "query_id", "confidence", "name", "V", "KIND", "U"],
        ["0", "ant", "ANT", "p", "1", "p", "0", "ANT", "0"],
        ["1", "'=bee", "", "q", "1", "q", "0", "", "9"],
        ["2", "'=bee", "cat", "r", "1", "r", "0", "cat", "9"],
    ]


@pytest.mark.parametrize("test", ["v,u\n0,0.4\n", "0.4,0\n"])
def test_without_labels_the_predictions_are_the_result(nearz, test):
    outcome = nearz("classify a.csv --label kind -k 1 b.csv", a=TRAIN, b=test)
    assert [row[:2] for row in cells(outcome.out)] == [["query", "prediction"], ["0", "ant"]]


def test_a_numeric_label_is_no_coordinate_and_skipped_rows_keep_their_numbers(nearz):
    train = np.array([[0, 10], [np.inf, 9], [1, 10], [5, np.nan], [20, 9], [21, 9]])
    command = "classify a.npy --label 2 -k 1 --skip-invalid -o"
    assert words(nearz(f"{command} c.npz", a=train).out)[4][3:] == ["9", "10"]
    assert nearz(f"{command} c.parquet").status == 0
    labels = ["10", "10", "9", "9"]
    expected = {
        "query": [0, 2, 4, 5],
        "prediction": labels,
        "actual": labels,
        "confidence": [1] * 4,
    }
    assert pq.read_table("c.parquet").to_pydict() == expected
    with np.load("c.npz") as arrays:
        assert {name: array.tolist() for name, array in arrays.items()} == expected


def test_many_classes_give_the_commonest_confusions(nearz):
    train = np.c_[np.arange(80.0), np.arange(80) // 2]
    assert ["39", "38", "1"] not in (
        lines := words(nearz("classify a.npy --label 2 -k 1", a=train).out)
    )
    assert ["1", "0", "1"] in lines


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_regression_agrees_with_scikit_learn(nearz, rng, weights):
    x = rng.normal(size=(60, 3)) * [1, 1000, 0] + 0.1
    y = x[:, 0] + rng.normal(size=60) / 10
    model, scaler = KNeighborsRegressor(3, weights=weights), StandardScaler().fit(x[:40])
    known, new = scaler.transform(x[:40]), scaler.transform(x[40:])
    cases = {
        "a.npy": (y[:40], cross_val_predict(model, known, y[:40], cv=LeaveOneOut())),
        "a.npy b.npy": (y[40:], model.fit(known, y[:40]).predict(new)),
    }
    for files, pair in cases.items():
        command = f"regress {files} --label 1 -k 3 --standardize --weights {weights} -o -"
        outcome = nearz(command, a=np.c_[y, x][:40], b=np.c_[y, x][40:])
        assert [float(row[1]) for row in cells(outcome.out)[1:]] == pytest.approx(pair[1])
        assert f"RMSE {mean_squared_error(*pair) ** 0.5:.6g}\n" in outcome.err
        assert f"R^2 {r2_score(*pair):.4f}\n" in outcome.err


@pytest.mark.parametrize("power", [-600, 600])
def test_regression_in_units_whose_squares_leave_float64(nearz, rng, power):
    x = rng.normal(size=(60, 2))
    rows = np.c_[x[:, 0] + rng.normal(size=60), x]
    command = "regress a.npy --label 1 -k auto --standardize"
    plain, scaled = (words(nearz(command, a=a).out) for a in (rows, np.ldexp(rows, power)))
    assert np.ldexp(float(scaled.pop(2)[1]), -power) == pytest.approx(float(plain.pop(2)[1]), 1e-5)
    assert scaled[:-1] == plain[:-1]


def test_unseen_differences_do_not_split_a_class(nearz):
    train = "x,c\n0,a é\n1.5,a  e\N{COMBINING ACUTE ACCENT}\n2,a\N{NO-BREAK SPACE}é\0\n"
    assert "(3 of 3)" in nearz("classify a.csv --label c", a=train).out


def test_targets_share_the_file_s_decimal_comma(nearz):
    outcome = nearz("regress a.csv --label t -k 1", a="x;t\n0,5;1,125\n1,5;3,125\n")
    assert "RMSE 2\n" in outcome.out


@pytest.mark.parametrize(
    ("command", "other", "status", "message"),
    [
        ("classify a.csv", "", 2, "--label"),
        ("classify b.csv -o c.txt", "x,y\n1,?\n", 2, "--label"),
        ("classify b.csv --label c", "x,c\n1,a\n2,NA\n", 1, "'NA' is not a label"),
        ("regress a.csv --label kind", "", 1, "use nearz classify"),
        ("classify a.csv --label kind -k some", "", 2, "'some'"),
        ("classify a.csv --label kind -o c.npy", "", 2, "must end in"),
        ("classify a.csv --label u --columns u,v", "", 1, "cannot be a coordinate"),
        ("regress a.csv --label kind", "", 1, "line 2, column kind: 'ant' is not a finite"),
        ("classify b.csv --label c", "x,c\n1,a\n2,?\n", 1, "line 3, column c: '?' is not a label"),
        ("classify b.csv --label c", "x,c\n1,a\n", 1, "one row"),
        ("classify b.csv --label c", "x,c\n", 1, "no rows"),
        ("classify b.csv --label c --standardize", "lat,lon,c\n1,2,a\n", 2, "on the globe"),
    ],
)
def test_mistakes(nearz, command, other, status, message):
    outcome = nearz(command, a=TRAIN, b=other)
    assert (outcome.status, outcome.out) == (status, "")
    assert message in outcome.err
