"""How `classify` and `regress` make features of a real table."""

import numpy as np
import pandas as pd
import pytest
from cli_support import cells
from nearz.cli import model
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

NUMBERS, WORDS = ["x", "y", "income"], ["type", "autopay"]


@pytest.fixture
def customers(rng):
    """TRAIN and TEST. Only scaled numbers and the categories together predict `left`."""
    frame = pd.DataFrame({"customer": [f"C{row:04}" for row in range(400)]})
    frame["account_id"] = rng.permutation(400)
    frame[NUMBERS] = rng.normal(size=(400, 3)) * [1, 1, 30_000]
    frame["type"] = rng.choice(["basic", "plus", "pro"], 400, p=[0.3, 0.5, 0.2])
    frame["autopay"] = rng.choice(["no", "yes"], 400)
    frame["left"] = np.where((frame.x > 0) ^ (frame.type == "pro"), "yes", "no")
    for column in ("income", "type"):
        frame.loc[rng.random(400) < 0.1, column] = np.nan
    frame.loc[399, "type"] = "trial"
    return frame[:300], frame[300:].drop(columns="left")


def usual_predictions(train, test, weights):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    coder = OneHotEncoder(handle_unknown="ignore")
    words = make_pipeline(SimpleImputer(strategy="most_frequent"), coder)
    preparation = make_column_transformer((numbers, NUMBERS), (words, WORDS))
    usual = make_pipeline(preparation, KNeighborsClassifier(weights=weights)).fit(train, train.left)
    return usual.predict(test).tolist(), usual.predict_proba(test).max(axis=1)


@pytest.mark.parametrize(
    ("files", "weights"),
    [("a.csv b.csv", "uniform"), ("a.parquet b.csv", "distance"), ("a.nearz b.parquet", "uniform")],
)
def test_predictions_are_those_of_the_usual_preparation(nearz, customers, files, weights):
    train, test = customers
    for name, frame in (("a", train), ("b", test[test.columns[::-1]])):
        frame.to_csv(f"{name}.csv", index=False, na_rep="NA")
        frame.astype({"type": "category"}).to_parquet(f"{name}.parquet")
    notes = nearz("build a.csv --label left -o a.nearz").err
    for said in (
        "left out customer",
        "account_id (ids)",
        "value: type, autopay",
        "filled",
        "are standardized",
    ):
        assert said in notes
    outcome = nearz(f"classify {files} --label left --weights {weights} -o c.parquet")
    assert "1 row(s) have a new type, such as 'trial'" in outcome.err
    found, (labels, shares) = pd.read_parquet("c.parquet"), usual_predictions(train, test, weights)
    assert list(found) == ["query", "prediction", "confidence", *test.columns[::-1]]
    assert (found.prediction.tolist(), found.customer.tolist()) == (labels, test.customer.tolist())
    np.testing.assert_allclose(found.confidence, shares)


def test_the_scaling_is_chosen_by_its_score_unless_the_user_decides(nearz, rng, monkeypatch):
    load_wine(as_frame=True).frame.to_csv("a.csv", index=False)
    assert "accuracy 0.9719" in nearz("classify a.csv --label target").out
    assert "accuracy 0.7191" in nearz("classify a.csv --label target --no-standardize").out
    signal = rng.random(200)
    noisy = np.c_[signal, signal, rng.random((200, 6)) / 1000]
    assert "not scaled" in nearz("regress b.npy --label 1", b=noisy).err
    monkeypatch.setattr(model, "_MOST_ROWS_LEFT_OUT", 100)
    monkeypatch.setattr(model, "_SAMPLE_ROWS", 40)
    assert "standardized: held-out" in nearz("classify a.csv --label target").err
    assert "not scaled: held-out" in nearz("regress b.npy --label 1").err


