"""The estimators' options and attributes that name the input's columns."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import cross_val_predict

import onlearn
from onlearn import Classifier, Regressor

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"kind": RNG.choice(list("pqr"), 300), "a": RNG.normal(size=300), "b": RNG.normal(size=300)})


def test_time_and_entity_give_each_shop_its_history():
    levels = np.cumsum(RNG.normal(size=(400, 4)), axis=0).ravel()
    X = pd.DataFrame({"at": 1_704_067_200_000 + 86_400_000 * np.repeat(range(400), 4), "shop": list("wxyz") * 400})
    model, plain = Regressor("rls", time="at", entity="shop"), Regressor("rls", time="at")
    errors = [np.mean((each.progressive(X, levels) - levels)[800:] ** 2) for each in (model, plain)]
    assert errors[0] < errors[1] / 4
    assert (pickle.loads(pickle.dumps(model)).predict(X.tail(4)) == model.predict(X.tail(4))).all()


def test_a_code_for_a_missing_cell_is_missing():
    coded, empty = (FRAME.assign(a=FRAME.a.where(FRAME.index % 5 > 0, cell)) for cell in (-999, np.nan))
    told = Regressor("rls", missing="-999").fit(coded, FRAME.b)
    assert (told.predict(coded) == Regressor("rls").fit(empty, FRAME.b).predict(empty)).all()


def test_coefficients_line_up_with_the_columns():
    y = 3 * FRAME.b + (FRAME.kind == "q")
    model = Regressor("rls").fit(FRAME, y)
    assert model.coef_[1:] == pytest.approx([0, 3], abs=0.05)
    assert len(model.weights_) == len(model.get_feature_names_out()) == 5
    assert SelectFromModel(model, max_features=1).fit(FRAME, y).get_support().tolist() == [False, False, True]
    assert Classifier("arow").fit(FRAME, FRAME.b > 0).coef_.shape == (1, 3)


def test_declared_classes_go_through_cross_val_predict():
    y = np.where(FRAME.a > 0, "up", "down")
    chances = cross_val_predict(Classifier("arow", classes=["up", "down"]), FRAME, y, method="predict_proba")
    assert np.mean((chances[:, 1] > 0.5) == (y == "up")) > 0.9


def test_two_levels_of_an_interval_are_refused():
    with pytest.raises(onlearn.UsageError, match="one level"):
        Regressor("rls").fit(FRAME, FRAME.a).predict(FRAME, interval=[0.5, 0.9])


def test_a_category_that_says_nothing_does_not_let_trees_memorise_the_eras_of_a_stream():
    rng, hours = np.random.default_rng(2), np.arange(12_000)
    level = np.convolve(0.2 * rng.normal(size=len(hours)), 0.98 ** np.arange(1000))[: len(hours)]
    time = pd.Timestamp("2020-01-01") + pd.to_timedelta(hours, "h")
    X = pd.DataFrame({"time": time, "sky": [f"kind {kind}" for kind in rng.integers(0, 20, len(hours))]})
    y = 3 * np.sin(hours * 2 * np.pi / 24) + level + 0.1 * rng.normal(size=len(hours))

    def frozen_error(columns):
        model = onlearn.Regressor("boost").fit(X[columns][:9000], y[:9000])
        return np.mean((model.predict(X[columns][9000:]) - y[9000:]) ** 2)

    assert frozen_error(["time", "sky"]) < 1.03 * frozen_error(["time"])


@pytest.mark.parametrize("shops", [50, 100])
def test_each_of_many_common_categories_keeps_its_own_effect(shops):
    rng = np.random.default_rng(0)
    shop = rng.integers(0, shops, 32_000)
    X = pd.DataFrame({"shop": [f"s{number}" for number in shop]})
    y = 3 * rng.normal(size=shops)[shop] + 0.5 * rng.normal(size=len(shop))
    model = onlearn.Regressor("boost").fit(X[:30_000], y[:30_000])
    # The noise is 0.25.
    assert np.mean((model.predict(X[30_000:]) - y[30_000:]) ** 2) < 0.32
