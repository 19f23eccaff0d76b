"""A user's program as Numba functions, and calls to them that report an exception as a flag."""

import collections
import functools
import inspect
import os
import re
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any

import numba
from numba import types
from numba.core.errors import TypingError

from nd4jops._engine.jit import arithmetic
from nd4jops._errors import CompileError, InvalidValueError, UnsupportedError
from nd4jops._user.interpret import copy_function
from nd4jops._user.program import Program, Unit
from nd4jops._user.sites import Patch, Site, rewrite
from nd4jops._user.values import ArrayForm, TupleForm, form_of, make_tuple, widen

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
    return collections.namedtuple("self", [f"field{slot}" for slot in range(count)])


def jit(function: Any, inline: bool = True) -> Any:
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": inline}
    return numba.njit(**arithmetic.OPTIONS, **options)(function)


class Code:
    """The units of a program, compiled on demand. Their `self` is a record of the op's fields.

    `kinds` has the kind letters of the numbers that the program is given.
    """

    def __init__(self, name: str, program: Program, kinds: str) -> None:
        if numba.config.DISABLE_JIT:
            raise UnsupportedError(
                f'NUMBA_DISABLE_JIT is set, so {name} cannot be compiled. Pass backend="reference".'
            )
        self._name, self._program = name, program
        fields = [numba_type(form_of(field)) for field in program.fields]
        self.self_type = tuple_type(_record(len(fields)), fields) if fields else types.Tuple(())
        functions = [_copy(unit.function) for unit in program.units]
        # Units may call one another, so every dispatcher exists before any code is rewritten.
        self._jitted = [jit(function) for function in functions]
        operators = arithmetic.OPERATORS | (arithmetic.COMPLEX_OPERATORS if "c" in kinds else {})
        operators |= arithmetic.UNSIGNED_OPERATORS if "u" in kinds else {}
        for unit, function in zip(program.units, functions, strict=True):
            patch = functools.partial(self._patch, unit)
            function.__code__ = rewrite(
                function.__code__, unit.self_name, patch, operators, function.__globals__
            )

    def compile(self, unit: Unit, arguments: Sequence[Any]) -> "Entry":
        try:
            return Entry(self._jit(unit), arguments)
        except Exception as error:  # Numba's errors have no common base.
            raise CompileError(self._explain(error, unit)) from error

    def _jit(self, unit: Unit) -> Any:
        return self._jitted[unit.number]

    def _patch(self, unit: Unit, site: Site) -> Patch:
        kind, depth, target, found = unit.links[site]
        if kind == "field":
            return Patch("field", depth, f"field{target}")
        if kind == "value":
            if id(target) in arithmetic.FUNCTIONS and (target is not int or site.is_called):
                return Patch("value", depth, arithmetic.FUNCTIONS[id(target)])
            return Patch("value", depth, _fixed(target))
        if kind == "broken":
            return Patch("value", depth, target)  # which Numba cannot type, and so reports
        function = self._jit(target) if isinstance(target, Unit) else self._overloads(target)
        if kind == "bound":
            return Patch("value", depth, _without_self(function))
        is_method = kind == "method" and type(found) is MethodType
        return Patch("method" if is_method else "value", depth, function)

    def _overloads(self, table: dict[tuple[int, bool], Unit]) -> Any:
        def overloaded(op: Any, *arguments: Any, **keywords: Any) -> Any:
            given = (*arguments, *keywords.values())
            unit = table.get((len(given), any(isinstance(kind, types.Complex) for kind in given)))
            if unit is None:
                raise TypingError(f"no form of this method takes {len(given)} arguments")
            return self._jit(unit).py_func

        return arithmetic.by_types(overloaded)

    def _explain(self, error: Exception, entry: Unit) -> str:
        text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
        units = [unit for unit in self._program.units if not unit.is_ours]
        files = {
            os.path.basename(name): name
            for name in (u.function.__code__.co_filename for u in units)
        }
        # Numba tells of the innermost failure first.
        places = re.findall(r'File "([^"\n]+)", line (\d+)', text)
        places += re.findall(r"Raised from (.+) \((\d+)\)", text)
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
        line = re.search(r"^(?!Failed)\s*(\S.*?)( Raised from.*)?$", text, re.MULTILINE)
        return line[1].rstrip(".") if line else "Numba does not support its form"


def _copy(function: Any) -> Any:
    """The function with empty globals and no keyword-only parameters, which Numba misbinds."""
    made, code = copy_function(function, {"__name__": __name__}), function.__code__
    defaults = function.__defaults__ or ()
    if code.co_kwonlyargcount and not code.co_flags & inspect.CO_VARARGS:
        count = code.co_argcount + code.co_kwonlyargcount
        names = code.co_varnames[code.co_argcount : count]
        defaults += tuple((function.__kwdefaults__ or {}).get(name) for name in names)
        made.__code__ = code.replace(co_argcount=count, co_kwonlyargcount=0)
    made.__defaults__ = _fixed(widen(defaults)) or None
    return made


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
        if (
            code.co_argcount != len(signature)
            or code.co_kwonlyargcount
            or code.co_flags & inspect.CO_VARARGS
        ):
            # Let Numba fill in the defaults, or gather the *args.
            callee, self._packing = function, types.Tuple(signature)
            function, signature = jit(lambda packed: callee(*packed)), (self._packing,)
        function.compile(signature)
        self._compiled = function.overloads[signature]
        returns = self._compiled.signature.return_type
        self._may_be_none = isinstance(returns, types.Optional)
        self.returns = returns.type if self._may_be_none else returns

    def call(self, context: Any, builder: Any, values: Sequence[Any]) -> tuple[Any, Any]:
        """Whether it returned something, rather than None or an exception; and what."""
        if self._packing is not None:
            values = [context.make_tuple(builder, self._packing, values)]
        compiled = self._compiled
        context.add_linking_libs([compiled.library])
        status, result = context.call_internal_no_propagate(
            builder, compiled.fndesc, compiled.signature, values
        )
        if self._may_be_none:
            return builder.and_(status.is_ok, builder.not_(status.is_none)), result
        return status.is_ok, result


def unexplained(name: str, place: str, operands: Any) -> InvalidValueError:
    return InvalidValueError(
        f"{name}, at {place}, fails on {operands} when compiled, but not in plain Python. "
        "Compiled integers have 64 bits and no negative powers. Use floats there, or pass "
        'backend="reference".'
    )
