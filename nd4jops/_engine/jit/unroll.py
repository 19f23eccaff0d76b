"""A scan's function on small arrays, unrolled into arithmetic on their numbers.

Numba allocates every temporary array on the heap, which costs far more than a 2 x 2 product. So
the function is first run once on arrays of symbols, which write down what is done to them. That
fails if it branches on its data or needs a real array, and it is then compiled as it stands.
"""

import math
import numbers
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from nd4jops._engine.jit.code import field_readers
from nd4jops._user.linking.program import Link
from nd4jops._user.linking.values import form_of
from nd4jops._user.plain.interpret import interpret
from nd4jops._user.rules.scan_rule import ScanRule, as_part, assemble, take_apart

# Beyond this, compiling the unrolled code takes longer than it is likely to save.
_MOST_OPERATIONS = 600


class _Script:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.namespace: dict[str, Any] = {"__name__": __name__, "np": np}

    def name(self, operand: Any) -> str:
        if isinstance(operand, _Symbol):
            return operand.name
        if not isinstance(operand, numbers.Complex):
            raise TypeError
        name = f"constant{len(self.namespace)}"
        self.namespace[name] = operand.item() if isinstance(operand, np.generic) else operand
        return name

    def emit(self, template: str, *operands: Any) -> "_Symbol":
        if len(self.lines) > _MOST_OPERATIONS:
            raise OverflowError
        symbol = _Symbol(self, f"value{len(self.lines)}")
        self.lines.append(f"{symbol.name} = {template.format(*map(self.name, operands))}")
        return symbol


def _operation(template: str) -> Callable[..., Any]:
    def apply(self: "_Symbol", *others: Any) -> Any:
        if any(isinstance(other, np.ndarray) for other in others):
            return NotImplemented
        return self.script.emit(template, self, *others)

    return apply


class _Symbol:
    def __init__(self, script: _Script, name: str) -> None:
        self.script, self.name = script, name

    def _refuse(self, *others: Any) -> NoReturn:
        raise TypeError

    __bool__ = __eq__ = __ne__ = _refuse
    __add__, __radd__ = _operation("{0} + {1}"), _operation("{1} + {0}")
    __sub__, __rsub__ = _operation("{0} - {1}"), _operation("{1} - {0}")
    __mul__, __rmul__ = _operation("{0} * {1}"), _operation("{1} * {0}")
    __truediv__, __rtruediv__ = _operation("np.divide({0}, {1})"), _operation("np.divide({1}, {0})")
    __floordiv__, __mod__ = _operation("{0} // {1}"), _operation("{0} % {1}")
    __neg__, __abs__ = _operation("-{0}"), _operation("abs({0})")
    # NumPy's functions look for these on the elements of an array of objects.
    exp, log, sqrt = (
        _operation("np.exp({0})"),
        _operation("np.log({0})"),
        _operation("np.sqrt({0})"),
    )
    conjugate = _operation("np.conj({0})")


def _is_covered(link: Link, fields: list[Any]) -> bool:
    """Whether the program's key covers all that Python could read through a link.

    It does not cover what a dict holds, say, which would be unrolled as a constant and go stale.
    """
    if link.kind == "field":  # A number can be a symbol, but an array's shape is not in the key.
        return isinstance(form_of(fields[link.target]), str)
    if link.kind != "value":
        return link.kind != "broken"
    value = link.target
    if not callable(value):
        return value is None or isinstance(value, str) or form_of(value) is not None
    if value in (isinstance, type, hasattr, getattr, np.isscalar):  # They see a symbol as it is.
        return False
    package = str(getattr(value, "__module__", "numpy")).partition(".")[0]
    return package in ("numpy", "math", "builtins", "_operator") or hasattr(value, "_make")


def unroll(rule: ScanRule) -> Callable[[Any, Any], Any] | None:
    """A frozen rule's function over two flat tuples of numbers, if it can be written so."""
    if not any(rule.core_shapes):
        return None
    if any(leaf.kind == "b" for leaf in rule.leaves):
        return None  # Arrays of bool add as "or", and single ones as integers.
    links = [one for u in rule.program.units for one in (*u.links.values(), *u.defaults.values())]
    if not all(_is_covered(link, rule.program.fields) for link in links):
        return None
    # A handler would hide a symbol's refusal to be tested, and `is` cannot be refused.
    if rule.program.has_handlers or "IS_OP" in rule.program.opcodes:
        return None
    script, elements, program = _Script(), [], rule.program
    readers = {f"field{slot}": read for slot, read in enumerate(field_readers(program))}
    fields = [script.emit(f"{name}(None)") for name in readers]
    for side in "ab":
        count, parts = 0, []
        for leaf in rule.leaves:
            size = math.prod(leaf.shape)
            item = "np.uint64({}[{}])" if leaf.shape and leaf.dtype == np.uint64 else "{}[{}]"
            symbols = [_Symbol(script, item.format(side, count + i)) for i in range(size)]
            parts.append(np.array(symbols, object).reshape(leaf.shape)[()])
            count += size
        elements.append(assemble(rule.form, iter(parts)))
    try:
        results = take_apart(rule.form, interpret(program, fields)[0](*elements))
        if results is None or [np.shape(part) for part in results] != list(rule.core_shapes):
            return None
        names = [script.name(item) for part in results for item in np.ravel(part)]
    except Exception:
        return None
    body = "".join(f"    {line}\n" for line in [*script.lines, f"return ({', '.join(names)},)"])
    code = compile(f"def unrolled(a, b):\n{body}", "<unrolled>", "exec")
    uncompiled = dict(script.namespace)
    for (name, read), field in zip(readers.items(), program.fields, strict=True):
        script.namespace[name], uncompiled[name] = read, lambda _, field=field: field
    for namespace in (script.namespace, uncompiled):
        exec(code, namespace)
    return script.namespace["unrolled"] if _agrees(rule, uncompiled["unrolled"]) else None


def _agrees(rule: ScanRule, unrolled: Callable[[Any, Any], Any]) -> bool:
    """Whether the unrolled code gives the function's own results on a few elements.

    NumPy silently treats symbols as real and finite: `a.imag` is 0, and `nan_to_num` does nothing.
    """
    rng = np.random.default_rng(0)

    def draw(has_nan: bool) -> list[Any]:
        parts = []
        for leaf in rule.leaves:
            real, imag = rng.uniform(1, 9, (2, *leaf.shape))
            part = real + 1j * imag if leaf.kind == "c" else real
            parts.append(as_part(part * math.nan if has_nan and leaf.kind in "fc" else part, leaf))
        return parts

    def flat(parts: Any) -> list[Any]:
        return [number for part in parts for number in np.ravel(part)]

    def agrees_on(a: list[Any], b: list[Any]) -> bool:
        results = flat(take_apart(rule.form, rule.python(rule.element(a), rule.element(b))))
        return np.allclose(unrolled(flat(a), flat(b)), results, rtol=1e-9, atol=0, equal_nan=True)

    nans = ((False, False), (True, False), (False, True))
    try:
        with np.errstate(all="ignore"):
            return all(agrees_on(draw(in_a), draw(in_b)) for in_a, in_b in nans)
    except Exception:
        return False