@pytest.mark.parametrize(
    ("header", "options", "features"),
    [
        ("lat,lon,rooms", "", "lat, lon, rooms"),
        ("x,y,price", "", "x, y, price"),
        ("x,y,price", "--ignore y", "x, price"),
        ("x,y,price", "--columns price", "price"),
        ("lat,lon,id", "", "lat, lon"),
    ],
)
def test_the_rules_for_coordinates_do_not_apply(nearz, header, options, features):
    table = f"{header},c\n1.5,2,7,a\n2,3.5,3,b\n4,5,9,a\n"
    notes = nearz(f"classify a.csv --label c {options}", a=table).err
    assert f"columns {features}, label c" in notes
    assert ("haversine" in notes) == (features == "lat, lon")


def test_a_counter_is_an_id_unless_it_counts_time(nearz):
    rows = "".join(f"{row + 1},{row % 3}.5,{row % 2}\n" for row in range(12))
    assert "columns u, label" in nearz("regress a.csv --label t", a=f"case,u,t\n{rows}").err
    assert "columns day, u, label" in nearz("regress a.csv --label t", a=f"day,u,t\n{rows}").err


@pytest.mark.parametrize(("header", "options"), [("zip", ""), ("store", "--categories store")])
def test_codes_have_no_order(nearz, header, options):
    train = f"{header},c\n" + "1,a\n2,b\n" * 2 + "90,c\n" * 2
    outcome = nearz(
        f"classify a.csv b.csv --label c -k 1 {options}", a=train, b=f"{header}\n2.0\n89\n"
    )
    assert [row[1] for row in cells(outcome.out)[1:]] == ["b", "a"]


@pytest.mark.parametrize(("header", "label"), [("cap,doors,c\n", "c"), ("", "3")])
@pytest.mark.parametrize("doors", [("few", "many"), ("2", "5more")])
def test_a_table_of_words(nearz, header, label, doors):
    train = f"{header}" + f"Red,{doors[0]},a\nred,{doors[0]},a\nblue,{doors[1]},b\n" * 3
    assert "(9 of 9)" in nearz(f"classify a.csv --label {label} -k 1", a=train).out


def test_a_test_file_without_a_header_may_lack_just_the_label(nearz):
    train = "".join(f"{'ab'[row // 3]},p{row},{row // 3}.5,0.5\n" for row in range(6))
    outcome = nearz("classify a.csv b.csv --label 1 -k 1", a=train, b="q,1.4,0.5\n")
    assert cells(outcome.out)[1] == ["0", "b", "1", "q", "1.4", "0.5"]


def test_a_cell_that_is_wrong_is_no_blank(nearz):
    train = "u,v,c\n" + "".join(f"{row}.5,1,a\n" for row in range(9))
    for bad, message in (("abc,1", "line 3, column u: 'abc'"), ("2", "line 3 has 1 cell(s)")):
        test = f"u,v\n1,\n{bad}\n3,1\n4,1\n"
        assert message in nearz("classify a.csv b.csv --label c", a=train, b=test).err
        found = cells(nearz("classify a.csv b.csv --label c --skip-invalid").out)
        assert [row[1] for row in found[1:]] == ["a", "", "a", "a"]


def test_results_keep_their_names_beside_the_test_file_s(nearz):
    outcome = nearz("regress a.csv b.csv --label t", a="u,t\n0,1\n1,3\n", b="u,prediction\n0,x\n")
    assert outcome.out == "query,prediction,u,test_prediction\n0,2,0,x\n"


def test_the_baseline_guesses_from_train(nearz):
    outcome = nearz("regress a.csv b.csv --label t", a="u,t\n0,1\n1,3\n", b="u,t\n0,5\n1,-1\n")
    assert "baseline: RMSE 3 and R^2 0.0000 by always guessing the mean, 2\n" in outcome.out
    outcome = nearz("classify a.csv b.csv --label t", a="u,t\n0,p\n1,q\n2,q\n", b="u,t\n0,p\n")
    assert "baseline: 0.0000 by always guessing the commonest class, q\n" in outcome.out


@pytest.mark.parametrize("scale", [0.1, 1000])
def test_a_measured_label_points_to_regress(nearz, rng, scale):
    table = np.c_[rng.random(50), rng.integers(0, 900, 50) * scale]
    outcome = nearz("classify a.npy --label 2 -q", a=table)
    assert (outcome.status, "nearz regress" in outcome.err) == (1, True)
    assert nearz("classify a.npy --label 2 --classes").status == 0
