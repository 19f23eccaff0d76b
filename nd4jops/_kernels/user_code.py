"""A user's program as Numba functions, and calls to them that report an exception as a flag."""

import collections
import functools
import os
import re
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any

import numba
from numba import types
from numba.core.errors import TypingError

from nd4jops._errors import CompileError, UnsupportedError
from nd4jops._kernels import user_math
from nd4jops._rules.interpret import copy_function
from nd4jops._rules.program import Program, Unit
from nd4jops._rules.sites import Patch, Site, rewrite
from nd4jops._rules.values import ArrayForm, TupleForm, form_of, make_tuple, widen

SCALARS = {
    "b": types.boolean,
    "i": types.int64,
    "u": types.uint64,
    "f": types.float64,
    "c": types.complex128,
}


def numba_type(form: Any) -> Any:
    if isinstance(form, ArrayForm):
        return types.Array(SCALARS[form.kind], form.ndim, "C", readonly=True)
    if isinstance(form, TupleForm):
        return tuple_type(form.type, [numba_type(item) for item in form.items])
    return SCALARS[form]


def tuple_type(kind: type, items: Sequence[Any]) -> Any:
    return types.BaseTuple.from_types(list(items), kind if hasattr(kind, "_make") else None)


@functools.cache
def _record(count: int) -> type:
    return collections.namedtuple("self", [f"field{slot}" for slot in range(count)])  # type: ignore[misc]


def jit(function: Any, inline: bool = True) -> Any:
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": inline}
    return numba.njit(**user_math.OPTIONS, **options)(function)


class Code:
    """The units of a program, compiled on demand. Their `self` is a record of the op's fields."""

    def __init__(self, name: str, program: Program, is_complex: bool) -> None:
        if numba.config.DISABLE_JIT:
            raise UnsupportedError(
                f'NUMBA_DISABLE_JIT is set, so {name} cannot be compiled. Pass backend="reference".'
            )
        self._name, self._program = name, program
        fields = [numba_type(form_of(field)) for field in program.fields]
        self.self_type = tuple_type(_record(len(fields)), fields) if fields else types.Tuple(())
        self._functions = [
            copy_function(unit.function, {"__name__": __name__}) for unit in program.units
        ]
        self._jitted: list[Any] = [None] * len(program.units)
        self._operators = user_math.COMPLEX_OPERATORS if is_complex else user_math.OPERATORS

    def compile(self, unit: Unit, arguments: Sequence[Any]) -> "Entry":
        try:
            return Entry(self._jit(unit), arguments)
        except Exception as error:  # Numba's errors have no common base.
            raise CompileError(self._explain(error, unit)) from error

    def _jit(self, unit: Unit) -> Any:
        if self._jitted[unit.number] is None:
            function = self._functions[unit.number]
            # A unit may call itself, so its dispatcher has to exist before its globals are filled.
            self._jitted[unit.number] = jit(function)
            function.__defaults__ = function.__defaults__ and _fixed(widen(function.__defaults__))
            patch = functools.partial(self._patch, unit)
            function.__code__ = rewrite(
                function.__code__, unit.self_name, patch, self._operators, function.__globals__
            )
        return self._jitted[unit.number]

    def _patch(self, unit: Unit, site: Site) -> Patch:
        kind, depth, target, found = unit.links[site]
        if kind == "field":
            return Patch("field", depth, f"field{target}")
        if kind == "value":
            is_replaced = id(target) in user_math.FUNCTIONS and (
                target is not int or site.is_called
            )
            return Patch(
                "value", depth, user_math.FUNCTIONS[id(target)] if is_replaced else _fixed(target)
            )
        if kind == "broken":
            return Patch("value", depth, target)  # which Numba cannot type, and so reports
        if kind == "function":
            function = self._jit(target)
            is_bound = target.receiver is not None
            return Patch("value", depth, _without_self(function) if is_bound else function)
        method = self._jit(target) if kind == "method" else self._overloads(target)
        return Patch("method" if type(found) is MethodType else "value", depth, method)

    def _overloads(self, table: dict[tuple[int, bool], Unit]) -> Any:
        def overloaded(op: Any, *arguments: Any, **keywords: Any) -> Any:
            given = (*arguments, *keywords.values())
            unit = table.get((len(given), any(isinstance(kind, types.Complex) for kind in given)))
            if unit is None:
                raise TypingError(f"no form of this method takes {len(given)} arguments")
            return self._jit(unit).py_func

        return user_math.by_types(overloaded)

    def _explain(self, error: Exception, entry: Unit) -> str:
        text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
        units = [unit for unit in self._program.units if not unit.is_ours]
        files = {
            os.path.basename(name): name
            for name in (u.function.__code__.co_filename for u in units)
        }
        # Numba tells of the innermost failure first.
        places = re.findall(r'File "([^"\n]+)", line (\d+)', text)
        own = [
            (files[base], int(n)) for name, n in places if (base := os.path.basename(name)) in files
        ]
        place = self._program.place(*own[0]) if own else self._program.home(entry)
        return (
            f"cannot compile {self._name}, at {place}: {self._cause(text)}. Use plain arithmetic, "
            'or pass backend="reference" to run it uncompiled.'
        )

    def _cause(self, text: str) -> str:
        if untyped := re.search(r"Untyped global name '([^']+?) *'", text):
            for unit in self._program.units:
                for site, link in unit.links.items():
                    if link.kind == "broken" and site.spelling(link.depth) == untyped[1]:
                        return f"{untyped[1]} cannot be read ({link.target})"
            return f"Numba does not support {untyped[1]}"
        for pattern in (r">>> (?!overloaded)(.+)", r"TypingError: (?!Failed)(.+)"):
            if call := re.search(pattern, text):
                return f"Numba does not support {call[1]}" if ">" in pattern else call[1]
        lines = [
            line for line in text.splitlines() if line.strip() and not line.startswith("Failed")
        ]
        return lines[0].strip().rstrip(".") if lines else "Numba refused it"


def _fixed(value: Any) -> Any:
    """A copy that no later write to the user's array can change."""
    if isinstance(value, tuple):
        return make_tuple(type(value), map(_fixed, value))
    return value.copy() if isinstance(form_of(value), ArrayForm) else value


def _without_self(function: Callable[..., Any]) -> Any:
    return jit(lambda *arguments: function(None, *arguments))


class Entry:
    """A compiled function that an intrinsic can call."""

    def __init__(self, function: Any, arguments: Sequence[Any]) -> None:
        self._packing = None
        self.arguments = tuple(arguments)
        signature = self.arguments
        code = function.py_func.__code__
        if code.co_argcount != len(signature) or code.co_kwonlyargcount or code.co_flags & 4:
            # Let Numba fill in the defaults, or gather the *args.
            callee, self._packing = function, types.Tuple(signature)
            function, signature = jit(lambda packed: callee(*packed)), (self._packing,)
        function.compile(signature)
        self._compiled = function.overloads[signature]
        self.returns = self._compiled.signature.return_type

    def call(self, context: Any, builder: Any, values: Sequence[Any]) -> tuple[Any, Any]:
        """Whether it returned rather than raised, and what."""
        if self._packing is not None:
            values = [context.make_tuple(builder, self._packing, values)]
        compiled = self._compiled
        context.add_linking_libs([compiled.library])
        status, result = context.call_internal_no_propagate(
            builder, compiled.fndesc, compiled.signature, values
        )
        return status.is_ok, result
