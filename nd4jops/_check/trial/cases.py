"""One input to a cross-check, and the Python source that rebuilds it."""

import enum
import keyword
import math
import re
import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.reference.slices import to_rows
from nd4jops._dtypes import Array
from nd4jops._functions.arguments import normalise_axes
from nd4jops._ops.conditions import Condition

if TYPE_CHECKING:
    from nd4jops._jvm.users_jars import UsersJars

#: The caller's own array, however it lies in memory.
AS_GIVEN = "as given"
PLAIN = "C"
# Kept as source, so that the test in a report lays an array out exactly as the run did.
LAYOUTS = {
    PLAIN: "{0}",
    "Fortran": '{0}.copy(order="F")',
    "strided": "np.repeat({0}, 2, axis=-1)[..., ::2]",
    "padded": "np.concatenate([{0}, {0}], axis=-1)[..., : {0}.shape[-1]]",
    "permuted": "np.moveaxis(np.moveaxis({0}, 0, -1).copy(), -1, 0)",
    "reversed": "{0}[::-1].copy()[::-1]",
}
_LAY_OUT = {name: compile(code.format("x"), name, "eval") for name, code in LAYOUTS.items()}
_MOST_LISTED = 40
_MOST_WRITTEN = 5000
_MOST_SEARCHED = 2**18


@dataclass(frozen=True)
class Case:
    #: x, and then y for a pairwise op or the factors of a recurrence.
    values: tuple[Array, ...]
    axis: int | tuple[int, ...] | None = None
    layout: str = PLAIN
    #: Keywords of the built-in's function.
    options: Mapping[str, Any] = field(default_factory=dict)
    #: Where a side that can be told how to split its work cuts it.
    chunk_size: int | None = None

    @cached_property
    def arrays(self) -> tuple[Array, ...]:
        """The values, as they lie in memory."""
        if self.layout == AS_GIVEN:
            return self.values
        code = _LAY_OUT[self.layout if self.values[0].ndim else PLAIN]
        return tuple(eval(code, {"np": np, "x": one.copy()}) for one in self.values)

    @property
    def x(self) -> Array:
        return self.arrays[0]

    @property
    def axes(self) -> tuple[int, ...]:
        return normalise_axes(self.axis, self.values[0].ndim)

    @property
    def size(self) -> int:
        return self.values[0].size

    def rows(self) -> list[Array]:
        """Each array as a table with a row for each slice."""
        return [to_rows(one, self.axes) for one in self.arrays]

    def source(self, names: str = "xy") -> list[str]:
        """Statements that assign the arrays to these one-letter names."""
        lines = []
        for name, values in zip(names, self.values, strict=False):
            lines += assignment(name, values)
            if self.layout not in (PLAIN, AS_GIVEN) and values.ndim:
                lines.append(f"{name} = {LAYOUTS[self.layout].format(name)}")
        return lines

    def describe(self, names: str = "xy") -> str:
        x = self.values[0]
        parts = [f"{name} = {brief(one)}" for name, one in zip(names, self.values, strict=False)]
        parts.append(x.dtype.name if x.ndim < 2 else f"{x.dtype.name} {x.shape}")
        if self.layout != PLAIN:
            parts.append(f"layout {self.layout}")
        if self.axis is not None:
            parts.append(f"axis={self.axis}")
        return ", ".join([*parts, *(f"{name}={value!r}" for name, value in self.options.items())])


def brief(array: Array) -> str:
    """An array on one line, with the middle of a long one left out."""
    text = np.array2string(
        np.asarray(array),
        separator=", ",
        threshold=12,
        edgeitems=3 if np.ndim(array) < 3 else 1,
        formatter={"all": _shortest},
    )
    return " ".join(text.split())


def _shortest(number: Any) -> str:
    # NumPy prints a float16 of 65504 as 6.55e+04, which is not what a reader would type.
    return str(
        float(number) if _dtypes.kind(number.dtype) == "f" and number.itemsize == 2 else number
    )


