"""Configured estimators, and River's and scikit-learn's models, in `compare`."""

import numpy as np
import pandas as pd
import pytest
from river import compose, feature_extraction, linear_model, metrics, naive_bayes, preprocessing, tree
from sklearn.linear_model import LogisticRegression, Perceptron, SGDClassifier, SGDRegressor
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB

import onlearn
import onlearn.dask
import onlearn.river
from samples import DATA, blobs, bundled, line


def means(comparison, measure="mistake_rate"):
    return comparison.to_pandas()[measure].tolist()


def test_a_configured_estimator_runs_as_it_would_alone():
    X, y = bundled("breast_cancer.csv")
    models = [onlearn.Classifier("scw1", C=0.1, scale="standard"), onlearn.Classifier("scw1"), onlearn.Classifier()]
    comparison = onlearn.compare(
        X, y, [*models, onlearn.river.Classifier("scw1", C=0.1, scale="standard")], in_order=True
    )
    names = ["scw1:scale=standard:C=0.1", "scw1", "auto"]
    assert comparison.to_pandas().index.tolist()[:3] == names
    expected = [(model.progressive(X, y) != y).mean() for model in models]
    assert means(comparison) == pytest.approx([*expected, expected[0]])


def test_a_dict_names_the_learners_and_names_are_tuned():
    learners = {"small": "pa1:C=0.001", "tuned": "pa1", "tree": tree.HoeffdingTreeClassifier()}
    small, tuned, peer = onlearn.compare(*blobs(), learners, runs=2).results
    assert [result["algorithm"] for result in (small, tuned, peer)] == list(learners)
    assert (small["params"]["C"], "tuning" in small, "tuning" in tuned) == (0.001, False, True)


def test_the_log_loss_is_that_of_the_probabilities_and_every_measure_plots():
    X, y = bundled("phishing.csv")
    comparison = onlearn.compare(X, y, ["arow", "logistic"], in_order=True, tune=False)
    expected = [log_loss(y, onlearn.Classifier(name).progressive(X, y, proba=True)) for name in ["arow", "logistic"]]
    assert means(comparison, "log_loss") == pytest.approx(expected)
    table = comparison.to_pandas()
    for measure in [name for name in table if f"{name}_std" in table]:
        assert [curve.get_ydata()[-1] for curve in comparison.plot(measure).lines] == table[measure].dropna().tolist()


def test_a_river_pipeline_gets_the_raw_cells_and_scores_as_river_scores_it():
    table = pd.read_csv(DATA / "churn.csv", nrows=600)
    numbers = compose.Select("months", "support_calls") | preprocessing.StandardScaler()
    model = numbers + (compose.Select("contract") | preprocessing.OneHotEncoder()) | linear_model.LogisticRegression()
    comparison = onlearn.compare(table, "churned", ["pa1", model], in_order=True, id="customer")
    accuracy = metrics.Accuracy()
    for x, y in zip(table.to_dict("records"), table["churned"] == "yes", strict=True):
        accuracy.update(y, model.predict_one(x))
        model.learn_one(x, y)
    assert means(comparison)[1] == pytest.approx(1 - accuracy.get())


@pytest.mark.parametrize("data", [(DATA / "churn.csv",), blobs(), blobs(classes=3)], ids=["file", "two", "three"])
def test_peers_learn_from_files_and_arrays(data):
    peers = [naive_bayes.GaussianNB(), tree.HoeffdingTreeClassifier(), tree.HoeffdingTreeClassifier(grace_period=50)]
    comparison = onlearn.compare(*data, algorithms=peers, runs=1, **({"id": "customer"} if len(data) == 1 else {}))
    assert comparison.to_pandas().index[2] == "HoeffdingTreeClassifier #2"
    assert max(means(comparison)) < 0.3


def test_scikit_learn_peers_equal_a_loop_and_are_left_unfitted():
    X, y = blobs(150, classes=3)
    peers = [SGDClassifier(loss="log_loss", random_state=0), Perceptron(), GaussianNB()]
    comparison = onlearn.compare(X, y, peers, in_order=True)
    assert not hasattr(peers[1], "coef_")
    model, mistakes = Perceptron().partial_fit(X[:1], y[:1], classes=np.unique(y)), 1
    for at in range(1, len(y)):
        mistakes += model.predict(X[at : at + 1])[0] != y[at]
        model.partial_fit(X[at : at + 1], y[at : at + 1])
    assert means(comparison)[1] == pytest.approx(mistakes / len(y))
    assert np.isnan(means(comparison, "log_loss")).tolist() == [False, True, False]


def test_regression_peers_have_a_regret_and_run_on_dask():
    X, y = line(400)
    X, y = (X - X.mean(axis=0)) / X.std(axis=0), y - y.mean()
    learners = [SGDRegressor(random_state=0), "rls", preprocessing.StandardScaler() | linear_model.LinearRegression()]
    comparison = onlearn.compare(X, y, learners, runs=2, regret=True)
    assert max(means(comparison, "mse")) < y.var() / 2
    assert comparison.to_pandas()["regret"].notna().tolist() == [True, True, True, False]
    assert sorted(means(onlearn.dask.compare(X, y, learners, runs=2, regret=True), "mse")) == sorted(
        means(comparison, "mse")
    )


@pytest.mark.parametrize(
    ("learner", "cause"),
    [
        (LogisticRegression(), "partial_fit"),
        (SGDRegressor(), "does not do classification"),
        (linear_model.LogisticRegression(), "takes two classes"),
        (onlearn.Classifier(text="note"), "give text to compare"),
        (onlearn.Classifier(passes=2), "one pass"),
        (onlearn.Regressor("rls"), "does not do classification"),
    ],
)
def test_a_learner_that_cannot_take_part_is_refused_with_the_cause(learner, cause):
    with pytest.raises(onlearn.UsageError, match=cause):
        onlearn.compare(*blobs(classes=3), ["pa", learner], runs=1)


def test_an_exception_in_a_peer_comes_through():
    broken = compose.FuncTransformer(lambda x: x["absent"]) | naive_bayes.GaussianNB()
    with pytest.raises(KeyError, match="This came from mine"):
        onlearn.compare(*blobs(), {"pa": "pa", "mine": broken})


def test_a_river_pipeline_gets_bare_texts():
    table = pd.read_csv(DATA / "release_notes.csv", nrows=400)
    learners = ["logistic", feature_extraction.BagOfWords() | naive_bayes.MultinomialNB()]
    for texts in [table["note"], table["note"].tolist()]:
        assert max(means(onlearn.compare(texts, table["section"], learners, runs=1))) < 0.55
