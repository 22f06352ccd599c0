"""Keyword arguments, in the form that the extension takes: names and values as the command line spells them."""

import datetime
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

from onlearn import _native
from onlearn._errors import UsageError

Path: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = Path | Sequence[Path]
Names: TypeAlias = str | Iterable[str]
Options: TypeAlias = list[tuple[str, str]]
Costs: TypeAlias = Mapping[tuple[Any, Any], float] | Names
Scale: TypeAlias = Literal["none", "standard", "minmax"]
Embedding: TypeAlias = Literal["fourier", "nystrom"]


class ReadOptions(TypedDict, total=False):
    """How a file is read. Each is the command line's flag of that name."""

    format: str
    task: str
    classes: Iterable[Any]
    target: str | int
    weight: str | int
    ignore: Names
    id: Names
    time: str
    entity: Names
    text: Names
    nominal: Names
    missing: Names
    header: bool
    separator: str
    decimal: str
    date_order: str
    encoding: str
    zero_based: bool
    hash_bits: int
    ngrams: int
    cross: Names
    on_error: Literal["stop", "skip"]


class AnswerOptions(TypedDict, total=False):
    """What is said about each row. Each is the command line's flag of that name."""

    proba: bool
    scores: bool
    top: int
    interval: float
    explain: int | Literal["all"]


class DelayOptions(TypedDict, total=False):
    """When labels are learned: after a number of rows, a duration such as "1d", or at the time in a column."""

    delay: int | str | datetime.timedelta
    label_time: str


class PredictOptions(AnswerOptions, total=False):
    id: Names


class ProgressiveOptions(PredictOptions, DelayOptions, total=False):
    time: str


class TrainOptions(ReadOptions, AnswerOptions, DelayOptions, total=False):
    passes: int
    keep_huge: bool
    predictions: Path
    output_format: Literal["csv", "tsv", "jsonl", "parquet"]


_RUN_OPTIONS = _native.option_names(["TrainOptions", "PredictOptions"])


def check_keywords(options: Mapping[str, object], known: frozenset[str]) -> bool:
    """Whether there are any."""
    for name in options.keys() - known:
        raise TypeError(f"unexpected keyword argument {name!r}; the choices are {', '.join(sorted(known))}")
    return bool(options)


def split_run_options(options: Mapping[str, object]) -> tuple[Options, Options]:
    """How the columns are read, and how the run goes."""
    delay = options.get("delay")
    if isinstance(options.get("interval"), list | tuple):
        raise UsageError("interval takes one level; call again for another")
    if delay is not None:
        options = {**options, "delay": spelled_duration(delay)}
    pairs = spelled(options)
    return [pair for pair in pairs if pair[0] not in _RUN_OPTIONS], [pair for pair in pairs if pair[0] in _RUN_OPTIONS]


def algorithms() -> list[dict[str, Any]]:
    """Every built-in algorithm, with its name, tasks, parameters and paper."""
    return list(json.loads(_native.algorithms_json()))


def spelled(options: Mapping[str, object]) -> Options:
    """A pair for each value. None leaves an option unset, and a list gives it several times."""
    pairs: Options = []
    for name, value in options.items():
        if isinstance(value, Iterable) and not isinstance(value, str):
            pairs += [(name, str(item)) for item in value]
        elif value is not None:
            pairs.append((name, str(value)))
    return pairs


def spelled_duration(value: object) -> object:
    """A timedelta as the command line spells it, and anything else as it is."""
    return f"{value // datetime.timedelta(milliseconds=1)}ms" if isinstance(value, datetime.timedelta) else value


def spelled_settings(settings: Mapping[str, object]) -> Options:
    """As `spelled`, for what takes one value each."""
    return [(name, str(value)) for name, value in settings.items() if value is not None]


def as_paths(data: object) -> list[str] | None:
    """The files that `data` names, if it is a path or a list of them."""
    paths: Sequence[Any] = data if isinstance(data, list | tuple) else [data]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        return [os.fspath(path) for path in paths]
    return None


def required_paths(data: object) -> list[str]:
    paths = as_paths(data)
    if paths is None:
        raise TypeError(f"expected a path or a list of paths, not {type(data).__name__}")
    return paths


def positive(name: str, value: object) -> int:
    if not hasattr(value, "__index__") or value.__index__() < 1:
        raise UsageError(f"{name} must be a whole number from 1, not {value!r}")
    return int(value.__index__())
