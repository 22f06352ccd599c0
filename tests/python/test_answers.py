"""Ids, reasons, intervals, late labels and passes, which give what the command gives."""

import datetime
import json
import pickle

import numpy as np
import pandas as pd
import pytest

import onlearn
from samples import DATA, blobs, command, command_json, line, orders


def printed(*words):
    return [json.loads(text) for text in command(*words, "--output-format", "jsonl").splitlines()]


def test_records_are_those_of_the_command(tmp_path):
    X, y = orders()
    X = X.assign(order=[f"{number:05}" for number in range(len(X))])
    X.to_csv(tmp_path / "orders.csv", index=False)
    model = pickle.loads(pickle.dumps(onlearn.Classifier("ftrl", id="order").fit(X, y)))
    model.save(tmp_path / "m.ol")
    records = model.predict(X, proba=True, top=1, interval=0.9, explain=2)
    flags = ["--proba", "--top", 1, "--interval", 0.9, "--explain", 2]
    assert records == printed("predict", tmp_path / "m.ol", tmp_path / "orders.csv", *flags)
    assert records[7]["id"] == {"order": "00007"}
    assert "order" not in [part["column"] for part in model.describe()["importance"]]
    assert model.predict(X.drop(columns="order")).tolist() == [record["prediction"] for record in records]


def test_classes_come_back_as_they_were_given():
    X, y = blobs(classes=3)
    record = onlearn.Classifier("arow").fit(X, 10 * y).predict(X[:1], proba=True, top=3, interval=0.9)[0]
    assert sorted(record["probabilities"]) == sorted(place["class"] for place in record["top"]) == [0, 10, 20]
    assert record["set"][0] == record["prediction"]


@pytest.mark.parametrize("classes", [2, 3])
def test_progressive_numbers_are_those_of_a_loop_that_holds_labels_back(classes):
    X, y = blobs(rows=120, classes=classes)
    model = onlearn.Classifier("arow", covariance="full", classes=range(classes))
    late = model.progressive(X, y, proba=True, delay=10)
    loop = onlearn.Classifier("arow", covariance="full", classes=range(classes))
    for row in range(11, len(X)):
        loop.partial_fit(X[[row - 11]], y[[row - 11]])
        np.testing.assert_allclose(late[row], loop.predict_proba(X[[row]])[0])
    np.testing.assert_allclose(model.coef_, loop.partial_fit(X[-11:], y[-11:]).coef_)


def test_undeclared_classes_are_learned_as_they_fall_due():
    X, y = blobs(classes=4)
    labels, shares = (onlearn.Classifier("arow").progressive(X, y, delay=10, proba=proba) for proba in (False, True))
    assert labels[:11].tolist() == [None] * 11
    assert np.isnan(shares[:11]).all()
    assert labels[40:].tolist() == shares[40:].argmax(axis=1).tolist()
    assert np.mean(labels[100:] == y[100:]) > 0.7


@pytest.mark.filterwarnings("ignore::onlearn.DataWarning")
def test_a_delay_by_time_is_the_same_from_a_frame_and_a_file(tmp_path):
    X, y = line()
    frame = pd.DataFrame(X, columns=list("abcd")).assign(at=pd.date_range("2024-01-01", periods=len(X), freq="h"))
    frame.assign(y=y).to_csv(tmp_path / "hours.csv", index=False)
    options = {"delay": datetime.timedelta(days=1), "time": "at", "interval": 0.9}
    records = onlearn.Regressor("rls").progressive(frame, y, **options)
    flags = ["-a", "rls", "--delay", "1d", "--time", "at", "--interval", 0.9]
    expected = printed("train", tmp_path / "hours.csv", *flags, "--predictions", "-")
    pd.testing.assert_frame_equal(pd.DataFrame(records), pd.DataFrame(expected))
    model = onlearn.Regressor("rls")
    summary = model.train(tmp_path / "hours.csv", **options)
    assert summary["coverage"] == command_json("train", tmp_path / "hours.csv", *flags)["coverage"]
    assert 0.7 < model.test(tmp_path / "hours.csv", interval=0.9)["coverage"] <= 1


def test_auto_keeps_the_pass_that_does_best():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 100))
    y = X[:, 0] + 2 * rng.normal(size=300) > 0
    one, many = (onlearn.Classifier(passes=passes).fit(X, y).predict_proba(X) for passes in (1, 10))
    np.testing.assert_allclose(one, many)


def test_drift_and_wrong_requests_are_named():
    X, y = orders()
    model = onlearn.Classifier("ftrl").fit(X, y)
    with pytest.warns(onlearn.DataWarning, match="'price' has left"):
        model.predict(X.assign(price=100 * X["price"]))
    with pytest.raises(onlearn.UsageError, match=r"interval=.*not 90"):
        model.predict(X, interval=90)
    with pytest.raises(onlearn.UsageError, match=r"delay=.*'soon'"):
        model.progressive(X, y, delay="soon")
    with pytest.raises(TypeError, match="intervals"):
        model.predict(X, intervals=0.9)
    with pytest.raises(onlearn.DataError, match=r"row 1.*poisson"):
        onlearn.Regressor(loss="poisson").fit([[1], [2]], [1, -1])


def test_a_file_named_parquet_is_parquet(tmp_path):
    command("train", DATA / "phishing.csv", "-a", "pa", "--predictions", tmp_path / "before.parquet")
    assert pd.read_parquet(tmp_path / "before.parquet").shape == (1250, 1)
