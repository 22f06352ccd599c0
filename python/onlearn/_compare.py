"""Learners side by side."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike

from onlearn import _native
from onlearn._comparison import Comparison
from onlearn._errors import UsageError
from onlearn._features import as_features, collected, is_instance, is_missing, split_target
from onlearn._labels import Names, as_targets, as_vector
from onlearn._options import Embedding, Options, ReadOptions, Scale, as_paths, positive, spelled, spelled_settings
from onlearn._peers import Peer, PeerRows, classifies
from onlearn._ranking import Ranking
from onlearn._rows import Online
from onlearn._settings import COLUMN_OPTIONS, Settings, with_seed_drawn
from onlearn._update import Update, algorithm_name, as_algorithm

#: One learner, several, or several by name. A learner may be a model of another library, so it has no one type.
Learners: TypeAlias = Any
_Entry: TypeAlias = str | tuple[str, str | Update, Options, bool] | Peer


def compare(
    X: Any,
    y: Any = None,
    algorithms: Learners | None = None,
    *,
    params: Mapping[str, float | str] | None = None,
    runs: int | None = None,
    tune: bool = True,
    in_order: bool = False,
    delay: int | None = None,
    window: int | None = None,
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
        Features and labels; a DataFrame and the name of its target column; a stream of `(x, y)` pairs that ends, such
        as River's; or a path. Several paths are each a data set of their own, and give a `Ranking`.
    algorithms
        A list of learners, or a dict from the names to show to learners. The default is every linear learner of the
        task. A name such as `"arow"` or `"pa1:C=0.1"`, a group (`linear`, `gradient`, `kernel`, `all`) and an `Update`
        are tuned. A `Classifier` or `Regressor`, and an incremental model from River or scikit-learn, runs as it is
        configured.
    params
        Values that are not tuned: `{"C": 1}` for every learner that has it, or `{"pa1.C": 1}` for one.
    runs
        The number of permutations. The default is 20, or 1 with `in_order`.
    delay, window
        Learn each label so many rows late, and follow the error over so many of the latest rows. Both imply `in_order`.
    regret
        Add `batch`, the best in hindsight, and measure regret against it.
    **options
        How a file is read. Data in memory takes `task`, `classes` and the estimators' options for columns.
    """
    plan = Plan(
        algorithms,
        params=params,
        runs=runs,
        tune=tune,
        in_order=in_order,
        delay=delay,
        window=window,
        regret=regret,
        scale=scale,
        intercept=intercept,
        embed=embed,
        pairs=pairs,
        seed=seed,
        threads=threads,
        max_memory=max_memory,
        reading=options,
    )
    X, y = with_labels_apart(X, y)
    return on_each(X, lambda X: Comparison(plan.run(X, y, sample_weight)))


def with_labels_apart(X: Any, y: Any) -> tuple[Any, Any]:
    """Strings are paths, unless they come with a label each."""
    X = collected(X)
    if isinstance(X, list | tuple) and as_paths(X) and np.ndim(y) == 1:
        return np.array(X, dtype=object), y
    if y is None and not as_paths(X) and (pairs := _as_pairs(X)):
        return [x for x, _ in pairs], [label for _, label in pairs]
    return (X, y) if as_paths(X) else split_target(X, y)


def _as_pairs(X: Any) -> list[Any] | None:
    """The rows of a stream as River gives them: each a dict and its label."""
    if is_instance(X, "river.datasets.base", "SyntheticDataset") and X.n_samples is None:
        raise UsageError(f"{type(X).__name__} never ends; give compare a part of it, such as stream.take(10_000)")
    if not isinstance(X, Iterator | list | tuple) and not is_instance(X, "river.datasets.base", "Dataset"):
        return None
    rows = list(X)
    return (
        rows if all(isinstance(row, tuple) and len(row) == 2 and isinstance(row[0], Mapping) for row in rows) else None
    )


def on_each(X: Any, on_one: Callable[[Any], Comparison]) -> Comparison | Ranking:
    paths = as_paths(X) or []
    return Ranking(map(on_one, paths)) if len(paths) > 1 else on_one(X)


