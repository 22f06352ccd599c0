"""Models and data move between the command line and Python."""

import gzip
import signal
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_svmlight_file

import onlearn
from samples import DATA, bundled, command, command_json, orders, script


@pytest.fixture
def table(tmp_path):
    X, y = orders()
    X.assign(target=y).to_csv(tmp_path / "orders.csv", index=False)
    return tmp_path / "orders.csv", X, y


def printed_scores(model, data):
    lines = [line.split("\t") for line in command("predict", model, data, "--scores").splitlines()]
    return [line[0] for line in lines], np.array([line[1:] for line in lines], float).squeeze()


@pytest.mark.parametrize("algorithm", ["arow", "krls", "auto"])
def test_a_table_gives_one_model_from_both_sides(table, tmp_path, algorithm):
    path, X, y = table
    command("train", path, "-a", algorithm, "-o", tmp_path / "shell.ol")
    model = onlearn.Classifier(algorithm).fit(X, y)
    model.save(tmp_path / "python.ol")
    for name, in_python in [("shell.ol", onlearn.load(tmp_path / "shell.ol")), ("python.ol", model)]:
        labels, scores = printed_scores(tmp_path / name, path)
        assert in_python.predict(X).tolist() == labels
        assert [in_python.predict_one(row) for row in X.to_dict("records")] == in_python.predict(X, fresh=True).tolist()
        np.testing.assert_allclose(in_python.decision_function(X), scores, rtol=1e-9)
        np.testing.assert_allclose(model.decision_function(X), scores, rtol=1e-6)


def test_dict_rows_give_the_model_of_the_file(table, tmp_path):
    path, X, y = table
    command("train", path, "-a", "pa1", "-o", tmp_path / "shell.ol")
    model = onlearn.Classifier("pa1", classes=["ham", "spam"])
    for row, label in zip(X.to_dict("records"), y, strict=True):
        model.learn_one(row, label)
    model.save(tmp_path / "python.ol")
    np.testing.assert_allclose(*(printed_scores(tmp_path / name, path)[1] for name in ["shell.ol", "python.ol"]))


def test_a_libsvm_model_resumes_in_python_and_back(tmp_path):
    path, (X, y) = DATA / "digits.libsvm", load_svmlight_file(DATA / "digits.libsvm", zero_based=False)
    command("train", path, "-a", "arow", "-p", "r=4", "-o", tmp_path / "model.ol")
    model = onlearn.load(tmp_path / "model.ol")
    assert (model.r, model.classes_.tolist()) == (4, list(range(10)))
    assert np.array_equal(clone(model).fit(X, y).coef_, model.coef_)
    model.partial_fit(X.toarray(), y).save(tmp_path / "model.ol")
    command("train", path, "--resume", tmp_path / "model.ol", "-o", tmp_path / "model.ol")
    thrice = onlearn.Classifier("arow", r=4, passes=3).fit(X, y)
    assert np.array_equal(printed_scores(tmp_path / "model.ol", path)[1], thrice.decision_function(X))


def test_a_seed_shuffles_alike_on_both_sides(tmp_path):
    command("train", DATA / "diabetes.csv", "-a", "pa1", "--task", "regression", "--shuffle", 7, "-o", tmp_path / "m")
    model = onlearn.load(tmp_path / "m")
    assert isinstance(model, onlearn.Regressor)
    assert np.array_equal(
        onlearn.Regressor("pa1", shuffle=True, seed=7).fit(*bundled("diabetes.csv")).coef_, model.coef_
    )


def test_train_streams_a_file(table):
    path, X, _ = table
    model = onlearn.Classifier("arow")
    summary, expected = model.train(path, ignore="day"), command_json("train", path, "-a", "arow", "--ignore", "day")
    assert (summary["mistakes"], summary["rows"]) == (expected["mistakes"], len(X))
    model.train([path, path])
    assert model.describe()["rows"] == 3 * len(X)
    assert onlearn.Regressor("rls").train(DATA / "digits.libsvm")["task"] == "regression"
    model = onlearn.Classifier("rls")
    with pytest.raises(onlearn.DataError, match="use a Regressor"), pytest.warns(onlearn.DataWarning):
        model.train(DATA / "diabetes.csv")
    assert not hasattr(model, "classes_")


