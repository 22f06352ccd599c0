"""Contextual bandits."""

import json
import re
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal, Self, TypeAlias, Unpack

from onlearn import _native
from onlearn._errors import DataError, UsageError
from onlearn._options import Names, Path, Paths, ReadOptions, check_keywords, required_paths, spelled

Record: TypeAlias = Mapping[Any, Any]
#: Names, or a mapping from names to features.
Actions: TypeAlias = Iterable[Hashable] | Mapping[Any, Record | None]
Offer: TypeAlias = list[tuple[str, dict[Any, Any] | None]]


class LogOptions(ReadOptions, total=False):
    """A log's own columns, and the actions on offer in rows that list none. Each is the flag of that name."""

    action: str | int
    reward: str | int
    probability: str | int
    offered: str | int
    actions: Iterable[Hashable]


class Bandit:
    """Chooses an action for a context, and learns from the reward of that action alone.

    `actions` are on offer whenever a call names none. `explore`, `epsilon`, `exploration` and `algorithm` are the
    flags of `onlearn bandit`, and further keywords are the algorithm's parameters.

    >>> bandit = Bandit(actions=["tea", "coffee"])
    >>> for hour in [8, 16] * 100:
    ...     drink, probability = bandit.choose({"hour": hour})
    ...     bandit.learn_one({"hour": hour}, drink, float(drink == ("tea" if hour > 12 else "coffee")), probability)
    >>> bandit.probabilities({"hour": 16})["tea"] > 0.9
    True
    """

    __module__ = "onlearn"

    def __init__(
        self,
        actions: Actions | None = None,
        *,
        explore: Literal["auto", "ucb", "thompson", "squarecb", "epsilon"] = "auto",
        epsilon: float | None = None,
        exploration: float | None = None,
        algorithm: str = "auto",
        seed: int = 0,
        text: Names | None = None,
        nominal: Names | None = None,
        max_memory: int | None = None,
        **params: float | str,
    ) -> None:
        given, offer = _offer(actions)
        if offer == []:
            raise UsageError("actions is empty; leave it out if each choice brings its own")
        exploring = {"explore": explore, "epsilon": epsilon, "exploration": exploration, "seed": seed}
        options = spelled({**exploring, "algorithm": algorithm, "text": text, "nominal": nominal, **params})
        self._native = _native.Bandit(options, offer, max_memory)
        self._max_memory = max_memory
        # The standing actions that are not strings, by name.
        self._objects = {str(action): action for action in given if not isinstance(action, str)}

    @classmethod
    def _load(cls, path: Path, max_memory: int | None) -> Self:
        bandit = cls.__new__(cls)
        bandit._native, bandit._max_memory = _native.Bandit.load(path, max_memory), max_memory
        names = bandit._native.actions()
        are_whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,18}", name) for name in names)
        bandit._objects = {name: int(name) for name in names if are_whole}
        return bandit

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_native": self._native.to_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _native=_native.Bandit.from_bytes(state["_native"], state["_max_memory"]))

    def __repr__(self) -> str:
        about = self.describe()
        return f"<onlearn.Bandit explore={about['explore']!r}, {len(about['actions'])} actions, {about['rows']} rows>"

    @property
    def actions(self) -> list[Any]:
        """The standing actions: those that were declared, or else those without features that were learned."""
        return [self._objects.get(name, name) for name in self._native.actions()]

    def choose(self, context: Record | None = None, actions: Actions | None = None) -> tuple[Any, float]:
        """Draws an action, and returns it with the exact probability that it had.

        `actions` are those on offer this time: names, or a dict from names to their features.
        """
        given, offer = _offer(actions)
        name, position, probability = self._native.choose(_record(context), offer)
        return self._objects.get(name, name) if offer is None else given[position], probability

    def probabilities(self, context: Record | None = None, actions: Actions | None = None) -> dict[Any, float]:
        """The probability with which `choose` would now draw each action."""
        given, offer = _offer(actions)
        shares = self._native.probabilities(_record(context), offer)
        if offer is None:
            return {self._objects.get(name, name): share for name, share in shares}
        return {action: share for action, (_, share) in zip(given, shares, strict=True)}

    def learn_one(
        self,
        context: Record | None,
        action: Hashable,
        reward: float,
        probability: float | None = None,
        *,
        actions: Actions | None = None,
    ) -> None:
        """Learns the reward of an action, at any time after it was chosen. Rewards are maximised.

        The action has the features that `choose` last saw. If those may have changed since it was chosen, pass that
        choice's `actions` again.
        """
        if action is None:
            raise DataError("the chosen action is missing")
        share = None if probability is None else _number(probability, "probability")
        self._native.learn_one(_record(context), str(action), _number(reward, "reward"), share, _offer(actions)[1])
        if not isinstance(action, str) and len(self._objects) < _MOST_OBJECTS:
            self._objects.setdefault(str(action), action)

    def train(self, log: Paths, **options: Unpack[LogOptions]) -> dict[str, Any]:
        """Goes on learning from logs in files. Returns the JSON of `onlearn bandit train`."""
        check_keywords(options, LogOptions.__optional_keys__)
        return dict(json.loads(self._native.train(required_paths(log), spelled(options))))

    def evaluate(self, log: Paths, **options: Unpack[LogOptions]) -> dict[str, Any]:
        """Estimates the mean reward from logs with probabilities. Returns the JSON of `onlearn bandit evaluate`."""
        check_keywords(options, LogOptions.__optional_keys__)
        return dict(json.loads(self._native.evaluate(required_paths(log), spelled(options))))

    def describe(self) -> dict[str, Any]:
        """The JSON of `onlearn inspect`."""
        return dict(json.loads(self._native.describe()))

    def save(self, path: Path) -> None:
        """Writes the model file, which `onlearn.load` and the command line read."""
        self._native.save(path)


# So that memory stays bounded while actions come and go. Later ones are named by strings, as in a model file.
_MOST_OBJECTS = 100_000


def _offer(actions: Actions | None) -> tuple[list[Any], Offer | None]:
    """The actions as they were given, and as the extension takes them."""
    if actions is None:
        return [], None
    if isinstance(actions, Mapping):
        return list(actions), [(str(action), _record(features)) for action, features in actions.items()]
    given = list(actions)
    if isinstance(actions, str | bytes) or not all(isinstance(action, Hashable) for action in given):
        raise TypeError("actions must be a list of names, or a dict from names to dicts of features")
    return given, [(str(action), None) for action in given]


def _record(record: Record | None) -> dict[Any, Any]:
    if isinstance(record, dict):
        return record
    if record is not None and not hasattr(record, "keys"):
        raise TypeError(f"features must be a dict or None, not {type(record).__name__}")
    return {} if record is None else dict(record)


def _number(value: float, what: str) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise DataError(f"the {what} {value!r:.60} is not a number") from None