class Plan:
    """A comparison without its data. It can be pickled."""

    def __init__(
        self,
        algorithms: Learners | None,
        *,
        reading: Mapping[str, Any],
        params: Mapping[str, float | str] | None = None,
        runs: int | None = None,
        tune: bool = True,
        in_order: bool = False,
        delay: int | None = None,
        window: int | None = None,
        regret: bool = False,
        threads: int | None = None,
        max_memory: int | None = None,
        **stages: Any,
    ) -> None:
        settings = spelled_settings(stages | dict(params or {}))
        runs = None if runs is None else positive("runs", runs)
        learners = _named("linear" if algorithms is None else algorithms)
        entries = [learner if name is None else _entry(name, learner) for name, learner in learners]
        self._classifies = {name: classifies(learner) for name, learner in learners if _is_model(learner)}
        timing = (None if delay is None else str(delay), None if window is None else positive("window", window))
        self._design = (entries, settings, runs, bool(tune), bool(in_order), bool(regret), timing)
        self._threads = None if threads is None else positive("threads", threads)
        self._reading, self._max_memory = dict(reading), max_memory
        # A wrong option is refused now, and not on a worker.
        _native.Experiment(*self._design)

    def learner_names(self, X: Any, y: Any, weights: Any) -> list[str]:
        experiment = _native.Experiment(*self._design)
        return experiment.learner_names(self._dataset(experiment, X, y, weights))

    def run(self, X: Any, y: Any, weights: Any, only: str | None = None) -> str:
        """The JSON of the comparison, or of one learner's part of it."""
        experiment = _native.Experiment(*self._design)
        data = self._dataset(experiment, X, y, weights)
        for name in (name for name, classes in self._classifies.items() if classes != data.has_classes()):
            task = "classification" if data.has_classes() else "regression"
            raise UsageError(f"{name} does not do {task}, which is the task of the data; task= sets it")
        left_out = {column for name, column in spelled(self._reading) if name in ("id", "ignore")}
        return experiment.run(data, PeerRows(data, X, left_out), only, self._threads, self._max_memory)

    def _dataset(self, experiment: _native.Experiment, X: Any, y: Any, weights: Any) -> _native.Dataset:
        paths, options = as_paths(X), spelled(self._reading)
        if paths is not None:
            if y is not None or weights is not None:
                raise UsageError("a file holds its own labels and weights; name their columns with target and weight")
            return experiment.read(paths, options, self._max_memory)
        for name in self._reading.keys() - {"task", "classes", *COLUMN_OPTIONS}:
            raise UsageError(f"{name} is not an option for data in memory")
        features, labels = as_features(X), as_vector(y)
        # Numbers may be classes or targets, which the rule for files decides.
        are_numbers = labels.dtype.kind in "iuf" or all(
            type(label) in (int, float) or is_missing(label) for label in labels
        )
        targets = as_targets(labels, weights, None if are_numbers else Names(), len(features))
        return _native.Dataset(features, targets, options, self._max_memory)


def _named(algorithms: Learners) -> list[tuple[str | None, Any]]:
    """Each learner with its name. The extension names those that are given as text."""
    if isinstance(algorithms, str) or _is_model(algorithms) or not isinstance(algorithms, Iterable):
        algorithms = [algorithms]
    named: list[tuple[str | None, Any]] = []
    counts: Counter[str] = Counter()
    for item in algorithms:
        if isinstance(algorithms, Mapping):
            named.append((str(item), algorithms[item]))
        elif isinstance(item, str):
            named.append((None, item))
        else:
            name = _name(item)
            # Two of River's models print alike, whatever their settings.
            counts[name] += _is_model(item)
            named.append((f"{name} #{counts[name]}" if counts[name] > 1 else name, item))
    if not named:
        raise UsageError("algorithms is empty")
    return named


def _is_model(learner: object) -> bool:
    return not isinstance(learner, type) and any(hasattr(learner, method) for method in ("learn_one", "fit"))


def _name(learner: Any) -> str:
    if isinstance(learner, Online):
        params, defaults = dict(learner._all_params()), type(learner)()._all_params()
        base = _name(params.pop("algorithm"))
        changed = (f"{key}={value}" for key, value in params.items() if repr(value) != repr(defaults.get(key)))
        return ":".join([base, *changed])
    if _is_model(learner):
        return " ".join(str(learner).split())
    return algorithm_name(learner)


def _entry(name: str, learner: Any) -> _Entry:
    if not _is_model(learner):
        return name, as_algorithm(learner), [], True
    if not isinstance(learner, Online):
        return Peer(name, learner)
    params = with_seed_drawn(learner._all_params())
    settings = Settings.of(params)
    for option, _ in settings.columns:
        raise UsageError(f"all the learners read the same features, so give {option} to compare and not to {name}")
    if params.get("passes", 1) != 1 or params.get("class_weight") is not None:
        raise UsageError(
            f"compare makes one pass and counts every row alike, so {name} cannot have passes or class_weight"
        )
    return name, settings.algorithm, settings.options, False
