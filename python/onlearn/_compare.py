"""Learners side by side."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias, Unpack

from numpy.typing import ArrayLike

from onlearn import _native
from onlearn._comparison import Comparison
from onlearn._core import COLUMN_OPTIONS
from onlearn._errors import UsageError
from onlearn._features import as_features, is_missing, split_target
from onlearn._labels import Names, as_targets, as_vector
from onlearn._options import Embedding, ReadOptions, Scale, as_paths, positive, spelled, spelled_settings
from onlearn._ranking import Ranking
from onlearn._update import Update

Learner: TypeAlias = str | Update | Callable[..., Any]


def compare(
    X: Any,
    y: Any = None,
    algorithms: Learner | Iterable[Learner] | None = None,
    *,
    params: Mapping[str, float | str] | None = None,
    runs: int | None = None,
    tune: bool = True,
    in_order: bool = False,
    regret: bool = False,
    scale: Scale | None = None,
    intercept: bool | None = None,
    embed: Embedding | None = None,
    pairs: bool = False,
    seed: int = 0,
    sample_weight: ArrayLike | None = None,
    threads: int | None = None,
    max_memory: int | None = None,
    **options: Unpack[ReadOptions],
) -> Comparison | Ranking:
    """Tunes each learner, and runs all of them over the same permutations of the rows, as `onlearn compare` does.

    Parameters
    ----------
    X, y
        Features and labels; a DataFrame and the name of its target column; or a path. Several paths are each a
        data set of their own, and give a `Ranking`.
    algorithms
        Names, the groups `linear`, `kernel` and `all`, and functions `update(w, x, y)`: see `Update`.
        The default is every linear learner of the task.
    params
        Values that are not tuned: `{"C": 1}` for every learner that has it, or `{"pa1.C": 1}` for one.
    runs
        The number of permutations. The default is 20, or 1 with `in_order`.
    regret
        Add `batch`, the best in hindsight, and measure regret against it.
    **options
        How a file is read. Data in memory takes `task`, `classes` and the estimators' options for columns.
    """
    stages = {"scale": scale, "intercept": intercept, "embed": embed, "pairs": pairs, "seed": seed}
    plan = experiment(algorithms, params=params, runs=runs, tune=tune, in_order=in_order, regret=regret, **stages)
    threads = None if threads is None else positive("threads", threads)

    def on_one(X: Any) -> Comparison:
        return Comparison(plan.run(dataset(plan, X, y, sample_weight, max_memory, options), None, threads, max_memory))

    return on_each(X, on_one)


def on_each(X: Any, on_one: Callable[[Any], Comparison]) -> Comparison | Ranking:
    paths = as_paths(X) or []
    return Ranking(map(on_one, paths)) if len(paths) > 1 else on_one(X)


def experiment(
    algorithms: Learner | Iterable[Learner] | None,
    *,
    params: Mapping[str, float | str] | None = None,
    runs: int | None = None,
    tune: bool = True,
    in_order: bool = False,
    regret: bool = False,
    **stages: Any,
) -> _native.Experiment:
    if algorithms is None:
        algorithms = "linear"
    listed = algorithms if isinstance(algorithms, Iterable) and not isinstance(algorithms, str) else [algorithms]
    learners = [learner if isinstance(learner, str | Update) else Update(learner) for learner in listed]
    if not learners:
        raise UsageError("algorithms is empty")
    settings = spelled_settings(stages | dict(params or {}))
    runs = None if runs is None else positive("runs", runs)
    return _native.Experiment(learners, settings, runs, bool(tune), bool(in_order), bool(regret))


def dataset(
    plan: _native.Experiment, X: Any, y: Any, sample_weight: Any, max_memory: int | None, options: Mapping[str, Any]
) -> _native.Dataset:
    paths = as_paths(X)
    if paths is not None:
        if y is not None or sample_weight is not None:
            raise UsageError("a file holds its own labels and weights; name their columns with target and weight")
        return plan.read(paths, spelled(options), max_memory)
    for name in options.keys() - {"task", "classes", *COLUMN_OPTIONS}:
        raise UsageError(f"{name} is not an option for data in memory")
    X, y = split_target(X, y)
    features, labels = as_features(X), as_vector(y)
    # Numbers may be classes or targets, which the rule for files decides.
    are_numbers = labels.dtype.kind in "iuf" or all(
        type(label) in (int, float) or is_missing(label) for label in labels
    )
    targets = as_targets(labels, sample_weight, None if are_numbers else Names(), len(features))
    return _native.Dataset(features, targets, spelled(options), max_memory)
