"""Merging, and training on real worker processes."""

import os

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone

import onlearn
import onlearn.dask
from samples import DATA, blobs, line, orders


@pytest.fixture(scope="module", autouse=True)
def client(tmp_path_factory):
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    folder = str(tmp_path_factory.mktemp("workers"))
    with LocalCluster(processes=True, local_directory=folder, **options) as cluster, Client(cluster) as client:
        yield client


def test_merged_shards_may_have_seen_different_classes():
    X, y = blobs(3000, classes=3)
    labels = np.array(["1", "2", "x"])[y]
    shards = [onlearn.Classifier("arow").fit(X[y != absent], labels[y != absent]) for absent in range(3)]
    merged = onlearn.merge(shards)
    assert merged.classes_.tolist() == ["1", "2", "x"]
    assert merged.score(X, labels) > 0.85
    assert len(shards[0].classes_) == 2
    with pytest.raises(onlearn.UsageError, match="cannot be merged"):
        onlearn.merge([merged, onlearn.Classifier("pa").fit(X, labels)])


@pytest.mark.parametrize("shards", [2, 4])
def test_least_squares_over_shards_equals_one_run(shards):
    X, y = line(12_000)
    weights = 1 + np.arange(len(y)) % 2
    single = onlearn.Regressor("rls").fit(X, y, weights)
    model = clone(single)
    assert onlearn.dask.fit(model, da.from_array(X, (3000, 2)), y, sample_weight=weights, shards=shards) is model
    np.testing.assert_allclose(model.predict(X), single.predict(X), rtol=1e-8, atol=1e-8)
    onlearn.dask.fit(model, da.from_array(X, 500), y, warm_start=True)
    np.testing.assert_allclose(model.predict(X), single.partial_fit(X, y).predict(X), rtol=1e-8, atol=1e-8)
    assert model.describe()["rows"] == 2 * len(y)


@pytest.mark.parametrize("model", [onlearn.Classifier("arow"), onlearn.Classifier("krls", budget=50)], ids=repr)
def test_classifiers_over_shards_are_near_one_run(model):
    (X, y), held_out = blobs(10_000, classes=4, features=3), blobs(5000, classes=4, features=3, seed=1)
    merged = onlearn.dask.fit(clone(model), da.from_array(X, 2500), da.from_array(y, 999))
    assert merged.score(*held_out) == pytest.approx(clone(model).fit(X, y).score(*held_out), abs=0.01)


def test_a_dataframe_whose_partitions_bring_new_categories():
    X, y = orders(6000)
    X = X[["price", "city"]]
    X.loc[5000:, "city"] = np.where(y[5000:] == "spam", "Oslo", "Rome")
    frame = dd.from_pandas(X.assign(label=y), npartitions=4)
    model = onlearn.dask.fit(onlearn.Classifier("arow"), frame, "label")
    assert model.predict([{"city": "Oslo", "price": 0}, {"city": "Rome", "price": 0}]).tolist() == ["spam", "ham"]


def test_files(tmp_path):
    X, y = line(12_000)
    paths = [tmp_path / f"{number}.csv" for number in range(4)]
    for path, rows in zip(paths, np.split(np.c_[y, X], 4), strict=True):
        np.savetxt(path, rows, delimiter=",")
    model = onlearn.dask.fit(onlearn.Regressor("rls"), paths, target=1)
    np.testing.assert_allclose(model.coef_, onlearn.Regressor("rls").fit(X, y).coef_, rtol=1e-8)


def test_a_worker_dies_in_mid_run(client, tmp_path):
    X, y = blobs(12_000)
    mark = tmp_path / "died"

    def fatal_once(block, block_id=None):
        if block_id[0] == 4 and not mark.exists():
            mark.touch()
            os._exit(1)
        return block

    array, model = da.from_array(X, 1500), onlearn.Classifier("arow")
    survivor = onlearn.dask.fit(clone(model), array.map_blocks(fatal_once, meta=X[:0]), y, shards=3)
    assert mark.exists()
    with dask.config.set(scheduler="synchronous"):
        assert np.array_equal(survivor.coef_, onlearn.dask.fit(model, array, y, shards=3).coef_)
    assert survivor.describe()["rows"] == len(y)
    client.wait_for_workers(2, timeout=60)


def test_a_failure_says_where_and_leaves_the_model():
    X, y = blobs(9000)
    with pytest.raises(onlearn.UsageError, match="cannot be merged"):
        onlearn.dask.fit(onlearn.Classifier("b-kons"), da.from_array(X, 3000), y)
    model = onlearn.Classifier("pa").fit(X[:10], y[:10])
    X[5500, 0] = np.inf
    with pytest.raises(onlearn.DataError, match="partition 1, row 2500: column 0"):
        onlearn.dask.fit(model, da.from_array(X, 3000), y)
    assert model.describe()["rows"] == 10


def test_compare_equals_the_local_one():
    def lazy(w, x, y):
        w += y * x

    def found(comparison):
        return comparison.to_pandas()[["mistake_rate", "tied_with_best", "params"]].to_dict("split")

    X, y = blobs()
    design = {"algorithms": ["pa1", "arow", lazy], "params": {"C": 0.5}, "runs": 3}
    assert found(onlearn.dask.compare(da.from_array(X, 100), y, **design)) == found(onlearn.compare(X, y, **design))
    path, design = DATA / "phishing.csv", {"runs": 2, "tune": False, "ignore": "https"}
    assert found(onlearn.dask.compare(path, **design)) == found(onlearn.compare(path, **design))


def test_a_folder_of_parquet_parts_is_learned_as_a_frame_or_by_its_path(tmp_path):
    X, y = orders(900)
    X.dropna().assign(target=y).to_parquet(tmp_path / "orders", partition_cols=["city"], index=False)
    for data in (dd.read_parquet(tmp_path / "orders"), "target"), (tmp_path / "orders", None):
        about = onlearn.dask.fit(onlearn.Classifier("arow"), *data).describe()
        assert about["rows"] == len(X.dropna())
        assert [column["kind"] for column in about["columns"] if column["name"] == "city"] == ["nominal"]
