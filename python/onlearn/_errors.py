"""Exceptions and warnings, and the way that the extension's messages reach the user."""

import sys
import warnings
from types import FrameType
from typing import Self


class Error(ValueError):
    """The base of onlearn's exceptions. `place` is where it went wrong, such as `row 3` or `data.csv:12`, if known."""

    __module__ = "onlearn"

    def __init__(self, cause: str, place: str | None = None) -> None:
        super().__init__(cause if place is None else f"{place}: {cause}")
        self.place = place

    def _moved(self, place: str) -> Self:
        return type(self)(str(self).removeprefix(f"{self.place}: "), place)


class UsageError(Error):
    """A wrong name, parameter or combination of options."""

    __module__ = "onlearn"


class DataError(Error):
    """Data that is malformed or ambiguous."""

    __module__ = "onlearn"


class LimitError(Error):
    """A size past a stated limit. It is raised before the memory is taken."""

    __module__ = "onlearn"


class ModelFileError(Error):
    """A model file that is damaged or from a newer format."""

    __module__ = "onlearn"


class DataWarning(UserWarning):
    """Something about the data that may make the model worse than it could be."""

    __module__ = "onlearn"


def warn(message: str) -> None:
    """Warns, and blames the first line outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__package__") == "onlearn":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)


def notice(message: str) -> None:
    import logging

    logging.getLogger("onlearn").info("%s", message)


def missing_extra(extra: str) -> ImportError:
    return ImportError(f"this needs the extra {extra!r}: pip install 'onlearn[{extra}]'")
