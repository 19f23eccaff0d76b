"""Seeded expressions over all that users' code may use, and a way to run many in one compilation.

An expression reads the floats `x` and `y`, the integers `i` and `j`, and the uint64 `u`.
"""

import cmath
import itertools
import math
import operator
import random
import re
from typing import NamedTuple

import numpy as np

from nd4jops import Nd4jOpsError, javamath, scan
from nd4jops._engine.jit.allowed import NAMES

FLOATS = [0.0, -0.0, 0.1, 0.5, -1.0, 2.5, -7.3, 3.0, 200.0, 1e-9, 5e-324, 2.0**53, 2.0**63]
FLOATS += [-(2.0**63), 2.0**64, 1e300, -1e300, math.inf, -math.inf, math.nan]
INTEGERS = [0, 1, -1, 2, 3, -7, 10, 63, 64, 200, 2**31, -(2**32), 10**11 + 3, 2**53 + 1, 2**62]
INTEGERS += [2**63 - 1, -(2**63)]
UNSIGNED = [0, 1, 5, 64, 2**32, 2**53 + 1, 2**63, 2**63 + 9, 2**64 - 1]


def _forms(text):
    return [form.strip() for form in text.replace("\n", ";").split(";") if form.strip()]


def _each(form, names):
    return [form.replace("#", name) for name in names.split()]


# In a form, F stands for any float, I for an integer, B for a bool, S for a float32, N for an
# int16, U for NumPy's uint64 and R for any of Python's numbers. These must agree to the bit.
LEAVES = {
    "F": ["x", "y", "x", "y", "0.1", "2.0", "-0.5"],
    "I": ["i", "j", "i", "j", "1", "3", "-7", "(2**32)", "0xFFFF"],
    "B": ["(x < y)", "(i == j)", "np.isnan(x)"],
    "S": ["np.float32(x)", "np.float32(y)"],
    "N": ["np.int16(i)", "np.int16(x)"],
    "U": ["np.uint64(u)", "np.uint64(i)", "np.uint64(y)", "ODD"],
}
FORMS = {
    "F": [
        *_each("F # F;F # I;I # F;B # F", "+ - * / // %"),
        *_each("math.#(F)", "floor ceil trunc fabs sqrt"),
        *_each("np.#(F)", "floor ceil trunc rint abs sign sqrt square negative nan_to_num"),
        *_each("np.#(F, F)", "floor_divide remainder fmod copysign add divide nextafter"),
        *_forms("""
            -F; abs(F); float(R); float(S); float(N); float(U); I / I; u / I; round(F); F ** 2
            round(F, 2); min(F, F); max(F, I); max((I, F, F)); F if B else F; divmod(F, F)[1]
            math.fmod(F, F); math.copysign(F, F); np.float64(I); N * F; jm.float32(F); jm.rem(F, F)
            np.median(np.array([F, F, F])) + 0.0; (np.array([F, F]) // F)[0]; math.sqrt(S)
        """),
    ],
    "I": [
        *_each("I # I;I # I;u # I;I # u;B # I", "+ - * // % & | ^"),
        *_each("int(u # u)  & 0xFFFFFFFF", "+ - * // % >>"),
        *_forms("""
            -I; ~I; abs(I); -B; B + B; B - B; int(F); int(B); int(N); int(S); I if B else I
            I << (I & 127); I >> (I & 127); I ** (I & 7); I ** 2; min(I, I); max(I, B); max(u, I)
            divmod(I, I)[0]; round(I, -2); sum((I, I, I)); jm.wrap(I); jm.wrap(I * I, 64)
            jm.idiv(I, 3); jm.mul64(i, j); int(np.int64(R)); int(np.uint8(R)); int(U >> 1)
            operator.mul(I, I); np.floor_divide(i, j); math.floor(I); int(np.sign(j))
        """),
    ],
    "B": [
        *_each("R # R;I # F;u # R;S # F;N # R;U # R;(I, F) # (F, I)", "< <= == != > >="),
        *_each("B # B", "& | ^ and or"),
        *_each("math.#(F);np.#(F)", "isnan isinf isfinite"),
        *_forms("~B; ~B; not R; bool(R); I in (2.0**53, 1.0); math.isclose(F, F); F < I < F"),
    ],
    "S": [*_each("S # S;S # F;F # S;S # 3", "+ - * / // %"), *_forms("-S; abs(S); np.sqrt(S)")],
    "N": [
        *_each("N # N;N # 100;N # np.uint8(j);N # B", "+ - * // % & ^"),
        *_forms("-N; ~N; abs(N); N << 9; N >> 3; N ** 3"),
    ],
    "U": [*_each("U # U;U # 7;u # U", "+ - * // % ^ &"), *_forms("U >> 33; U << 13; ~U; U ** 2")],
}
FORMS = {kind: _forms(";".join(forms)) for kind, forms in FORMS.items()}

