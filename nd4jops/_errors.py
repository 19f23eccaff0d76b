"""Errors and warnings. Inner code gives the cause and the way out; the call adds its name."""

import functools
import os
import sys
import warnings
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numpy as np

_P = ParamSpec("_P")
_R = TypeVar("_R")


class Nd4jOpsError(Exception):
    """The base of every error that nd4jops raises."""

    _call: str | None = None

    def __str__(self) -> str:
        # Not AxisError's, which needs fields that Dask's way of pickling errors drops.
        cause = Exception.__str__(self)
        return f"{self._call}: {cause}" if self._call else cause


class InvalidValueError(Nd4jOpsError, ValueError):
    """An argument has the right type and a wrong value."""


class InvalidTypeError(Nd4jOpsError, TypeError):
    """An argument, or an array's elements, have the wrong type."""


class InvalidAxisError(Nd4jOpsError, np.exceptions.AxisError):
    """An axis is out of range."""


class UnsupportedError(Nd4jOpsError, ValueError):
    """The chosen back end cannot run this call. It never hands the work to another."""


class CompileError(Nd4jOpsError, TypeError):
    """A user's Python or Java code does not compile."""


class FileFormatError(Nd4jOpsError, ValueError):
    """A file is damaged, ambiguous or of an unknown kind."""


class JvmError(Nd4jOpsError, RuntimeError):
    """Java or ND4J is missing, or failed."""


class JvmCrashError(JvmError):
    """A child JVM died. The next call starts a new one."""


class Nd4jOpsWarning(UserWarning):
    """The category of every warning that nd4jops gives."""


def axis_out_of_bounds(axis: int, ndim: int) -> InvalidAxisError:
    choices = f"an axis from {-ndim} to {ndim - 1}, or none" if ndim else "axis=None"
    return InvalidAxisError(
        f"axis {axis} is out of bounds for an array of {ndim} dimensions. Pass {choices}."
    )


def name_call(error: Nd4jOpsError, name: str | None) -> None:
    """Set the call that its message begins with."""
    error._call = name


def names_errors(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Put a public function's name in front of its errors. The outermost call wins."""
    # An object that is called goes by its class.
    name = function.__qualname__.removesuffix(".__call__").rpartition(".")[2]

    @functools.wraps(function)
    def named(*arguments: _P.args, **keywords: _P.kwargs) -> _R:
        try:
            return function(*arguments, **keywords)
        except Nd4jOpsError as error:
            name_call(error, name)
            raise

    return named


def warn(message: str) -> None:
    """Warn at the nearest line outside this package."""
    package = os.path.dirname(__file__) + os.sep
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, Nd4jOpsWarning, stacklevel=level)
