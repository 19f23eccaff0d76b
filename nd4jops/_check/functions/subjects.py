"""Functions of any kind, Python or Java, as a cross-check of functions needs them."""

import contextlib
import dis
import functools
import inspect
import math
import os
import sys
from collections.abc import Collection, Iterator
from types import CodeType
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._check.functions.layers import Layers
from nd4jops._check.functions.naming import assigned
from nd4jops._check.trial.cases import connection, literal
from nd4jops._errors import JvmError

_MOST_NUMBERS, _DEEPEST = 32, 4


def is_a(value: Any, module: str, name: str) -> bool:
    """Without an import, which would slow a replay: a class that is not loaded has no objects."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


class Subject:
    """A Python function. `role` is the parameter of `crosscheck` that it was passed as."""

    #: Whether nd4jops checks its arguments, and so tells a misfit from a failure.
    is_guarded = False
    #: Only a network has them.
    layers: Layers | None = None
    #: Whether it can be called on any input, as a recording cannot.
    is_live = True

    @staticmethod
    def takes(function: Any) -> bool:
        return True

    def __init__(self, function: Any, role: str) -> None:
        self.function, self.role = function, role

    @property
    def name(self) -> str:
        inner = getattr(self.function, "func", self.function)
        name = str(getattr(inner, "__name__", type(inner).__name__))
        return name if name.isidentifier() else "op" if self.role == "op" else "original"

    def call(self, arguments: list[Any], wanted: Collection[str] | None = None) -> Any:
        return self.function(*arguments)

    def declines_with(self, error: BaseException) -> bool:
        """Whether this error of nd4jops's is no answer of the side's own."""
        return self.is_guarded

    def constants(self) -> list[float]:
        """The numbers that it may compare its input with."""
        return numbers_in(self.function)

    def free_axes(self, arguments: list[Any]) -> dict[int, tuple[int, ...]]:
        """By an argument's place, the axes besides its rows that it takes at any length."""
        return {}

    def setup(self) -> list[str]:
        """Statements that assign it to a variable named for its role."""
        return assigned(self.role, self.function)


class TorchModule(Subject):
    @staticmethod
    def takes(function: Any) -> bool:
        return is_a(function, "torch.nn", "Module")

    def call(self, arguments: list[Any], wanted: Collection[str] | None = None) -> Any:
        with sys.modules["torch"].no_grad():
            return self.function(*map(self._tensor, arguments))

    def _tensor(self, x: Any) -> Any:
        """Where the weights are, and floats in their type, as a model takes them."""
        if not isinstance(x, np.ndarray):
            return x
        torch = sys.modules["torch"]
        if _dtypes.is_bfloat16(x.dtype):
            tensor = torch.from_numpy(x.astype(np.float32)).bfloat16()
        else:
            tensor = torch.from_numpy(x.astype(_dtypes.native(x.dtype), copy=False))
        weight = next((one for one in self.function.parameters() if one.is_floating_point()), None)
        if weight is None:
            return tensor
        return tensor.to(weight) if tensor.is_floating_point() else tensor.to(weight.device)

    def constants(self) -> list[float]:
        return numbers_in(self.function.forward)


class JavaMethod(Subject):
    is_guarded = True

    @staticmethod
    def takes(function: Any) -> bool:
        return is_a(function, "nd4jops._jvm.methods", "Function")

    @property
    def name(self) -> str:
        return ".".join(self.function.__qualname__.split(".")[-2:])

    def declines_with(self, error: BaseException) -> bool:
        return not isinstance(error, JvmError)

    def constants(self) -> list[float]:
        return []

    def setup(self) -> list[str]:
        function, link = self.function, self.function.link
        if function.receiver is not None:
            return [f"{self.role} = ...  # {function.__name__} of your Java object"]
        found = f"function({literal(os.fspath(function.owner))}, {literal(function.__name__)})"
        return [f"{self.role} = {connection(link.version, link.own, link.transport)}.{found}"]


def numbers_in(value: Any) -> list[float]:
    """The finite numbers in a value, or in a function's code and what that names."""
    numbers = (float(one) for one in _numbers(value, _DEEPEST) if abs(one) < 2**63)
    return list(dict.fromkeys(filter(math.isfinite, numbers)))[:_MOST_NUMBERS]


def _numbers(value: Any, depth: int, home: str | None = None) -> Iterator[Any]:
    if isinstance(value, int | float | np.integer | np.floating):
        yield value
    elif depth:
        if inspect.isfunction(value):
            home = home or value.__module__
            if value.__module__ != home:  # A library's numbers are not the rewrite's.
                return
        for part in _parts(value):
            yield from _numbers(part, depth - 1, home)


def _parts(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, np.ndarray):
        return list(value.flat) if value.size <= _MOST_NUMBERS else []
    if isinstance(value, list | tuple | frozenset | set):
        return list(value) if len(value) <= _MOST_NUMBERS else []
    if isinstance(value, functools.partial):
        return [value.func, *value.args, *value.keywords.values()]
    if inspect.ismethod(value):
        return [value.__func__, *getattr(value.__self__, "__dict__", {}).values()]
    if isinstance(value, CodeType):
        # Newer Pythons keep small integers in the instructions, not among the constants.
        loads = (one for one in dis.get_instructions(value) if one.opname == "LOAD_SMALL_INT")
        return [*value.co_consts, *(one.argval for one in loads)]
    if inspect.isfunction(value):
        return [value.__code__, value.__defaults__, value.__kwdefaults__, *_named_by(value)]
    if callable(value) and inspect.ismethod(value.__call__):
        return _parts(value.__call__)
    return []


def _named_by(function: Any) -> list[Any]:
    """The variables that it reads from outside, and their attributes, such as `config.LIMIT`."""
    codes, found = [function.__code__], []
    for code in codes:  # A comprehension or a lambda has code of its own.
        codes += [one for one in code.co_consts if isinstance(one, CodeType)]
    names = dict.fromkeys(name for code in codes for name in code.co_names)
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # a variable that is not yet assigned
            found.append(cell.cell_contents)
    found += [function.__globals__[name] for name in names if name in function.__globals__]
    attributes = (inspect.getattr_static(one, name, None) for one in found for name in names)
    return [*found, *(one for one in attributes if isinstance(one, int | float | np.number))]
