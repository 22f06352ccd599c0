"""The scikit-learn estimators."""

import copy
import json
from collections.abc import Iterable, Sequence
from typing import Any, Self, TypeVar, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError

from onlearn import _native
from onlearn._bandit import Bandit
from onlearn._core import Core, all_options
from onlearn._errors import DataError, UsageError, warn
from onlearn._features import Floats, as_features
from onlearn._labels import Targets
from onlearn._options import (
    Embedding,
    Names,
    Path,
    Paths,
    PredictOptions,
    ProgressiveOptions,
    ReadOptions,
    Scale,
    TrainOptions,
    check_keywords,
    positive,
    required_paths,
    split_run_options,
)
from onlearn._rows import Online, OnlineClassifier, OnlineRegressor

_PARAMETERS = frozenset(_native.parameter_names())


class _Estimator(Online, BaseEstimator):
    algorithm: str
    seed: int
    passes: int
    shuffle: bool
    #: The algorithm's own parameters, which no signature can list.
    _params: dict[str, Any]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The options, and those of the algorithm's parameters that were set."""
        return dict(super().get_params(deep=False)) | self._params

    def set_params(self, **params: Any) -> Self:
        """Sets options, or any algorithm's parameters. They take effect at the next `fit`."""
        valid = _PARAMETERS | self.get_params().keys()
        for name in params.keys() - valid:
            raise UsageError(f"Invalid parameter {name!r} for estimator {self}. Valid parameters are {sorted(valid)}")
        for name, value in params.items():
            if name in self._params:
                self._params = self._params | {name: value}
            else:
                setattr(self, name, value)
        return self

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Forgets what was learned, and learns the rows: once and in order, unless `passes` or `shuffle` is set."""
        core = Core.start(self.get_params(), self._is_classifier)
        features = as_features(X)
        targets = core.targets(features, y, sample_weight)
        _require_something_to_learn(targets)
        if positive("passes", self.passes) > 1:
            core.learn_with(features, targets, {"passes": self.passes, "shuffle": self.seed if self.shuffle else None})
        elif self.shuffle:
            core.learn_some(features, targets, np.frombuffer(_native.permutation(self.seed, 0, len(features)), np.intp))
        else:
            core.learn(features, targets)
        if not self.shuffle and _looks_sorted(targets):
            warn("the rows look sorted by class, which leaves a poor model; set shuffle=True")
        self._core = core
        return self

    @overload
    def progressive(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> NDArray[Any]: ...
    @overload
    def progressive(
        self, X: Any, y: Any, sample_weight: ArrayLike | None = None, **options: Unpack[ProgressiveOptions]
    ) -> Any: ...
    def progressive(
        self, X: Any, y: Any, sample_weight: ArrayLike | None = None, **options: Unpack[ProgressiveOptions]
    ) -> Any:
        """Learns as `partial_fit` does, and returns what was predicted for each row before its label was seen.

        It takes the keywords of `predict`. With `delay` or `label_time`, each label is held back until it is due, and
        those that are left are learned at the end. `time` names the column of the rows' own times.
        """
        core = self._resumed()
        if not check_keywords(options, ProgressiveOptions.__optional_keys__):
            return core.decoded(self._learn(core, X, y, sample_weight))
        features = as_features(X)
        return core.learn_with(features, core.targets(features, y, sample_weight), options)

    def train(self, path: Paths, **options: Unpack[TrainOptions]) -> dict[str, Any]:
        """Goes on learning from files, in constant memory. Returns what `onlearn train --json` prints."""
        core = self._resumed()
        summary = json.loads(core.model.train(required_paths(path), *split_run_options(options)))
        core.names.know(core.model.classes())
        core.width = None
        return dict(summary)

    def test(
        self, path: Paths, *, fresh: bool = False, interval: float | None = None, **options: Unpack[ReadOptions]
    ) -> dict[str, Any]:
        """Scores the model on files, without learning. Returns what `onlearn test --json` prints."""
        asked = split_run_options({**options, "fresh": fresh, "interval": interval})
        return dict(json.loads(self._learned().model.test(required_paths(path), *asked)))

    @overload
    def predict(self, X: Any, *, fresh: bool = False) -> NDArray[Any]: ...
    @overload
    def predict(self, X: Any, *, fresh: bool = False, **options: Unpack[PredictOptions]) -> Any: ...
    def predict(self, X: Any, *, fresh: bool = False, **options: Unpack[PredictOptions]) -> Any:
        """The prediction for each row, which may come long after the last label.

        With `fresh`, each row is taken as the very next one of the stream, as `predict_one` takes it.
        `id`, `top`, `interval` and `explain` give a dict for each row, with the fields of `onlearn predict`'s JSON
        Lines. `proba` and `scores` add to those dicts, and on their own give an array of those numbers.
        """
        check_keywords(options, PredictOptions.__optional_keys__)
        return self._learned().predict(as_features(X), options, fresh=fresh)

    def describe(self, heaviest: int = 20) -> dict[str, Any]:
        """What `onlearn inspect --json` prints: settings, columns and their importance, and the `heaviest` weights."""
        return dict(json.loads(self._learned().model.describe(heaviest)))

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """The name of each column of `coef_`, such as `price` or `city=Lille`."""
        return np.array(self._learned().model.feature_names(), dtype=object)

    @property
    def n_features_in_(self) -> int:
        """The columns of the input."""
        model = self._learned().model
        return len(model.column_names()) or model.width()[0]

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the input's columns, if it had any."""
        names = self._learned().model.column_names()
        if not names:
            raise AttributeError("the model learned from columns without names")
        return np.array(names, dtype=object)

    def _coefficients(self) -> tuple[Floats, Floats]:
        """A column of weights, and an intercept, for each score."""
        core = self._learned()
        found = core.model.coefficients()
        if found is None:
            raise AttributeError(f"the scores of this {self.algorithm} model are not linear in the features")
        intercepts = np.array(found[1])
        weights = np.frombuffer(found[0]).reshape(len(intercepts), -1).T
        return core.in_sorted_order(weights, is_score=True), core.in_sorted_order(intercepts, is_score=True)

    def _resumed(self) -> Core:
        params = self.get_params()
        if self._core is not None and self._core.options != all_options(params):
            if self._core.model.has_learned():
                raise UsageError(
                    "a parameter has changed, and a model keeps those that it began with; call fit or clone"
                )
            del self._core
        return self._started()

    @staticmethod
    def _learn(core: Core, X: Any, y: Any, sample_weight: ArrayLike | None) -> Floats:
        features = as_features(X)
        return core.learn(features, core.targets(features, y, sample_weight))

    def _all_params(self) -> dict[str, Any]:
        return self.get_params()

    def _not_learned(self) -> Exception:
        error: Exception = NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit or partial_fit")
        return error

    def __sklearn_is_fitted__(self) -> bool:
        return self._core is not None and self._core.model.has_learned()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        defaults = type(self)().get_params()
        params = self.get_params()
        algorithm = params.pop("algorithm")
        changed = (f"{name}={value!r}" for name, value in params.items() if repr(value) != repr(defaults.get(name)))
        return f"{type(self).__name__}({', '.join([repr(algorithm), *changed])})"

    def __dir__(self) -> list[str]:
        """Without looking at every attribute, as scikit-learn's does: `coef_` may be large."""
        return [name for name in object.__dir__(self) if name not in _PARAMETERS or name in self._params]


