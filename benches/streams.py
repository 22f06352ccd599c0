"""Seeded synthetic data for the benchmarks, written once into a folder."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

SPARSE_ROWS, SPARSE_FEATURES, SPARSE_NONZEROS = 200_000, 47_000, 75
#: A numeric target with more values than this is not a class.
MOST_CLASSES = 20


def cached(path: Path, lines: Callable[[], Iterable[str]]) -> Path:
    if not path.exists():
        partial = path.with_name(f"{path.name}.partial")
        with partial.open("w") as out:
            out.writelines(lines())
        partial.rename(path)
    return path


def sparse_lines(spelling: str = ".6g", decades: float = 0) -> Iterator[str]:
    """Rows like weighted words: Zipf-distributed features in a random numbering, and unit norm.

    `spelling` is the values' format. One in ten of them is smaller by up to so many `decades`, so some have exponents.
    """
    rows, features = SPARSE_ROWS, SPARSE_FEATURES
    rng = np.random.default_rng(1)
    truth, numbering = rng.normal(size=features + 1), 1 + rng.permutation(features)
    popularity = np.cumsum(1 / np.arange(1, features + 1))
    for _ in range(rows):
        draws = np.searchsorted(popularity, popularity[-1] * rng.random(3 * SPARSE_NONZEROS))
        _, first_seen = np.unique(draws, return_index=True)
        indices = np.sort(numbering[draws[np.sort(first_seen)[:SPARSE_NONZEROS]]])
        values = 0.1 + rng.random(len(indices))
        if decades:
            values *= 10 ** -(decades * rng.random(len(indices)) * (rng.random(len(indices)) < 0.1))
        values /= np.linalg.norm(values)
        label = 1 if truth[indices] @ values + 0.2 * rng.normal() > 0 else -1
        entries = zip(indices.tolist(), values.tolist(), strict=True)
        yield f"{label} {' '.join(f'{index}:{value:{spelling}}' for index, value in entries)}\n"


def dense(rows: int, features: int, classes: int) -> tuple[Floats, Floats]:
    """A smooth, noisy, nonlinear problem. No classes means regression; two are labelled -1 and 1."""
    rng = np.random.default_rng(2)
    x = rng.normal(size=(rows, features))
    hidden = np.tanh(x @ rng.normal(size=(features, 8)) * 1.5 / np.sqrt(features))
    scores = hidden @ rng.normal(size=(8, max(classes, 1))) + 0.2 * rng.normal(size=(rows, max(classes, 1)))
    if classes == 0:
        return x, scores[:, 0]
    labels = scores.argmax(axis=1).astype(float)
    return x, 2 * labels - 1 if classes == 2 else labels


def dense_lines(rows: int, features: int, classes: int) -> Iterator[str]:
    template = "%g " + " ".join(f"{index}:%.6g" for index in range(1, features + 1)) + "\n"
    x, y = dense(rows, features, classes)
    return (template % (label, *row.tolist()) for label, row in zip(y.tolist(), x, strict=True))


def as_vw(libsvm: Path, folder: Path) -> Path:
    """Vowpal Wabbit needs a bar after the label. Without one it reads no features, and does not say so."""

    def lines() -> Iterator[str]:
        with libsvm.open() as rows:
            for label, _, entries in (row.rstrip().partition(" ") for row in rows):
                yield f"{label} | {entries}\n"

    return cached(folder / f"{libsvm.stem}.vw", lines)
