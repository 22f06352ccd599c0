"""River's and scikit-learn's incremental models in a comparison. They answer here, and the extension scores them."""

import copy
import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from onlearn import _native
from onlearn._errors import UsageError
from onlearn._features import as_texts, is_instance, is_missing
from onlearn._labels import guessed
from onlearn._options import as_paths
from onlearn._read import unpacked

#: A number or a class's position, or the probability of each class.
Guess: TypeAlias = float | list[float]
#: Rows of up to so many features are given with their zeros, which scalers and trees need.
_MOST_DENSE = 2048


class PeerRows:
    """A data set as peers read it. `X` is what the user gave, of which the columns `left_out` are no features."""

    def __init__(self, data: _native.Dataset, X: Any, left_out: set[str]) -> None:
        self._data, self._X, self._left_out = data, X, left_out

    @cached_property
    def _batch(self) -> tuple[Any, ...]:
        return unpacked(self._data.batch())

    @cached_property
    def classes(self) -> list[Any] | None:
        """None in regression."""
        return None if self._batch[3] is None else guessed(self._batch[3])

    def lessons(self, classes: list[Any] | None) -> list[tuple[Any, float] | None]:
        """Each row's label among `classes` and its weight, or None if it is not learned."""
        return [
            None if math.isnan(target) or weight == 0 else (target if classes is None else classes[int(target)], weight)
            for target, weight in zip(self._batch[1].tolist(), self._batch[2].tolist(), strict=True)
        ]

    @cached_property
    def matrices(self) -> list[Any]:
        """Each row's features as a matrix, in which a missing cell is 0."""
        X = self._batch[0].copy()
        X.data = np.nan_to_num(X.data)
        X.indptr = X.indptr.astype(np.int32)
        X = X.toarray() if X.shape[1] <= _MOST_DENSE else X
        return [X[at : at + 1] for at in range(X.shape[0])]

    @property
    def form(self) -> str:
        if as_paths(self._X) is None:
            return "It gets the cells of X as they are, so it has to encode any strings itself."
        return "From a file it gets features such as city=Lille; give compare a DataFrame for the raw cells."

    @cached_property
    def for_river(self) -> list[Any]:
        """The cells of a frame, of dicts or of texts as they are, so that a pipeline finds them; else the features."""
        if as_paths(self._X) is None and (texts := as_texts(self._X)) is not None:
            return ["" if is_missing(text) else text for text in texts]
        return [
            {name: cell for name, cell in record.items() if not is_missing(cell) and name not in self._left_out}
            for record in self._records()
        ]

    def _records(self) -> Any:
        X = self._X
        if is_instance(X, "pandas", "DataFrame"):
            return X.to_dict("records")
        if is_instance(X, "polars", "DataFrame"):
            return X.to_dicts()
        if hasattr(X, "to_pylist"):
            return X.to_pylist()
        return X if isinstance(X, list | tuple) and isinstance(X[0], Mapping) else self._feature_records()

    def _feature_records(self) -> list[dict[Any, float]]:
        matrix, has_names = self._batch[0], as_paths(self._X) is not None
        is_narrow = matrix.shape[1] <= _MOST_DENSE
        columns = range(matrix.shape[1]) if is_narrow else np.unique(matrix.indices).tolist()
        names = {column: self._data.feature_name(column) if has_names else column for column in columns}
        zeros = dict.fromkeys(names.values(), 0.0) if is_narrow else {}
        keys, values = [names[column] for column in matrix.indices.tolist()], matrix.data.tolist()
        spans = map(slice, matrix.indptr[:-1], matrix.indptr[1:])
        return [zeros | dict(zip(keys[span], values[span], strict=True)) for span in spans]


class Peer:
    def __init__(self, name: str, model: Any) -> None:
        if not hasattr(model, "learn_one") and not hasattr(model, "partial_fit"):
            raise UsageError(f"{name} cannot learn row by row: it has neither learn_one nor partial_fit")
        self.name, self._model = name, model

    def start(self, rows: PeerRows) -> Callable[[list[int]], list[Guess]]:
        """The extension calls this at the start of each run, and then the result with the positions of the rows."""
        is_river = hasattr(self._model, "learn_one")
        turn = (self._river if is_river else self._scikit_learn)(rows)

        def turns(positions: list[int]) -> list[Guess]:
            try:
                return list(map(turn, positions))
            except Exception as error:
                error.add_note(
                    f"This came from {self.name}. {rows.form if is_river else 'It gets arrays of features.'}"
                )
                raise

        return turns

    def _river(self, rows: PeerRows) -> Callable[[int], Guess]:
        model, classes, xs = self._model.clone(), rows.classes, rows.for_river
        if classes is not None and not model._multiclass:
            if len(classes) > 2:
                raise UsageError(f"{self.name} takes two classes; put it in river.multiclass.OneVsRestClassifier")
            classes = [False, True]
        lessons, has_probabilities = rows.lessons(classes), classes is not None

        def guess(x: Any) -> Guess:
            nonlocal has_probabilities
            if classes is None:
                return float(model.predict_one(x) or 0)
            if has_probabilities:
                try:
                    shares = model.predict_proba_one(x)
                    return [float(shares.get(label, 0)) for label in classes]
                except NotImplementedError:
                    has_probabilities = False
            return _position(model.predict_one(x), classes)

        def turn(at: int) -> Guess:
            answer, lesson = guess(copy.copy(xs[at])), lessons[at]
            if lesson is not None:
                model.learn_one(copy.copy(xs[at]), lesson[0], **({} if lesson[1] == 1 else {"w": lesson[1]}))
            return answer

        return turn

    def _scikit_learn(self, rows: PeerRows) -> Callable[[int], Guess]:
        from sklearn.base import clone

        model, classes, matrices, has_learned = clone(self._model), rows.classes, rows.matrices, False
        lessons, has_probabilities = rows.lessons(classes), hasattr(model, "predict_proba")

        def guess(x: Any) -> Guess:
            if classes is None:
                return float(model.predict(x)[0]) if has_learned else 0.0
            if not has_probabilities:
                return _position(model.predict(x)[0] if has_learned else None, classes)
            # Naive Bayes has no variances at first, and gives NaN.
            with np.errstate(all="ignore"):
                found = np.nan_to_num(model.predict_proba(x)[0]).tolist() if has_learned else []
            shares = dict(zip(getattr(model, "classes_", ()), found, strict=True))
            return [shares.get(label, 0.0) for label in classes]

        def turn(at: int) -> Guess:
            nonlocal has_learned
            answer, lesson = guess(matrices[at]), lessons[at]
            if lesson is not None:
                options: dict[str, Any] = {} if lesson[1] == 1 else {"sample_weight": [lesson[1]]}
                if classes is not None and not has_learned:
                    options["classes"] = classes
                model.partial_fit(matrices[at], [lesson[0]], **options)
                has_learned = True
            return answer

        return turn


def classifies(model: Any) -> bool:
    if hasattr(model, "fit"):
        from sklearn.base import is_classifier

        return bool(is_classifier(model))
    from river import base

    # A pipeline counts as an instance of its last step's class.
    return isinstance(model, base.Classifier)


def _position(label: Any, classes: list[Any]) -> float:
    return float(classes.index(label)) if label in classes else math.nan