# These round, and two libraries may differ in the last bits.
_PAIRS = "atan2 copysign hypot nextafter pow"
_OF_INTEGERS = "gcd lcm bitwise_and bitwise_or bitwise_xor invert left_shift right_shift"
_CALLS = {
    "math.frexp": "math.frexp(x)[0]",
    "math.ldexp": "math.ldexp(x, i % 50)",
    "np.ldexp": "np.ldexp(x, i % 50)",
    "np.divmod": "np.divmod(x, y)[0]",
    "cmath.polar": "cmath.polar(z)[1]",
    "cmath.rect": "cmath.rect(z.real, z.imag).real",
}
_OF_ARRAYS = _forms("""
    np.angle(z); np.around(z.real, 1); np.round(z.real); np.clip(v, -1.0, 2.0)[0]; np.imag(z)
    np.isclose(x, y); np.iscomplex(z); np.iscomplexobj(x); np.isneginf(x); np.isposinf(x)
    np.isreal(z); np.isrealobj(z); np.isscalar(x); np.nan_to_num(v)[1]; np.real(z); np.sinc(z.real)
    np.where(v > 0, v, 1.0)[1]; np.allclose(v, v); np.array_equal(v, v); np.diff(v)[0]
    np.digitize(x, g); np.interp(x, g, g * g); np.searchsorted(g, x); np.sort(v)[1]
    np.percentile(g * z.real, 30); np.quantile(g * z.real, 0.5); np.trace(m); np.cumsum(v)[1]
    np.cumprod(v)[1]; np.append(v, x)[3]; np.arange(3)[1]; np.asarray(v)[0]; np.copy(v)[0]
    np.ascontiguousarray(m.T)[0, 1]; np.atleast_1d(v)[0]; np.atleast_2d(v)[0, 1]; np.diag(m)[1]
    np.column_stack((v, g))[1, 0]; np.concatenate((v, g))[1]; np.convolve(g, g * z.real)[2]
    np.cross(v, g)[0]; np.empty(2).size; np.empty_like(v).size; np.expand_dims(v, 0)[0, 1]
    np.eye(2)[1, 1]; np.finfo(np.float64).eps; np.flatnonzero(v)[-1]; np.flip(v)[2]
    np.full(2, x)[1]; np.full_like(v, y)[0]; np.hstack((v, g))[1]; np.identity(2)[0, 1]
    np.iinfo(np.int64).max; np.kron(m, m)[0, 1]; np.linspace(0.0, z.real, 5)[3]; np.ones(2)[0]
    len(list(np.ndindex(2, 2))); len(list(np.ndenumerate(v))); np.nonzero(v)[0][0]; np.size(m)
    np.ones_like(v)[0]; np.outer(v, g)[1, 2]; np.ravel(m)[1]; np.repeat(v, 2)[3]; np.shape(m)[0]
    np.reshape(m, (4,))[2]; np.roll(v, 1)[1]; np.stack((v, g))[0, 1]; np.take(v, 1); np.zeros(2)[0]
    np.transpose(m)[0, 1]; np.tril(m)[0, 1]; np.triu(m)[0, 1]; np.vstack((v, g))[0, 1]
    np.zeros_like(v)[0]; np.linalg.det(m); np.linalg.inv(m)[0, 1]; np.linalg.norm(m[0])
    np.linalg.matrix_power(m, 3)[0, 1]; np.linalg.solve(m, g[:2])[0]; (m @ m)[0, 1]; np.dot(v, g)
    (v % y)[0]; (v ** 2)[0]; (v / y)[0]; v.sum(); v.max(); v.argmin(); (v > 0).sum(); sum(v); max(v)
    sorted([z.real, z.imag])[0]; x ** y; x ** (i % 5); 2.0 ** x; 10 ** x
    math.log(x); math.log(x, y); math.cbrt(x); (z * z / (z + 1)).real; abs(z); (z ** 3).imag
""")
_REDUCTIONS = """all any amax amin argmax argmin average count_nonzero max mean median min nanmax
    nanmean nanmedian nanmin nanprod nanstd nansum nanvar prod ptp std sum var"""