def literal(value: Any) -> str:
    """Source for numbers, strings and conditions, or nested lists, tuples or dicts of them."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, enum.Enum):
        value = value.value
    if isinstance(value, list | tuple):
        inner = ", ".join(map(literal, value))
        if isinstance(value, list):
            return f"[{inner}]"
        return f"({inner},)" if len(value) == 1 else f"({inner})"
    if isinstance(value, Condition):
        return re.sub(r"\b(inf|nan)\b", r"np.\1", repr(value)).replace(
            "Conditions", "nd4jops.Conditions"
        )
    if isinstance(value, dict):
        return f"{{{', '.join(f'{literal(k)}: {literal(one)}' for k, one in value.items())}}}"
    if isinstance(value, str) and '"' not in repr(value):
        return f'"{repr(value)[1:-1]}"'
    if isinstance(value, np.longdouble):  # which tolist leaves as it is
        return f'np.longdouble("{value!s}")'
    if isinstance(value, complex | np.clongdouble):
        return f"complex({literal(value.real)}, {literal(value.imag)})"
    if isinstance(value, float) and not math.isfinite(value):
        return "-" * (value < 0) + f"np.{abs(value)}"
    return repr(value)


def assignment(name: str, values: Array) -> list[str]:
    dtype = literal(values.dtype.name if values.dtype.isnative else values.dtype.str)
    if _MOST_LISTED < values.size <= _MOST_SEARCHED or values.size == 0:
        spelled = [literal(number) for number in values.flat]
        ((usual, _),) = Counter(spelled or "0").most_common(1)
        others = [f"{name}.flat[{i}] = {text}" for i, text in enumerate(spelled) if text != usual]
        if len(others) <= _MOST_LISTED:
            return [f"{name} = np.full({values.shape}, {usual}, {dtype})", *others]
    if values.size > _MOST_WRITTEN:
        return [f"{name} = ...  # your array of shape {values.shape}"]
    return [f"{name} = np.array({literal(values)}, {dtype})"]


def expression(value: Any) -> str:
    """Source for an argument, with its arrays and their types. `...` stands for what has none."""
    if isinstance(value, np.ndarray | np.generic):
        if not 0 < value.size <= _MOST_WRITTEN:
            return "..."
        dtype = literal(value.dtype.str if value.dtype.kind in "US" else value.dtype.name)
        return f"np.array({literal(value)}, {dtype}){'[()]' * isinstance(value, np.generic)}"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{literal(k)}: {expression(one)}' for k, one in value.items())}}}"
    if isinstance(value, list | tuple):
        inner = ", ".join(map(expression, value))
        return f"[{inner}]" if isinstance(value, list) else f"({inner}{',' * (len(value) == 1)})"
    return literal(value) if isinstance(value, int | float | complex | str | None) else "..."


def imported(author: Any, statement: str) -> list[str]:
    """A statement that names a class or a function, after its import if it can have one."""
    module = author.__module__ or "__main__"
    is_nested = "." in author.__qualname__.removesuffix(".__wrapped__")  # as `index_op` names it
    if module not in sys.modules or module == "__main__" or is_nested:
        return [f"{statement}  # import {author.__name__} first"]
    return [*import_of(module, author.__name__), statement]


def import_of(module: str, name: str, alias: str | None = None) -> list[str]:
    """The statements that fetch a name from a loaded module, wherever the test is pasted."""
    lines, public = [], module.removeprefix("_nd4jops_user_")
    if public != module:  # The command ran this file, which need not be on Python's path.
        file = Path(str(sys.modules[module].__file__))
        if file.is_relative_to(Path.cwd()):
            file = file.relative_to(Path.cwd())
        lines = ["import sys", f"sys.path.insert(0, {literal(str(file.parent))})"]
        if not public.isidentifier() or keyword.iskeyword(public):
            found = f"runpy.run_path({literal(str(file))})[{literal(name)}]"
            return ["import runpy", *lines, f"{alias or name} = {found}"]
    elif module.startswith("nd4jops._"):
        public = "nd4jops"
    return [*lines, f"from {public} import {name}{f' as {alias}' * bool(alias)}"]


def connection(version: str | None, own: "UsersJars", transport: str | None = None) -> str:
    arguments = [literal(version), *([literal(transport)] if transport == "py4j" else ())]
    arguments += [f"{name}={literal(value)}" for name, value in own.arguments.items()]
    return f"nd4jops.jvm.connect({', '.join(arguments)})"
