"""Errors and warnings. Inner code gives the cause and the way out; the call adds its name."""

import functools
import inspect
import os
import sys
import warnings
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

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
    choices = f"an axis from {-ndim} to {ndim - 1}, or none" if ndim else "no axis"
    return InvalidAxisError(
        f"axis {axis} is out of bounds for an array of {ndim} dimensions. Pass {choices}."
    )


_NAMING = """
def named({parameters}):{compiling}
    try:
        if {takes_detour}:
            return _detour({keywords})
        return _function({arguments})
    except _Error as error:
        error._call = _name
        raise
"""
# The route of array functions inside `torch.compile`, which cannot break a graph within a `try`.
_COMPILING = """
    if "torch._dynamo" in _modules and _modules["torch"].compiler.is_dynamo_compiling():
        from nd4jops._functions.compiling import traced
        return traced(_function, dict({keywords}))"""


def names_errors(
    function: Callable[_P, _R], detour: Callable[..., Any] | None = None
) -> Callable[_P, _R]:
    """Put a public function's name in front of its errors. The outermost call wins.

    The wrapper is written with the function's own parameters. Passing them on through `*args` and
    `**kwargs` would take a fifth of the time of a call on a short row. A `detour` gets the
    arguments, by name, of the calls whose `axis` is neither None nor a plain integer.
    """
    parameters = inspect.signature(function).parameters.values()
    bare = [one.replace(default=one.empty, annotation=one.empty) for one in parameters]
    arguments = [f"{one}={one}" if one.kind is one.KEYWORD_ONLY else str(one) for one in bare]
    keywords = ", ".join(f"{one.name}={one.name}" for one in bare)
    compiling = _COMPILING.format(keywords=keywords)
    source = _NAMING.format(
        parameters=str(inspect.Signature(bare))[1:-1],
        arguments=", ".join(arguments),
        takes_detour="axis is not None and type(axis) is not int" if detour else False,
        keywords=keywords,
        compiling=compiling if function.__module__.startswith("nd4jops._functions.") else "",
    )
    namespace: dict[str, Any] = {
        "_function": function,
        "_detour": detour,
        "_Error": Nd4jOpsError,
        "_modules": sys.modules,
    }
    # An object that is called goes by its class.
    namespace["_name"] = function.__qualname__.removesuffix(".__call__").rpartition(".")[2]
    exec(
        compile(source, os.path.join(os.path.dirname(__file__), "<names_errors>"), "exec"),
        namespace,
    )
    named = namespace["named"]
    named.__defaults__, named.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    return functools.wraps(function)(named)


def warn(message: str) -> None:
    """Warn at the nearest line outside this package."""
    package = os.path.dirname(__file__) + os.sep
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, Nd4jOpsWarning, stacklevel=level)
