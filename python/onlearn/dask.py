"""Training and comparing on many processes or machines, with whichever Dask scheduler is current.

No task changes its inputs, so the scheduler may run one again when a worker dies, and the result is the same.
"""

import copy
import os
from collections.abc import Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np

from onlearn import _native
from onlearn._compare import Learners, Plan, on_each, with_labels_apart
from onlearn._comparison import Comparison
from onlearn._errors import DataError, UsageError, missing_extra
from onlearn._estimators import Classifier, Model, merge
from onlearn._features import is_missing, split_target
from onlearn._labels import as_vector, ascending
from onlearn._options import ReadOptions, as_paths, positive
from onlearn._ranking import Ranking
from onlearn._read import read

try:
    from dask.base import compute, is_dask_collection
    from dask.delayed import delayed
except ImportError as error:
    raise missing_extra("dask") from error

__all__ = ["compare", "fit"]

#: The rows that are learned before the shards part. They fix the columns, the scale and a kernel's width for all.
_COMMON_ROWS = 4096


class _Part(NamedTuple):
    """A partition's rows from `start` on, or a file."""

    X: Any
    y: Any = None
    weights: Any = None
    start: int = 0


def fit(
    model: Model,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    shards: int = 16,
    warm_start: bool = False,
    **options: Unpack[ReadOptions],
) -> Model:
    """Trains `model` on partitions in parallel, and returns it. If that fails, `model` is left as it was.

    The first rows make a common starting model. In each round, `shards` copies of the model then learn a partition
    each and are merged. Fewer shards come closer to a single run, and more keep more workers busy.

    Parameters
    ----------
    model
        A `Classifier` or `Regressor` whose algorithm can be merged, such as any linear learner or `krls`.
    X, y, sample_weight
        Dask arrays or DataFrames with the same partitions, where `y` may be the name of a column.
        Or `X` is a list of files, or a folder of parts, that every worker can read, and `options` say how.
    warm_start
        Go on from what `model` has learned.
    """
    shards, passes = positive("shards", shards), positive("passes", model.passes)
    if model.shuffle:
        raise UsageError("partitions are learned in order; shuffle the collection, and leave shuffle unset")
    current = copy.copy(model)
    if not warm_start and current._core is not None:
        del current._core
    current._resumed()
    options = options.copy()
    paths = _absolute(X)
    if paths is None:
        for name in options.keys() - {"classes"}:
            raise UsageError(f"{name} is an option for files")
        parts = _partitions(X, y, sample_weight)
    elif y is None and sample_weight is None:
        parts = [_Part(os.fspath(part)) for path in paths for part in _native.parts(path)]
    else:
        raise UsageError("a file holds its own labels and weights; name their columns with target and weight")

    if isinstance(current, Classifier) and not current.__sklearn_is_fitted__():
        classes = options.pop("classes", current.classes)
        # The first partition of a folder may well hold one class only.
        if classes is None and (paths is None or any(map(os.path.isdir, paths))):
            classes = _classes(parts, options)
        if classes is not None:
            current = copy.deepcopy(current)
            current._started().declare(classes)

    waiting = list(enumerate(parts)) * passes
    while waiting and _rows(current) < _COMMON_ROWS:
        number, part = waiting.pop(0)
        stop = part.start + _COMMON_ROWS - _rows(current)
        current, length = delayed(_learn)(delayed(current), number, *part, stop, options).compute()
        if length > stop:
            waiting.insert(0, (number, part._replace(start=stop)))
    if not _rows(current):
        raise DataError("there are no rows")
    if min(shards, len(waiting)) > 1:
        # An algorithm that cannot be merged is refused now, and not after a round of work.
        merge([current, current], base=current)
    for first in range(0, len(waiting), shards):
        base, turn = delayed(current), waiting[first : first + shards]
        learned = [delayed(_learn)(base, number, *part, None, options)[0] for number, part in turn]
        current = (delayed(merge)(learned, base=base) if len(learned) > 1 else learned[0]).compute()
    model._core = current._core
    return model


