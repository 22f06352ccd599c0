"""Calls that must lose no data and leave a good model, with no keyword."""

import numpy as np
import pandas as pd
import pytest

import onlearn
import onlearn.river
from samples import DATA

RNG = np.random.default_rng(5)
X = RNG.normal(size=(3000, 3))
Y = (X[:, 0] - X[:, 1] + RNG.normal(size=3000) > 0).astype(int)


def test_no_model_or_report_replaces_a_file_of_data(tmp_path):
    model, one_at_a_time, bandit = onlearn.Classifier("pa1").fit(X, Y), onlearn.river.Classifier(), onlearn.Bandit()
    one_at_a_time.learn_one({"a": 1.0}, True)
    bandit.learn_one({"a": 1.0}, "left", 1.0)
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=30), "units": np.arange(30.0)})
    forecaster = onlearn.Forecaster(horizon=2).fit(days)
    table, rows = tmp_path / "table.csv", (DATA / "phishing.csv").read_bytes()
    for write in [model.save, model.report, one_at_a_time.save, bandit.save, forecaster.save, forecaster.report]:
        table.write_bytes(rows)
        with pytest.raises(onlearn.UsageError, match="holds data"):
            write(table)
        assert table.read_bytes() == rows
        table.unlink()
        write(table)
        write(table)


@pytest.mark.parametrize("names", [np.array([0, 1]), np.array(["no", "yes"])])
def test_partial_fit_learns_a_sorted_batch_as_well_as_a_shuffled_one(names):
    def accuracy(rows):
        model = onlearn.Classifier("adagrad", rate=1).partial_fit(X[:300], names[Y[:300]])
        assert model.partial_fit(X[rows], names[Y[rows]]).describe()["rows"] == 2000
        return model.score(X[2000:], names[Y[2000:]])

    assert accuracy(300 + np.argsort(Y[300:2000], kind="stable")) > accuracy(np.arange(300, 2000)) - 0.02


def test_only_fit_ends_with_the_closing_fit(tmp_path):
    def has_closed(model):
        model.save(tmp_path / "m.ol")
        return b"\xa7closing\xa3All" in (tmp_path / "m.ol").read_bytes()

    rows = np.argsort(Y, kind="stable")
    assert not has_closed(onlearn.Classifier("boost").partial_fit(X[rows], Y[rows]))
    assert has_closed(onlearn.Classifier("boost").fit(X[rows], Y[rows]))
    assert has_closed(onlearn.Classifier("boost", shuffle=True).fit(X, Y))


def test_batches_that_are_sorted_among_themselves_are_pointed_out():
    model = onlearn.Classifier("adagrad")
    with pytest.warns(onlearn.DataWarning, match="sorted by their label") as told:
        for rows in np.array_split(np.argsort(Y, kind="stable"), 30):
            model.partial_fit(X[rows], Y[rows], classes=[0, 1])
    assert len(told) == 1


def test_a_huge_value_stops_a_fit_until_the_scale_is_chosen():
    spiked = np.where(np.arange(9000).reshape(X.shape) == 150, 1e9, X)
    with pytest.raises(onlearn.DataError, match=r"row 50.*scale=.standard.*scale=.none"):
        onlearn.Classifier("arow").fit(spiked, Y)
    with pytest.raises(onlearn.DataError, match=r"row 50.*scale=.standard.*scale=.none"):
        onlearn.Classifier("arow", shuffle=True).fit(spiked, Y)
    with pytest.raises(onlearn.DataError, match="never recover"):
        onlearn.Classifier("arow").train(pd.DataFrame(spiked, columns=list("abc")).assign(y=Y), target="y")
    assert onlearn.Classifier("arow", scale="standard").fit(spiked, Y).score(X, Y) > 0.78
    with pytest.warns(onlearn.DataWarning, match="never recover"):
        onlearn.Classifier("arow", scale="none").fit(spiked, Y)


def test_a_huge_value_stops_further_training_each_time_unless_it_is_kept():
    frame = pd.DataFrame(X, columns=list("abc")).assign(y=Y)
    model, spiked = onlearn.Classifier("arow"), frame.assign(a=frame.a.mask(frame.index == 50, 1e9))
    model.train(frame, target="y")
    for _ in range(2):
        with pytest.raises(onlearn.DataError, match=r"row 50.*keep_huge"):
            model.train(spiked, target="y")
    assert model.describe()["rows"] == len(X)
    with pytest.warns(onlearn.DataWarning, match="never recover"):
        model.train(spiked, target="y", keep_huge=True)
