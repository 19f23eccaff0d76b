"""The steps of the built-in scans: `step(state, values)` gives the state after one more element.

Both are tuples of vectors. The lanes are separate slices, and a complex number is two vectors.
`serial.py` makes kernels of a step, for every type and layout.
"""

from typing import Any

from nd4jops._dtypes import NOT_A_TIME
from nd4jops._engine.vectors.exponential import exp, log1p
from nd4jops._engine.vectors.memory import inline
from nd4jops._engine.vectors.simd import absolute, larger, select, smaller, splat


@inline
def add(state: Any, values: Any) -> Any:
    return (state[0] + values[0],)


@inline
def add_in_segments(state: Any, values: Any) -> Any:
    x, reset = values
    return (select(reset != 0, -0.0, state[0]) + x,)


@inline
def add_durations(state: Any, values: Any) -> Any:
    is_unknown = (state[0] == NOT_A_TIME) | (values[0] == NOT_A_TIME)
    return (select(is_unknown, NOT_A_TIME, state[0] + values[0]),)


@inline
def add_known(state: Any, values: Any) -> Any:
    """An exact step may get an element in place of the state, so either may be NaT."""
    (total,), (x,) = state, values
    return (select(total == NOT_A_TIME, 0, total) + select(x == NOT_A_TIME, 0, x),)


@inline
def add_complex(state: Any, values: Any) -> Any:
    return state[0] + values[0], state[1] + values[1]


@inline
def multiply(state: Any, values: Any) -> Any:
    return (state[0] * values[0],)


@inline
def multiply_complex(state: Any, values: Any) -> Any:
    """The first element is taken as it is, since (1 + 0j) * inf has a NaN in it."""
    (old_real, old_imag, has_started), (real, imag) = state, values
    product = old_real * real - old_imag * imag, old_real * imag + old_imag * real
    return (*select(has_started != 0, product, values), splat(real, 1))


@inline
def recur(state: Any, values: Any) -> Any:
    x, a = values
    return (a * state[0] + x,)


@inline
def recur_complex(state: Any, values: Any) -> Any:
    (real, imag), (x_real, x_imag, a_real, a_imag) = state, values
    return a_real * real - a_imag * imag + x_real, a_real * imag + a_imag * real + x_imag


@inline
def recur_exactly(state: Any, values: Any) -> Any:
    """The state also has the product of the factors, so that it can stand for an element."""
    x, a = values
    return a * state[0] + x, a * state[1]


@inline
def log_add_exp(state: Any, values: Any) -> Any:
    """The state is the result, the largest element, and the sum of exp(other - largest)."""
    (_, peak, rest), (x,) = state, values
    ratio = exp(select(x == peak, 0, 0 - absolute(x - peak)))  # Equal infinities differ by 0.
    rest = select(x > peak, (rest + 1) * ratio, rest + ratio)
    peak = larger(x, peak)
    return peak + log1p(rest), peak, rest


maximum = inline(lambda a, b: select((b[0] > a[0]) | (b[0] != b[0]), b, a))
minimum = inline(lambda a, b: select((b[0] < a[0]) | (b[0] != b[0]), b, a))
fmax = inline(lambda a, b: select((b[0] > a[0]) | (a[0] != a[0]), b, a))
fmin = inline(lambda a, b: select((b[0] < a[0]) | (a[0] != a[0]), b, a))
bitwise_and = inline(lambda a, b: (a[0] & b[0],))
bitwise_or = inline(lambda a, b: (a[0] | b[0],))
bitwise_xor = inline(lambda a, b: (a[0] ^ b[0],))


def named(name: str, parts: int) -> Any:
    """A step of this module, whose name may have two prefixes.

    "masked_" gives it a mask as its last input. "bounded_" adds two numbers to its state: the least
    and the most magnitude of any result so far, by its larger part.
    """
    prefix, _, rest = name.partition("_")
    if prefix not in ("masked", "bounded"):
        return globals()[name]
    step, last = named(rest, parts), parts - 1

    def masked(state: Any, values: Any) -> Any:
        return select(values[-1] != 0, step(state, values[:-1]), state)

    def bounded(state: Any, values: Any) -> Any:
        inner = step(state[:-2], values)
        size = larger(absolute(inner[0]), absolute(inner[last]))
        return (*inner, smaller(size, state[-2]), larger(size, state[-1]))

    return inline(masked if prefix == "masked" else bounded)
