"""Data files as batches of arrays."""

from collections.abc import Iterator
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from onlearn import _native
from onlearn._errors import warn
from onlearn._labels import guessed
from onlearn._options import Paths, ReadOptions, positive, required_paths, spelled

#: The matrix (offsets as intp, indices as int32, values and the width), targets, weights, and any classes.
Batch: TypeAlias = tuple[tuple[bytearray, bytearray, bytearray, int], bytearray, bytearray, list[str] | None]


def read(
    path: Paths, *, batch_size: int = 10_000, weights: bool = False, **options: Unpack[ReadOptions]
) -> Iterator[tuple[Any, ...]]:
    """Yields `(X, y)` for each `batch_size` rows of a file in any format, or `(X, y, weights)` if `weights` is set.

    `X` is a SciPy CSR array of the features as learners see them. It widens as new features appear, and NaN is a
    missing cell. A missing label is NaN or None. `options` are the command line's flags for reading.
    """
    batch_size = positive("batch_size", batch_size)
    return _batches(_native.Reader(required_paths(path), spelled(options)), batch_size, weights)


def _batches(reader: _native.Reader, size: int, with_weights: bool) -> Iterator[tuple[Any, ...]]:
    must_warn = not with_weights
    labels: list[Any] = []
    while (batch := reader.take(size)) is not None:
        X, y, weights, classes = unpacked(batch)
        if must_warn and (weights[~np.isnan(y)] != 1).any():
            warn("the file weights its rows, and read leaves the weights out; pass weights=True")
            must_warn = False
        if classes is not None:
            # A later class must not change the type of those that earlier batches held.
            were_text = any(isinstance(label, str) for label in labels)
            labels += classes[len(labels) :] if were_text else guessed(classes)[len(labels) :]
            y = _labelled(y, labels)
        yield (X, y, weights) if with_weights else (X, y)


def unpacked(batch: Batch) -> tuple[Any, NDArray[np.float64], NDArray[np.float64], list[str] | None]:
    """A CSR array, each row's number or class position, the weights and the classes."""
    (offsets, indices, values, width), targets, weights, classes = batch
    parts, y = (
        (np.frombuffer(values), np.frombuffer(indices, np.int32), np.frombuffer(offsets, np.intp)),
        np.frombuffer(targets),
    )
    return csr_array(parts, shape=(len(y), width)), y, np.frombuffer(weights), classes


def _labelled(positions: NDArray[np.float64], labels: list[Any]) -> NDArray[Any]:
    is_missing = np.isnan(positions)
    if is_missing.any() or len({isinstance(label, str) for label in labels}) > 1:
        return np.array([*labels, None], dtype=object)[np.where(is_missing, -1, positions).astype(np.intp)]
    return np.array(labels)[positions.astype(np.intp)]