def compare(X: Any, y: Any = None, algorithms: Learners | None = None, **options: Any) -> Comparison | Ranking:
    """As `onlearn.compare`, with the same results, but each learner is a task. The data must fit in one worker."""
    X, y = with_labels_apart(X, y)
    reading = {name: options.pop(name) for name in ReadOptions.__annotations__ if name in options}
    weights, threads = options.pop("sample_weight", None), options.pop("threads", None) or 1
    plan = delayed(Plan(algorithms, reading=reading, threads=threads, **options))

    def on_one(X: Any) -> Comparison:
        data = [delayed(item, traverse=False) for item in (_absolute(X) or X, y, weights)]
        names = delayed(Plan.learner_names)(plan, *data).compute()
        return Comparison(_native.join(list(compute(*(delayed(Plan.run)(plan, *data, name) for name in names)))))

    return on_each(X, on_one)


def _absolute(X: Any) -> list[str] | None:
    """Workers have working directories of their own."""
    paths = as_paths(X)
    return None if paths is None else [os.path.abspath(path) for path in paths]


def _partitions(X: Any, y: Any, weights: Any) -> list[_Part]:
    if not is_dask_collection(X):
        raise TypeError(f"X must be a Dask array, a Dask DataFrame or a list of files, not {type(X).__name__}")
    X, y = split_target(X, y)
    blocks = _blocks(X, X)
    columns = [_blocks(y, X), [None] * len(blocks) if weights is None else _blocks(weights, X)]
    for name, column in zip(("y", "sample_weight"), columns, strict=True):
        if len(column) != len(blocks):
            raise DataError(f"X has {len(blocks)} partitions, and {name} has {len(column)}")
    return [_Part(*part) for part in zip(blocks, *columns, strict=True)]


def _blocks(collection: Any, X: Any) -> list[Any]:
    """A task for each run of whole rows. An array is cut where `X` is, if the lengths of both are known."""
    import dask.array as da

    if collection is None:
        raise DataError("learning requires y to be passed, but the target y is None")
    if hasattr(collection, "dtypes") and is_dask_collection(collection):
        # The optimiser would fuse the partitions of a narrow selection, such as `y`, and not those of `X`.
        return list(collection.to_delayed(optimize_graph=False))
    array = collection if is_dask_collection(collection) else da.from_array(as_vector(collection), chunks=-1)
    if isinstance(X, da.Array) and array.shape[0] == X.shape[0]:
        array = array.rechunk({0: X.chunks[0]})
    return list((array.rechunk({1: -1}) if array.ndim == 2 else array).to_delayed().ravel())


def _classes(parts: Sequence[_Part], options: ReadOptions) -> list[Any]:
    def of_part(part: _Part) -> Any:
        return delayed(_distinct_in_file)(part.X, options) if isinstance(part.X, str) else delayed(_distinct)(part.y)

    found = {label: None for labels in compute(*map(of_part, parts)) for label in labels}
    labels = list(found)
    if any(isinstance(label, float) and not label.is_integer() for label in labels):
        raise DataError("the labels are fractions; use a Regressor, or declare the classes")
    return [labels[at] for at in ascending(labels)]


def _distinct(y: Any) -> list[Any]:
    labels = as_vector(y)
    distinct = dict.fromkeys(labels) if labels.dtype == object else np.unique(labels).tolist()
    return [label for label in distinct if not is_missing(label)]


def _distinct_in_file(path: str, options: ReadOptions) -> list[Any]:
    batches = read(path, weights=True, **(options | {"task": "multiclass"}))
    return list({label: None for _, y, _ in batches for label in _distinct(y)})


def _rows(model: Model) -> int:
    return int(model.describe(0)["rows"]) if model.__sklearn_is_fitted__() else 0


def _learn(
    base: Model, number: int, X: Any, y: Any, weights: Any, start: int, stop: int | None, options: ReadOptions
) -> tuple[Model, int]:
    """A copy of `base` that has learned a whole file, or the rows from `start` to `stop`; and how many there are."""
    model = copy.deepcopy(base)
    if isinstance(X, str):
        model.train(X, **options)
        return model, 0
    if X.shape[0] <= start:
        return model, 0
    try:
        core = model._resumed()
        features, targets = model._rows(core, X, y, weights)
        length = len(features)
        if start == 0 and stop is None:
            core.learn(features, targets)
        else:
            core.learn_some(features, targets, np.arange(length)[start:stop])
    except DataError as error:
        raise error._moved(f"partition {number}" + (f", {error.place}" if error.place else "")) from None
    return model, length