def _parameter(name: str) -> property:
    def get(estimator: _Estimator) -> Any:
        if name not in estimator._params:
            raise AttributeError(f"{name} was not set; describe() shows the defaults that a model uses")
        return estimator._params[name]

    def put(estimator: _Estimator, value: Any) -> None:
        estimator._params = estimator._params | {name: value}

    return property(get, put)


for _name in _PARAMETERS:
    setattr(_Estimator, _name, _parameter(_name))


class Classifier(OnlineClassifier, ClassifierMixin, _Estimator):
    """An online classifier, for two classes or more.

    `X` is a NumPy array, a SciPy sparse matrix, a pandas or Polars DataFrame, or a list of dicts. NaN is a missing
    cell, and a row whose label is missing is not learned.

    Parameters
    ----------
    algorithm
        A name from `onlearn.algorithms()`. `auto` races several learners and needs no tuning.
    scale, intercept
        How features are scaled, and whether there is a constant term. None is the algorithm's default.
    embed, pairs
        Run a linear learner on kernel features, or with the products of pairs of features.
    seed
        Of the learner's randomness, and of `shuffle`.
    balance
        Weight the rows so that every class counts the same.
    classes
        All the labels, if they are known beforehand. Otherwise classes are added as they come.
    passes, shuffle
        How many times `fit` goes over the rows, and whether in a random order. `auto` makes only the passes that help.
    text, nominal
        Columns to read as free text or as categories, in place of what their values suggest.
    hash_bits
        Hash the features of tables and dicts into `2**hash_bits` places.
    ngrams
        The most words in a row that make one feature of free text. The default is 2 for `auto`, and else 1.
    cross
        Columns whose features are multiplied, such as `"shop*day"`, or a list of such.
    id
        Columns that name a row. They are not learned from, and come back in the dicts of `predict`.
    max_memory
        The most bytes that the model may take. The default is half of the machine's.
    **params
        The algorithm's own parameters, such as `r=0.5`.

    Examples
    --------
    >>> model = Classifier("arow", r=0.5).partial_fit([[1.0, 0.0], [0.0, 1.0]], ["ham", "spam"])
    >>> model.predict([[0.1, 2.0]]).tolist()
    ['spam']
    """

    __module__ = "onlearn"

    def __init__(
        self,
        algorithm: str = "auto",
        *,
        scale: Scale | None = None,
        intercept: bool | None = None,
        embed: Embedding | None = None,
        pairs: bool = False,
        seed: int = 0,
        balance: bool = False,
        classes: Iterable[Any] | None = None,
        passes: int = 1,
        shuffle: bool = False,
        text: Names | None = None,
        nominal: Names | None = None,
        hash_bits: int | None = None,
        ngrams: int | None = None,
        cross: Names | None = None,
        id: Names | None = None,
        max_memory: int | None = None,
        **params: Any,
    ) -> None:
        self.algorithm, self._params, self.balance, self.classes = algorithm, params, balance, classes
        self.scale, self.intercept, self.embed, self.pairs, self.seed = scale, intercept, embed, pairs, seed
        self.passes, self.shuffle, self.max_memory = passes, shuffle, max_memory
        self.text, self.nominal, self.hash_bits = text, nominal, hash_bits
        self.ngrams, self.cross, self.id = ngrams, cross, id

    def partial_fit(
        self, X: Any, y: Any, classes: Iterable[Any] | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Goes on learning, row by row. If any row is bad, none is learned. `classes` is optional."""
        core = self._resumed()
        if classes is not None:
            core.declare(classes)
        self._learn(core, X, y, sample_weight)
        return self

    def decision_function(self, X: Any, *, fresh: bool = False) -> Floats:
        """A score for each row and class. With two classes, one score a row, which is positive for `classes_[1]`."""
        return np.asarray(self._learned().predict(as_features(X), {"scores": True}, fresh=fresh))

    def predict_proba(self, X: Any, *, fresh: bool = False) -> Floats:
        """The calibrated probability of each of `classes_`, for each row."""
        return np.asarray(self._learned().predict(as_features(X), {"proba": True}, fresh=fresh))

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels so far, sorted."""
        return self._learned().sorted_classes()

    @property
    def coef_(self) -> Floats:
        """A row of weights for each score of `decision_function`, in the units of the input. Linear models have it."""
        weights = self._coefficients()[0].T
        return np.diff(weights, axis=0) if len(weights) == 2 else weights

    @property
    def intercept_(self) -> Floats:
        """The constant term of each score."""
        intercepts = self._coefficients()[1]
        return np.diff(intercepts) if len(intercepts) == 2 else intercepts


class Regressor(OnlineRegressor, RegressorMixin, _Estimator):
    """An online regressor. It takes the input and the parameters that `Classifier` does, except those for classes.

    Examples
    --------
    >>> model = Regressor("rls").fit([[x] for x in range(100)], [2 * x + 1 for x in range(100)])
    >>> round(model.predict_one([50]))
    101
    """

    __module__ = "onlearn"

    def __init__(
        self,
        algorithm: str = "auto",
        *,
        scale: Scale | None = None,
        intercept: bool | None = None,
        embed: Embedding | None = None,
        pairs: bool = False,
        seed: int = 0,
        passes: int = 1,
        shuffle: bool = False,
        text: Names | None = None,
        nominal: Names | None = None,
        hash_bits: int | None = None,
        ngrams: int | None = None,
        cross: Names | None = None,
        id: Names | None = None,
        max_memory: int | None = None,
        **params: Any,
    ) -> None:
        self.algorithm, self._params, self.passes, self.shuffle = algorithm, params, passes, shuffle
        self.scale, self.intercept, self.embed, self.pairs, self.seed = scale, intercept, embed, pairs, seed
        self.text, self.nominal, self.hash_bits, self.max_memory = text, nominal, hash_bits, max_memory
        self.ngrams, self.cross, self.id = ngrams, cross, id

    def partial_fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Goes on learning, row by row. If any row is bad, none is learned."""
        self._learn(self._resumed(), X, y, sample_weight)
        return self

    @property
    def coef_(self) -> Floats:
        """The weights, in the units of the input. Linear models have them."""
        return self._coefficients()[0][:, 0]

    @property
    def intercept_(self) -> float:
        """The constant term."""
        return float(self._coefficients()[1][0])


Model = TypeVar("Model", bound=Classifier | Regressor)


def load(path: Path, *, max_memory: int | None = None) -> Classifier | Regressor | Bandit:
    """Reads a model file, from any language or release.

    The file holds labels as text. They become whole numbers, numbers or truth values if all of them spell one.
    """
    if _native.Bandit.is_bandit_file(path):
        return Bandit._load(path, max_memory)
    core, params = Core.load(path, max_memory)
    model = Classifier(**params) if core.is_classifier else Regressor(**params)
    core.options = all_options(model.get_params())
    model._core = core
    return model


def merge(models: Sequence[Model], *, base: Model | None = None) -> Model:
    """One model from several that learned different rows. They are left as they are.

    `base` is the model that all of them went on from, if there is one, so that its rows count once.
    """
    if not models:
        raise UsageError("there are no models to merge")
    merged = copy.copy(models[0])
    merged._core = Core.merged([model._learned() for model in models], None if base is None else base._learned())
    return merged


def _require_something_to_learn(targets: Targets) -> None:
    if len(targets.values) == 0:
        raise DataError("there are no rows")
    if np.isnan(targets.values).all():
        raise DataError("no row has a label: y holds only NaN or None")
    if targets.weights is not None and not targets.weights.any():
        raise DataError("every sample weight is zero, so nothing can be learned")


def _looks_sorted(targets: Targets) -> bool:
    classes = len(targets.names or ())
    is_long = classes > 1 and len(targets.values) >= 25 * classes
    return is_long and int(np.count_nonzero(np.diff(targets.values))) < classes
