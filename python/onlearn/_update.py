"""A learner that the user gives only as its update."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from onlearn._errors import UsageError
from onlearn._features import Floats


class Update:
    """A learner for `compare`, written as `update(w, x, y)`, with a name and a grid to tune over.

    `compare` predicts from the weights `w`, which start at zero, and then calls the update with the row `x` and the
    label `y`. The update changes `w` in place, or returns new weights. In a binary task `y` is -1 or 1; in a
    multiclass one it is a class's position, and `w` has a row for each class. An update that has a parameter named
    `weight` gets the row's weight.

    If `update` is a class, each run makes an instance and calls that, so that it can keep more than `w`.
    `grid` gives the values to try for keyword parameters of the function, or of the class.

    Examples
    --------
    >>> def margin_perceptron(w, x, y, margin=1.0):
    ...     if y * (w @ x) <= margin:
    ...         w += y * x
    >>> learner = Update(margin_perceptron, grid={"margin": [0.1, 1, 10]})
    """

    __module__ = "onlearn"

    def __init__(
        self, update: Callable[..., Any], *, name: str | None = None, grid: Mapping[str, Iterable[float]] | None = None
    ) -> None:
        if not callable(update):
            raise TypeError(f"an algorithm is a name, a function or an Update, not {type(update).__name__}")
        self.name = name or str(getattr(update, "__name__", type(update).__name__))
        self._update = update
        #: For each parameter: its name, its default and its grid.
        self._params: list[tuple[str, float, list[float]]] = []
        declared = inspect.signature(update).parameters
        for key, values in (grid or {}).items():
            numbers = [float(value) for value in values]
            if key not in declared or not numbers:
                raise UsageError(f"the grid for {key!r} is empty, or {self.name} has no such parameter")
            default = declared[key].default
            self._params.append((key, default if isinstance(default, int | float) else numbers[0], numbers))

    def _start(self, params: dict[str, float]) -> "_Run":
        """The extension calls this at the start of each run."""
        keeps_state = bool(inspect.isclass(self._update))
        return _Run(self.name, self._update(**params), {}) if keeps_state else _Run(self.name, self._update, params)

    def __repr__(self) -> str:
        return f"Update({self.name})"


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
