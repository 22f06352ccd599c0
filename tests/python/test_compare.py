"""`compare`, its views, and learners written in Python."""

import pickle

import matplotlib
import numpy as np
import pytest

import onlearn
from samples import DATA, blobs, bundled, command_json, line

matplotlib.use("agg")


def runs(comparison, measure="mistake_rate"):
    return {result["algorithm"]: result[measure]["values"] for result in comparison.results}


def test_a_path_a_frame_and_arrays_give_what_the_command_does():
    path, (X, y) = DATA / "phishing.csv", bundled("phishing.csv")
    printed = command_json("compare", path, "-a", "pa1,arow", "-p", "arow.r=2", "--runs", 3)
    expected = {result["algorithm"]: result["mistake_rate"]["values"] for result in printed["results"]}
    for data in [(path,), (X, y), (X.assign(label=y), "label"), (X.to_numpy(), y.to_list())]:
        assert runs(onlearn.compare(*data, algorithms=["pa1", "arow"], params={"arow.r": 2}, runs=3)) == expected


def test_the_views():
    comparison = pickle.loads(pickle.dumps(onlearn.compare(*line(), ["pa1", "rls", "krls"], runs=3, tune=False)))
    table = comparison.to_pandas()
    assert table.index.tolist() == ["pa1", "rls", "krls"]
    assert table["mse"].idxmin() == comparison.best
    assert table["support"].notna().tolist() == [False, False, True]
    axes = comparison.plot()
    assert [curve.get_ydata()[-1] for curve in axes.lines] == table["mse"].tolist()
    assert len(comparison.plot("support").lines) == 1
    for text in [str(comparison), comparison.to_html(), comparison.to_csv(), comparison.to_markdown()]:
        assert "krls" in text
    assert "\\toprule" in comparison.to_latex()
    with pytest.raises(onlearn.UsageError, match="mse"):
        comparison.plot("mistake_rate")


def test_a_name_stays_text_in_a_notebook():
    learner = onlearn.Update(lambda w, x, y: None, name="<script>$")
    view = onlearn.compare(*blobs(), learner, runs=2)._repr_html_()
    assert "&lt;script&gt;" in view
    assert "<script" not in view
    assert "data:image/svg+xml" in view


def test_an_update_in_python_equals_the_built_in_one():
    def in_place(w, x, y):
        if (1 if w @ x >= 0 else -1) != y:
            w += y * x

    def returned(w, x, y):
        return w + max(0, 1 - y * (w @ x)) / (x @ x) * y * x

    class Arow:
        sigma = None

        def __call__(self, w, x, y):
            self.sigma = np.eye(len(x)) if self.sigma is None else self.sigma
            if (loss := 1 - y * (w @ x)) > 0:
                direction = self.sigma @ x
                beta = 1 / (x @ direction + 1)
                w += beta * loss * y * direction
                self.sigma -= beta * np.outer(direction, direction)

    learners = ["perceptron", in_place, "pa", returned, "arow", Arow]
    comparison = onlearn.compare(*blobs(), learners, runs=3, tune=False, scale="standard", intercept=True)
    for measure in ["mistake_rate", "updates"]:
        found = list(runs(comparison, measure).values())
        assert found[::2] == found[1::2]


def test_an_update_is_tuned_and_does_every_task():
    def descent(w, x, y, weight, rate=1e-6):
        w -= rate * weight * (w @ x - y) * x

    def multiclass(w, x, y):
        if (guess := np.argmax(w @ x)) != y:
            w[y] += x
            w[guess] -= x

    X, y = line()
    learner = onlearn.Update(descent, grid={"rate": [1e-6, 0.01]})
    [result] = onlearn.compare(X, y, learner, runs=2, sample_weight=np.full(len(y), 2)).results
    assert result["params"] == {"rate": 0.01}
    assert result["mse"]["mean"] < y.var() / 4
    assert onlearn.compare(*blobs(classes=3), multiclass, runs=2).results[0]["mistake_rate"]["mean"] < 0.25


def test_an_exception_in_an_update_comes_through():
    with pytest.raises(ZeroDivisionError):
        onlearn.compare(*blobs(), ["pa", lambda w, x, y: 1 // 0])
    with pytest.raises(onlearn.UsageError, match="shape"):
        onlearn.compare(*blobs(), lambda w, x, y: 1.0)
    with pytest.raises(onlearn.UsageError, match="named weight"):
        onlearn.compare(*blobs(), lambda w, x, y: None, sample_weight=2)
