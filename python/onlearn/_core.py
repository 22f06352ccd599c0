"""A model with its labels: all that the scikit-learn and River estimators learn, and all that they pickle."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from onlearn import _native
from onlearn._errors import DataError, UsageError, warn
from onlearn._features import Dense, Features, Floats, Positions, Records, Table, as_features, as_row
from onlearn._labels import Names, Targets, as_targets, ascending
from onlearn._options import Options, Path, spelled, split_run_options
from onlearn._settings import DECISION_OPTIONS, Settings, all_options, decision_of, with_seed_drawn


class Core:
    __slots__ = ("decision", "is_classifier", "model", "names", "options", "width")
    #: If it is one with several labels or none.
    task: ClassVar[str | None] = None

    def __init__(self, model: _native.Model, options: Options, is_classifier: bool) -> None:
        self.model = model
        #: What the model was asked to be, to notice a later change.
        self.options = options
        self.is_classifier = is_classifier
        self.decision: Options = []
        self.names = Names()
        #: The columns of the dense arrays that the model began with, unless wider sparse rows have come since.
        self.width: int | None = None

    @classmethod
    def start(cls, params: Mapping[str, Any], is_classifier: bool) -> Self:
        """`params` are an estimator's, and are checked here."""
        algorithm, options, columns = Settings.of(with_seed_drawn(params))
        decision, columns = decision_of(params), columns + spelled({"task": cls.task})
        model = _native.Model(algorithm, options + decision, columns, is_classifier, params["max_memory"])
        core = cls(model, all_options(params), is_classifier)
        core.decision = decision
        if params.get("classes") is not None:
            core.declare(params["classes"])
        return core

    @classmethod
    def load(cls, path: Path, max_memory: int | None, by_task: Mapping[str, type[Self]]) -> tuple[Self, dict[str, Any]]:
        """The model in a file, and the parameters of an estimator that would learn in the same way."""
        model = _native.Model.load(path, max_memory)
        about = json.loads(model.describe(0))
        kind, is_classifier = by_task.get(about["task"], cls), about["task"] not in ("regression", "anomaly")
        stages = ["algorithm", "seed", *DECISION_OPTIONS] + ["scale", "intercept"] * (about["task"] != "anomaly")
        stages += ["embed", "pairs"] * (kind is cls) + ["balance"] * (kind is cls and is_classifier)
        params = {name: about[name] for name in stages if name in about} | about.get("params", {})
        core = kind(model, [], is_classifier)
        core.decision = decision_of(params)
        core.names.know(model.classes())
        return core, params | {"max_memory": max_memory}

    @classmethod
    def merged(cls, shards: Sequence[Self], base: Self | None) -> Self:
        model = _native.merge([shard.model for shard in shards], None if base is None else base.model)
        core = cls(model, shards[0].options, shards[0].is_classifier)
        core.names.know(model.classes())
        core.names.dtype = shards[0].names.dtype
        for shard in shards:
            core.names.declare(shard.names.given.values())
        core.width = shards[0].width if len({shard.width for shard in shards}) == 1 else None
        return core

    def decide_by(self, params: Mapping[str, Any]) -> None:
        """Takes over any change of the threshold, the costs or the alert rate."""
        # Older pickles lack the attribute.
        if (decision := decision_of(params)) != getattr(self, "decision", []):
            self.model.decide_by(decision)
            self.decision = decision

    def declare(self, classes: Iterable[Any]) -> None:
        names = self.names.declare(classes)
        if not self.model.has_learned():
            self.model.declare(names)
        elif not set(map(_native.class_key, names)) <= set(map(_native.class_key, self.model.classes())):
            raise UsageError(
                "classes holds a label that the first call did not; leave it out to add classes as they come"
            )

    def features(self, X: Any) -> Features:
        """Bare text stands for the model's one column, whatever that is called."""
        features = as_features(X)
        if isinstance(features, Table) and features.columns[0].kind == "text":
            names = self.model.column_names()
            return Table([features.columns[0]._replace(name=names[0])]) if len(names) == 1 else features
        return features

    def targets(self, features: Features, y: Any, sample_weight: Any) -> Targets:
        return as_targets(y, sample_weight, self.names if self.is_classifier else None, len(features))

    def learn(self, features: Features, targets: Targets) -> Floats:
        """Returns what was predicted before each label: a class's position, or a number."""
        is_first = not self.model.has_learned()
        self.check_width(features)
        predictions = np.frombuffer(self.model.learn(features, targets))
        self._note_width(features, is_first)
        return predictions

    def fit(self, features: Features, targets: Targets, *, is_part: bool = False) -> None:
        """Learns sorted rows in a random order."""
        is_first = not self.model.has_learned()
        self.check_width(features)
        self.model.fit(features, targets, is_part)
        self._note_width(features, is_first)

    def learn_with(
        self, features: Features, targets: Targets, options: Mapping[str, object], *, is_table: bool = False
    ) -> Any:
        """Returns what `options` ask about the predictions made before each label."""
        is_first, what = not self.model.has_learned(), self._form(options)
        self.check_width(features)
        answers = self.model.learn_with(features, targets, what, *split_run_options(options), is_table)
        self._note_width(features, is_first)
        if what == "records":
            return self._records(answers)
        return self._array(np.frombuffer(answers[0]).reshape(-1, answers[1]), what)

    def predict(self, features: Features, options: Mapping[str, object], *, fresh: bool) -> Any:
        """Returns what `options` ask about each row."""
        what = self._form(options)
        if what != "records":
            return self._array(self.answer(features, what, fresh=fresh), what)
        self.check_width(features)
        return self._records(self.model.answers(features, *split_run_options({**options, "fresh": bool(fresh)})))

    def _array(self, numbers: Floats, what: str) -> NDArray[Any]:
        if what == "prediction" or not self.is_classifier:
            return self.decoded(numbers[:, 0])
        numbers = self.in_sorted_order(numbers, is_score=what == "scores")
        if what == "scores" and numbers.shape[1] == 2:
            return numbers[:, 1] - numbers[:, 0]
        return numbers[:, 0] if what == "scores" and numbers.shape[1] == 1 else numbers

    def _records(self, text: str) -> list[dict[str, Any]]:
        """With each class as the label that it was given as."""
        records: list[dict[str, Any]] = json.loads(text)
        label = dict(zip(self.model.classes(), self.labels(), strict=False))
        for record in records if self.is_classifier else ():
            record["prediction"] = self._prediction(record["prediction"], label)
            for field in record.keys() & {"probabilities", "scores"}:
                record[field] = {label[name]: number for name, number in record[field].items()}
            for place in record.get("top", ()):
                place["class"] = label[place["class"]]
            if "set" in record:
                record["set"] = [label[name] for name in record["set"]]
        return records

    def _prediction(self, prediction: Any, label: Mapping[str, Any]) -> Any:
        return label.get(prediction)

    def _note_width(self, features: Features, is_first: bool) -> None:
        if isinstance(features, Dense) and is_first:
            self.width = features.matrix.shape[1]
        elif self.width is not None and self.width != self.model.width()[0]:
            self.width = None

    def learn_some(self, features: Features, targets: Targets, rows: Positions, *, is_table: bool = False) -> None:
        """Learns those rows, in that order. An error names the row by its place among all."""
        try:
            (self.fit if is_table else self.learn)(features.take(rows), targets.take(rows))
        except DataError as error:
            if error.place is None:
                raise
            raise error._moved(f"row {rows[int(error.place.removeprefix('row '))]}") from None

    def learn_row(self, x: Any, y: Any, weight: float) -> None:
        features = self.features(as_row(x))
        self.learn(features, self.targets(features, np.fromiter([y], dtype=object), weight))

    def answer(self, features: Features, what: str, *, fresh: bool) -> Floats:
        """A row of numbers for each row, with any classes in the model's own order."""
        self.check_width(features)
        numbers, width = self.model.answer(features, what, bool(fresh))
        return np.frombuffer(numbers).reshape(-1, width)

    def check_width(self, features: Features) -> None:
        """Sparse rows may be of any width, as in a LIBSVM file. In a dense array a wrong width shifts the columns."""
        if isinstance(features, Records) or not self.model.has_learned():
            return
        expected, has_names = self.model.width()
        if isinstance(features, Table):
            given = len(features.columns)
            fits = given == expected or self.width is None
        elif isinstance(features, Dense):
            given = features.matrix.shape[1]
            fits = given == expected or (given > expected and self.width is None and not has_names)
        else:
            given = features.width
            fits = given == expected or not has_names
        if has_names and not isinstance(features, Table):
            if not self.model.takes_arrays():
                raise DataError("the model has nominal or text columns, so it needs a DataFrame or dicts, not an array")
            if fits:
                warn("X has no column names, so its columns are taken in the order of feature_names_in_")
        if not fits:
            kinds = {"anomaly": "AnomalyDetector", "multilabel": "MultiLabelClassifier"}
            kind = kinds.get(self.task or "", "Classifier" if self.is_classifier else "Regressor")
            raise DataError(f"X has {given} features, but {kind} is expecting {expected} features as input")

    def labels(self, count: int | None = None) -> list[Any]:
        """The first `count` classes, or all. Another thread may add more at any time."""
        labels = self.names.labels
        if count is None or len(labels) < count:
            labels = self.names.of_classes(self.model.classes())
        return labels[:count]

    def decoded(self, predictions: Floats) -> NDArray[Any]:
        if not self.is_classifier:
            return predictions
        if np.isnan(predictions).any():
            labels = np.fromiter([*self.labels(), None], dtype=object)
            return labels[np.nan_to_num(predictions, nan=-1).astype(np.intp)]
        return self.names.array(self.labels())[predictions.astype(np.intp)]

    def sorted_classes(self) -> NDArray[Any]:
        labels = self.labels()
        return self.names.array(labels)[ascending(labels)]

    def in_sorted_order(self, numbers: Floats, *, is_score: bool) -> Floats:
        """Puts the last axis in the order of the sorted classes. A binary score is for the second of them."""
        if not self.is_classifier:
            return numbers
        if is_score and numbers.shape[-1] == 1:
            return -numbers if ascending(self.labels()[:2]) == [1, 0] else numbers
        order = ascending(self.labels(numbers.shape[-1]))
        return numbers if order == sorted(order) else numbers[..., order]

    def _form(self, options: Mapping[str, object]) -> str:
        """Records where the command line would write named fields, and else one array."""
        if any(options.get(name) is not None for name in ("id", "top", "interval", "explain")):
            return "records"
        if options.get("proba") and options.get("scores"):
            raise UsageError("proba=True and scores=True do not go together")
        return "probabilities" if options.get("proba") else "scores" if options.get("scores") else "prediction"