def test_read_yields_what_scikit_learn_reads():
    X, y = load_svmlight_file(DATA / "digits.libsvm", zero_based=False)
    batches = list(onlearn.read(DATA / "digits.libsvm", batch_size=500))
    assert [len(labels) for _, labels in batches] == [500, 500, 500, 297]
    assert (sparse.vstack([rows for rows, _ in batches]) != X).nnz == 0
    assert np.array_equal(np.concatenate([labels for _, labels in batches]), y)


@pytest.mark.filterwarnings("ignore:rows with no label")
def test_read_keeps_missing_cells_labels_and_weights(tmp_path):
    path = tmp_path / "table.csv.gz"
    path.write_bytes(gzip.compress(b"a,b,c,w,y\n1,,3,2,no\n0,2,,1,\n4,5,6,0.5,yes\n"))
    [(X, y, weights)] = onlearn.read(path, weight="w", weights=True)
    np.testing.assert_array_equal(X.toarray(), [[1, np.nan, 3], [0, 2, np.nan], [4, 5, 6]])
    assert (y.tolist(), weights.tolist()) == (["no", None, "yes"], [2, 0, 0.5])
    with pytest.warns(onlearn.DataWarning, match="weights=True"):
        list(onlearn.read(path, weight="w"))


def test_read_widens_and_gives_the_rows_before_a_bad_line(tmp_path):
    path = tmp_path / "rows.libsvm"
    path.write_text("1 1:1\n-1 1:2\n" * 30_000 + "1 9:1\n1 2:x\n")
    model, batches = onlearn.Classifier("pa"), onlearn.read(path)
    with pytest.raises(onlearn.DataError, match=r"rows\.libsvm:60002"):
        for X, y in batches:
            model.partial_fit(X, y)
    assert (model.describe()["rows"], model.n_features_in_) == (60_001, 9)
    with pytest.raises(onlearn.UsageError, match="target"):
        onlearn.read(path, targte="y")


def test_importing_is_light():
    modules = script("import sys, onlearn.__main__; print(*sys.modules)").split()
    assert not {"numpy", "sklearn", "pandas", "polars", "river", "dask", "matplotlib"} & set(modules)
    modules = script("import sys, onlearn; [getattr(onlearn, n) for n in onlearn.__all__]; print(*sys.modules)").split()
    assert not {"polars", "river", "dask", "matplotlib"} & set(modules)


@pytest.mark.parametrize("extra", ["river", "dask"])
def test_a_missing_extra_is_named(extra):
    code = f"import sys; sys.modules['{extra}'] = None\ntry: import onlearn.{extra}\nexcept ImportError as e: print(e)"
    assert f"pip install 'onlearn[{extra}]'" in script(code)


def start(*words):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-m", "onlearn", *map(str, words)], text=True, **pipes)


def test_the_command_has_the_native_exit_codes_and_signals(tmp_path):
    with start("train", "--no-such-flag") as wrong, start("train", tmp_path / "absent") as failed:
        assert (wrong.wait(), failed.wait()) == (2, 1)
    model = tmp_path / "model.ol"
    with start(
        "train", "-", "-a", "pa", "--task", "bc", "--classes", "0,1", "-o", model, "--predictions", "-"
    ) as train:
        print("1 1:1", file=train.stdin, flush=True)
        train.stdout.readline()
        train.send_signal(signal.SIGINT)
        train.wait(60)
        assert "Traceback" not in train.stderr.read()
    assert onlearn.load(model).describe()["rows"] == 1
    with start("predict", model, "-") as predict:
        print("1 1:1", file=predict.stdin, flush=True)
        assert predict.stdout.readline() == "1\n"
        predict.send_signal(signal.SIGINT)
        assert predict.wait(60) == -signal.SIGINT
    with start("predict", model, "-") as closed:
        closed.stdout.close()
        print("1 1:1", file=closed.stdin, flush=True)
        assert (closed.wait(60), closed.stderr.read()) == (0, "")
