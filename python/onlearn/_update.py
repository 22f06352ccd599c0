"""A learner that the user gives only as its update."""

import copy
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn, Self, TypeAlias

import numpy as np

from onlearn._errors import UsageError
from onlearn._features import Floats


class Update:
    """A learner that is written as `update(w, x, y)`, for `compare` or as the algorithm of an estimator.

    Each row is predicted from the weights `w`, which start at zero. The update is then called with the row `x` and the
    label `y`. The update changes `w` in place, or returns new weights. In a binary task `y` is -1 or 1; in a
    multiclass one it is a class's position, and `w` has a row for each class. An update that has a parameter named
    `weight` gets the row's weight.

    If `update` is a class, each run makes an instance and calls that, so that it can keep more than `w`.
    `grid` gives the values to try for keyword parameters of the function, or of the class. `compare` tunes over them.

    Examples
    --------
    >>> def margin_perceptron(w, x, y, margin=1.0):
    ...     if y * (w @ x) <= margin:
    ...         w += y * x
    >>> learner = Update(margin_perceptron, grid={"margin": [0.1, 1, 10]})
    """

    __module__ = "onlearn"
    #: The keyword parameters that an estimator has set.
    _fixed: Mapping[str, Any] = {}
    #: Whether the instance that went with the weights is gone.
    _has_lost_state = False

    def __init__(
        self, update: Callable[..., Any], *, name: str | None = None, grid: Mapping[str, Iterable[float]] | None = None
    ) -> None:
        if not callable(update):
            raise TypeError(f"an algorithm is a name, a function or an Update, not {type(update).__name__}")
        self.name = name or str(getattr(update, "__name__", type(update).__name__))
        self._update = update
        #: For each parameter: its name, its default and its grid.
        self._params: list[tuple[str, float, list[float]]] = []
        #: The values to try for each parameter, in the form that `GridSearchCV` takes too.
        self.grid = {key: list(values) for key, values in (grid or {}).items()}
        declared = inspect.signature(update).parameters
        for key, values in self.grid.items():
            numbers = [float(value) for value in values]
            if key not in declared or not numbers:
                raise UsageError(f"the grid for {key!r} is empty, or {self.name} has no such parameter")
            default = declared[key].default
            self._params.append((key, default if isinstance(default, int | float) else numbers[0], numbers))

    def _keywords(self) -> list[str]:
        """The parameters that may be set."""
        names = list(inspect.signature(self._update).parameters)
        return names if inspect.isclass(self._update) else [name for name in names[3:] if name != "weight"]

    def _with(self, fixed: Mapping[str, Any]) -> Self:
        for name in fixed.keys() - set(self._keywords()):
            raise UsageError(f"{self.name} has no parameter {name!r}")
        bound = copy.copy(self)
        bound._fixed, bound._params = dict(fixed), []
        return bound

    def _unpickled(self) -> Self:
        """The extension calls this when it reads a model's weights back."""
        restored = copy.copy(self)
        restored._has_lost_state = inspect.isclass(self._update)
        return restored

    def _start(self, tuned: dict[str, float]) -> "_Run":
        """The extension calls this at the start of each run."""
        if self._has_lost_state:
            return _Run(self.name, self._refuse, {})
        params, keeps_state = {**self._fixed, **tuned}, bool(inspect.isclass(self._update))
        return _Run(self.name, self._update(**params), {}) if keeps_state else _Run(self.name, self._update, params)

    def _refuse(self, w: Any, x: Any, y: Any, weight: float) -> NoReturn:
        raise UsageError(f"a copy of a model has the weights and not the state of {self.name}, so it can only predict")

    def __repr__(self) -> str:
        return f"Update({self.name})"


Algorithm: TypeAlias = str | Update | Callable[..., Any]


def as_algorithm(algorithm: Algorithm) -> str | Update:
    return algorithm if isinstance(algorithm, str | Update) else Update(algorithm)


def algorithm_name(algorithm: Algorithm) -> str:
    known = as_algorithm(algorithm)
    return known if isinstance(known, str) else known.name


class _Run:
    def __init__(self, name: str, update: Callable[..., Any], params: dict[str, float]) -> None:
        self.name, self.update, self.params = name, update, params
        self.takes_weight = "weight" in inspect.signature(update).parameters

    def __call__(self, weights: bytearray, row: bytearray, label: float, weight: float) -> Floats:
        """`label` is an int in a multiclass task. Returns the new weights."""
        w, x = np.frombuffer(weights), np.frombuffer(row)
        shaped = w.reshape(-1, len(x)) if isinstance(label, int) else w
        if self.takes_weight:
            self.params["weight"] = weight
        elif weight != 1:
            raise UsageError(f"the rows have weights, so {self.name} needs a parameter named weight")
        returned = self.update(shaped, x, label, **self.params)
        if returned is not None and not isinstance(returned, bool | np.bool_):
            if np.shape(returned) != shaped.shape:
                raise UsageError(f"{self.name} must return None or weights of shape {shaped.shape}")
            shaped[...] = returned
        return w