def library_calls():
    """A call of each function that is allowed."""
    calls = [*_OF_ARRAYS, *_each("np.#(v)", _REDUCTIONS)]
    for module, prefix in (math, "math"), (cmath, "cmath"), (np, "np"):
        for name in NAMES[module].split():
            function = getattr(module, name)
            if module is np and not isinstance(function, np.ufunc):
                continue
            count = getattr(function, "nin", 1 + (name in [*_PAIRS.split(), "gcd"]))
            names = ["i % 999", "j % 50"] if name in _OF_INTEGERS.split() else ["x", "y"]
            call = f"{prefix}.{name}({'z' if module is cmath else ', '.join(names[:count])})"
            calls.append(_CALLS.get(f"{prefix}.{name}", f"({call} * 1.0).real"))
    return calls


class Expression(NamedTuple):
    text: str
    #: Whether it goes to an array of integers, which wraps, rather than one of floats.
    is_whole: bool = False


def _grown(rng, kind, depth, form=None):
    kind = rng.choice("FFIIB") if kind == "R" else kind
    if form is None and (depth == 0 or rng.random() < 0.2):
        return rng.choice(LEAVES[kind])
    parts = re.split(r"\b([FIBSNUR])\b", form or rng.choice(FORMS[kind]))
    parts[1::2] = [_grown(rng, part, depth - 1) for part in parts[1::2]]
    return f"({''.join(parts)})"


def drawn(seed, count):
    """The outermost forms take turns, so that enough expressions use them all."""
    rng = random.Random(seed)
    forms = [(kind, form) for kind, forms in FORMS.items() for form in forms]
    rng.shuffle(forms)
    expressions = (
        Expression(_grown(rng, kind, rng.choice([1, 2, 2, 3]), form), kind in "INU")
        for kind, form in itertools.islice(itertools.cycle(forms), count)
    )
    return [Expression("x") if _has_a_huge_constant(one.text) else one for one in expressions]


def _has_a_huge_constant(text):
    """Python folds some products into one, and the whole batch would be refused for it."""
    constants = compile(text, "", "eval").co_consts
    return any(isinstance(one, int) and one.bit_length() > 64 for one in constants)


_FUNCTION = """
def batch(a, b):
    which, x, y, i, j, u, real, whole = b
{}
    return which, x, y, i, j, u, real, whole
"""
_ARRAYS = """
    v, g = np.array([x, y, 1.5]), np.array([-1.0, 0.5, 3.0])
    z = complex(i % 7 - 2.7, j % 5 - 1.6)
    m = np.array([[z.real, 1.0], [0.5, 9 + z.imag]])
"""


def as_function(expressions, has_arrays=False):
    lines = [_ARRAYS] * has_arrays
    for k, (text, is_whole) in enumerate(expressions):
        result = f"whole = int(np.int64({text}))" if is_whole else f"real = float({text})"
        lines.append(f"    if which == {k}: {result}")
    names = {"np": np, "math": math, "cmath": cmath, "operator": operator, "jm": javamath}
    names |= {"__name__": __name__, "ODD": np.uint64(0x9E3779B97F4A7C15)}
    exec(_FUNCTION.format("\n".join(lines)), names)
    return names["batch"]


def points(seed, count):
    rng = random.Random(seed)
    pools = FLOATS, FLOATS, INTEGERS, INTEGERS, UNSIGNED
    # Half are ordinary, so that deep expressions are not all NaN or too large.
    return [[rng.choice(pool[:9] if k % 2 else pool) for pool in pools] for k in range(count)]


def answer(function, which, point, backend):
    """The float and the integer that an expression gives; or the error."""
    kinds = ["i8", "f8", "f8", "i8", "i8", "u8", "f8", "i8"]
    elems = tuple(np.full(2, *pair) for pair in zip([which, *point, 0, 0], kinds, strict=True))
    try:
        return tuple(leaf[1].item() for leaf in scan(function, elems, backend=backend)[-2:])
    except Nd4jOpsError as error:
        return error
