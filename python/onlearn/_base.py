"""What the scikit-learn classifier and regressor share."""

import contextlib
import copy
import json
from typing import Any, Self, TypeAlias, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from onlearn import _native
from onlearn._core import Core
from onlearn._errors import DataError, UsageError
from onlearn._features import Features, Floats
from onlearn._frames import answer_frame, labelled
from onlearn._labels import Targets
from onlearn._options import (
    Names,
    Path,
    Paths,
    PredictOptions,
    ProgressiveOptions,
    ReadOptions,
    TrainOptions,
    as_paths,
    check_keywords,
    positive,
    split_run_options,
)
from onlearn._rows import Online
from onlearn._settings import all_options, seed_of, with_seed_drawn
from onlearn._summary import Summary
from onlearn._update import Algorithm, Update

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None


_PARAMETERS = frozenset(_native.parameter_names())


class Estimator(Online, BaseEstimator):
    algorithm: Algorithm
    seed: int
    passes: int
    shuffle: bool
    random_state: RandomState = None
    # Older pickles lack these.
    missing: Names | None = None
    time: str | None = None
    entity: Names | None = None
    #: The column of labels in the last frame that `train` had.
    _target: str | None = None
    #: The algorithm's own parameters, which no signature can list.
    _params: dict[str, Any]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The options, and those of the algorithm's parameters that were set."""
        return dict(super().get_params(deep=False)) | self._params

    def set_params(self, **params: Any) -> Self:
        """Sets options, or any algorithm's parameters. They take effect at the next `fit`, and a decision at once."""
        algorithm = params.get("algorithm", self.algorithm)
        algorithm = Update(algorithm) if callable(algorithm) else algorithm
        keywords = algorithm._keywords() if isinstance(algorithm, Update) else []
        valid = _PARAMETERS | self.get_params().keys() | set(keywords)
        for name in params.keys() - valid:
            raise UsageError(f"Invalid parameter {name!r} for estimator {self}. Valid parameters are {sorted(valid)}")
        for name, value in params.items():
            if name in self._params or name in keywords:
                self._params = self._params | {name: value}
            else:
                setattr(self, name, value)
        # A decision that does not suit the model may suit the next fit, and else the next call says so.
        if self._core is not None:
            with contextlib.suppress(UsageError):
                self._core.decide_by(vars(self))
        return self

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Forgets what was learned, and learns the rows: in order, unless they are sorted or `shuffle` is set."""
        params = _with_classes_as_in(y, with_seed_drawn(self.get_params()))
        core, seed = self._core_type.start(params, self._is_classifier), seed_of(params)
        core.options = all_options(self.get_params())
        features, targets = self._rows(core, X, y, sample_weight)
        _require_something_to_learn(targets)
        self._check_labels(core)
        if positive("passes", self.passes) > 1:
            options = {"passes": self.passes, "shuffle": seed if self.shuffle else None}
            core.learn_with(features, targets, options, is_table=True)
        elif self.shuffle:
            order = np.frombuffer(_native.permutation(seed, 0, len(features)), np.intp)
            core.learn_some(features, targets, order, is_table=True)
        else:
            core.fit(features, targets)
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
        """Goes on learning in order, and returns what was predicted for each row before its label was seen.

        It takes the keywords of `predict`. With `delay` or `label_time`, each label is held back until it is due, and
        those that are left are learned at the end. `time` names the column of the rows' own times.
        """
        core = self._resumed()
        if not check_keywords(options, ProgressiveOptions.__optional_keys__):
            return core.decoded(core.learn(*self._rows(core, X, y, sample_weight)))
        return core.learn_with(*self._rows(core, X, y, sample_weight), options)

    def train(self, path: Paths | Any, **options: Unpack[TrainOptions]) -> Summary:
        """Goes on learning from files, in constant memory, or from a frame that holds the column `target` too."""
        core = self._resumed()
        if (paths := as_paths(path)) is None:
            X, y, weights, others, target = labelled(path, options, core, self._target)
            features, targets = self._rows(core, X, y, weights)
            _require_something_to_learn(targets)
            core.learn_with(features, targets, others, is_table=True)
            self._target = target
            return self.summary()
        summary = Summary(core.model.train(paths, *split_run_options(options)))
        core.names.know(core.model.classes())
        core.width = None
        return summary

    def test(
        self, path: Paths | Any, *, fresh: bool = False, interval: float | None = None, **options: Unpack[ReadOptions]
    ) -> Summary:
        """Scores the model on files or on a frame, as `train` takes them, without learning."""
        core, asked = self._learned(), {**options, "fresh": fresh, "interval": interval}
        if (paths := as_paths(path)) is not None:
            return Summary(core.model.test(paths, *split_run_options(asked)))
        X, y, _, others, _ = labelled(path, asked, core, self._target)
        core.check_width(features := core.features(X))
        # The model must not come to know a label that only the test has.
        aside = copy.copy(core)
        aside.names = copy.deepcopy(core.names)
        targets = aside.targets(features, y, None)
        return Summary(core.model.test_on(features, targets, *split_run_options(others)))

    def summary(self) -> Summary:
        """The errors of the predictions that were made before each label, with their learning curve.

        They are those of the last `fit` or `train`, and of `partial_fit`, `progressive` and `learn_one` since `fit`.
        """
        if (found := self._learned().model.summary()) is None:
            raise UsageError(
                "the model has scored no row since it was loaded, copied or merged; test scores it on data"
            )
        return Summary(found)

    def report(self, path: Path) -> None:
        """Writes `summary` as the page of `onlearn train --report`."""
        self._learned().model.report(f"{self.summary()['rows']:,} rows", path)

    def predict_frame(self, X: Any, *, fresh: bool = False, **options: Unpack[PredictOptions]) -> Any:
        """The columns that `onlearn predict` writes: in Polars if `X` is, and else in pandas with the index of `X`."""
        check_keywords(options, PredictOptions.__optional_keys__)
        return answer_frame(self._learned(), X, {**options, "fresh": bool(fresh)})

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
        core = self._learned()
        return core.predict(core.features(X), options, fresh=fresh)

    def describe(self, heaviest: int = 20) -> dict[str, Any]:
        """What `onlearn inspect --json` prints: settings, columns and their importance, and the `heaviest` weights."""
        return dict(json.loads(self._learned().model.describe(heaviest)))

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """The name of each column of `weights_`, such as `price` or `city=Lille`."""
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

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of how much the score moves between training rows. Every algorithm has it."""
        model = self._learned().model
        shares = dict(model.importance())
        if not shares:
            raise AttributeError("the model has too few rows, or too wide ones, to say which columns matter")
        return np.array([shares.get(name, 0.0) for name in model.column_names() or model.feature_names()])

    def _coefficients(self) -> tuple[Floats, Floats]:
        """A column of weights, and an intercept, for each score."""
        core = self._learned()
        found = core.model.coefficients()
        if found is None:
            raise AttributeError(f"the scores of this {self.algorithm} model are not linear in the features")
        intercepts = np.array(found[1])
        weights = np.frombuffer(found[0]).reshape(len(intercepts), -1).T
        return core.in_sorted_order(weights, is_score=True), core.in_sorted_order(intercepts, is_score=True)

    def _by_column(self, weights: Floats) -> Floats:
        """From a weight for each feature to one for each column. Of several, that is the one furthest from 0."""
        model = self._learned().model
        columns, features = model.column_names(), model.feature_names()
        if not columns or columns == features:
            return weights
        places, found = {name: at for at, name in enumerate(columns)}, np.zeros((*weights.shape[:-1], len(columns)))
        for feature in np.flatnonzero(np.atleast_2d(weights).any(axis=0)):
            name = features[feature]
            starts = (name[:end] for end in range(len(name), 0, -1) if name[end : end + 1] in "=:[")
            if (at := next((places[start] for start in starts if start in places), None)) is not None:
                own = weights[..., feature]
                found[..., at] = np.where(np.abs(own) > np.abs(found[..., at]), own, found[..., at])
        return found

    def _resumed(self) -> Core:
        params = self.get_params()
        if self._core is not None and self._core.options != all_options(params):
            if self._core.model.has_learned():
                raise UsageError(
                    "a parameter has changed, and a model keeps those that it began with; call fit or clone"
                )
            del self._core
        self._started().decide_by(params)
        return self._started()

    def _learned(self) -> Core:
        core = super()._learned()
        core.decide_by(vars(self))
        return core

    def _rows(self, core: Core, X: Any, y: Any, sample_weight: ArrayLike | None) -> tuple[Features, Targets]:
        features = core.features(X)
        return features, core.targets(features, y, sample_weight)

    def _check_labels(self, core: Core) -> None:
        """Called once all the labels of a fit are known."""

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
    def get(estimator: Estimator) -> Any:
        if name not in estimator._params:
            raise AttributeError(f"{name} was not set; describe() shows the defaults that a model uses")
        return estimator._params[name]

    def put(estimator: Estimator, value: Any) -> None:
        estimator._params = estimator._params | {name: value}

    return property(get, put)


for _name in _PARAMETERS:
    setattr(Estimator, _name, _parameter(_name))


def _with_classes_as_in(y: Any, params: dict[str, Any]) -> dict[str, Any]:
    """`cross_val_predict` replaces the labels by their ranks, so the declared classes are then replaced too."""
    if params.get("classes") is None or not (isinstance(y, np.ndarray) and y.dtype.kind == "i"):
        return params
    classes, labels = list(params["classes"]), set(y.ravel().tolist())
    if labels <= set(classes) or not labels <= set(range(len(classes))):
        return params | {"classes": classes}
    return params | {"classes": np.argsort(np.argsort(classes)).tolist()}


def _require_something_to_learn(targets: Targets) -> None:
    if len(targets.values) == 0:
        raise DataError("there are no rows")
    if np.isnan(targets.values).all():
        raise DataError("no row has a label: y holds only NaN or None")
    if targets.weights is not None and not targets.weights.any():
        raise DataError("every sample weight is zero, so nothing can be learned")
