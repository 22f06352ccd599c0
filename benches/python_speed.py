"""The Python package beside River and scikit-learn. Run it with the path of the sparse stream, or call `races`."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from river import linear_model
from sklearn.linear_model import SGDClassifier

import onlearn
import onlearn.river
import streams
import timing
from timing import Race, Sample


def one_by_one(make: Callable[[], Any], rows: list[tuple[dict[str, float], bool]]) -> Sample:
    model = make()

    def work() -> str:
        mistakes = 0
        for x, y in rows:
            mistakes += model.predict_one(x) != y
            model.learn_one(x, y)
        return f"{mistakes / len(rows):.2%}"

    return timing.call(work)


def rows_race(count: int = 100_000) -> Race:
    X, y = streams.dense(count, 10, 2)
    names = [f"feature_{number}" for number in range(X.shape[1])]
    rows = [(dict(zip(names, x, strict=True)), label > 0) for x, label in zip(X.tolist(), y.tolist(), strict=True)]
    entries = [
        (f"`{name}`", partial(one_by_one, partial(onlearn.river.Classifier, name), rows))
        for name in ("pa1", "arow", "auto-linear")
    ]
    title = f"`predict_one` and `learn_one`, {count:,} rows of 10 features: River's logistic regression"
    return Race(title, partial(one_by_one, linear_model.LogisticRegression, rows), entries)


def batch_race(sparse_stream: Path) -> Race:
    [(X, y)] = onlearn.read(sparse_stream, batch_size=sys.maxsize)
    # scikit-learn takes only 32-bit indices.
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)

    def learn(make: Callable[[], Any]) -> Sample:
        model = make()
        sample = timing.call(lambda: model.partial_fit(X, y, classes=[-1, 1]) and "")
        return Sample(sample.seconds, sample.cpu_seconds, error=f"{1 - model.score(X, y):.2%} afterwards")

    entries = [("`pa1`", partial(learn, partial(onlearn.Classifier, "pa1")))]
    # Without its shuffle, which would slow it, the peer takes the rows in the same order.
    peer = partial(learn, partial(SGDClassifier, shuffle=False))
    return Race("`partial_fit` on the sparse stream in memory: scikit-learn's `SGDClassifier`", peer, entries)


def races(sparse_stream: Path) -> Iterator[Race]:
    yield rows_race()
    yield batch_race(sparse_stream)


if __name__ == "__main__":
    print(timing.HEADER)
    for race in races(Path(sys.argv[1])):
        timing.run(race, rounds=5)
