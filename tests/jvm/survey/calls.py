"""The calls that the survey makes: guesses at an op's arguments, and ways to spoil good ones."""

import functools
import hashlib
import math
import random
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from nd4jops._dtypes import Array

GOOD_CALLS = Path(__file__).with_name("good_calls.txt")

_RANDOM_CALLS = 60
_TYPES = {"d": "float64", "f": "float32", "i": "int32", "l": "int64", "u": "uint8", "b": "bool"}
_WILD = (-1, 0, 7, -7, 100_000)


@dataclass(frozen=True)
class Call:
    inputs: list[Array]
    iargs: list[int] = field(default_factory=list)
    targs: list[float] = field(default_factory=list)
    bargs: list[bool] = field(default_factory=list)
    #: A call with the same values in other types, whose answer this one should give.
    twin: "Call | None" = None

    @functools.cached_property
    def key(self) -> str:
        inputs = [(x.dtype.char, x.shape, x.tobytes()) for x in self.inputs]
        text = repr((inputs, self.arguments, self.twin and self.twin.key))
        return hashlib.sha256(text.encode()).hexdigest()[:12]

    @property
    def arguments(self) -> tuple[list[int], list[float], list[bool]]:
        return self.iargs, self.targs, self.bargs

    def __str__(self) -> str:
        inputs = [
            f"{x.dtype}{list(x.shape)}" + (f"={x.ravel()[:6].tolist()}" * (x.dtype.kind in "iu"))
            for x in self.inputs
        ]
        return " | ".join([" ".join(inputs), *map(str, self.arguments)])


def parse(text: str) -> Call:
    """A call from "inputs | iargs | targs | bargs".

    An input is a type's letter and a shape, then perhaps its elements: `d3x4`, `i2=0,1`, `f=0.5`.
    """
    inputs, iargs, targs, bargs = (part.split() for part in [*text.split("|"), "", "", ""][:4])
    return Call(
        [_array(word, seed) for seed, word in enumerate(inputs)],
        [int(word) for word in iargs],
        [float(word) for word in targs],
        [word == "1" for word in bargs],
    )


def _array(word: str, seed: int) -> Array:
    shape_text, _, elements = word[1:].partition("=")
    shape = [int(extent) for extent in re.findall(r"\d+", shape_text)]
    generator = np.random.default_rng(seed)
    if elements:
        values = np.resize([float(element) for element in elements.split(",")], math.prod(shape))
    elif word[0] in "df":
        values = generator.uniform(0.1, 0.9, shape)
    else:
        values = generator.integers(0, 2, shape) + (word[0] != "b")
    return np.array(values, _TYPES[word[0]]).reshape(shape)


def good_calls() -> Iterator[tuple[str, str]]:
    """Each name in good_calls.txt, with the text of its call."""
    for line in GOOD_CALLS.read_text("utf-8").splitlines():
        if not line.startswith("#"):
            names, text = line.split(":")
            yield from ((name, text.strip()) for name in names.split())


def listed(names: Collection[str]) -> list[Call]:
    return [parse(text) for name, text in good_calls() if name in names]


def guesses(inputs: int, iargs: int, targs: int) -> Iterator[Call]:
    """Calls with the numbers of arguments that an op declares. A negative one means any."""
    floats = " 0.5" * max(targs, 0)
    for count in [inputs] if inputs > 0 else [1, 2]:
        for array in ("d3x4", "f3x3", "d4", "f2x3x4x3", "i3x4", "l2", "b3x4"):
            for integers in dict.fromkeys([" 1" * max(iargs, 0), " 0" * max(iargs, 0), " 1"]):
                yield parse(f"{f'{array} ' * count} | {integers} | {floats}")
        for last in ("i1=1", "i=1", "i3=0,1,2", "d=0.5", "d4"):
            yield parse(f"{'d3x4 ' * (count - 1)} {last} | {' 1' * max(iargs, 0)} | {floats}")


def spoiled(call: Call) -> Iterator[Call]:
    """A good call with one thing changed."""
    inputs = call.inputs
    for count in range(len(inputs)):
        yield replace(call, inputs=inputs[:count])
    for extra in (*inputs[-1:], np.array([7]), np.array(-7), np.array([0])):
        yield replace(call, inputs=[*inputs, extra])
    for position, x in enumerate(inputs):
        for other in _spoiled_arrays(x):
            yield replace(call, inputs=[*inputs[:position], other, *inputs[position + 1 :]])
    if len(inputs) > 1:
        for others in zip(*map(_reshaped, inputs), strict=True):
            yield replace(call, inputs=list(others))
    for dtype in ("float16", "float32", "float64", "int8", "int32", "int64", "uint8", "bool"):
        for values in (None, 0, -1):
            others = [_recast(x, dtype, values) if x.dtype.kind == "f" else x for x in inputs]
            yield replace(call, inputs=others)
    for name, wild in (("iargs", _WILD), ("targs", (0.0, -1.0, 1e5, math.nan))):
        values = getattr(call, name)
        for position in range(len(values) + 1):
            for value in wild:
                yield replace(call, **{name: [*values[:position], value, *values[position + 1 :]]})
        for other in ([], values[:-1], values * 2, [*values, 1], [*values, 0, 1], [*values, 0, 0]):
            yield replace(call, **{name: other})
    for flags in ([], [True], [False], [True] * 8, [False] * 8):
        yield replace(call, bargs=flags)


def retyped(call: Call) -> Iterator[Call]:
    """A good call with one input in another type than its fellows, and the same values."""
    if len(call.inputs) < 2:
        return
    for kind, pairs in (("f", ("fd", "df", "il", "li")), ("i", ("il", "li"))):
        positions = [i for i, x in enumerate(call.inputs) if x.dtype.kind == kind]
        for usual, odd in pairs:
            inputs = list(call.inputs)
            for i in positions:
                is_truncated = kind == "f" and usual in "il"
                inputs[i] = np.array(
                    inputs[i] * 4 + 1 if is_truncated else inputs[i], _TYPES[usual]
                )
            for i in positions:
                others = [*inputs[:i], inputs[i].astype(_TYPES[odd]), *inputs[i + 1 :]]
                yield replace(call, inputs=others, twin=replace(call, inputs=inputs))


def at_random(seed: str, counts: Sequence[int], good: Sequence[Call]) -> Iterator[Call]:
    """Calls with several things wrong at once: from nothing, and from good calls."""
    draw = random.Random(seed)

    def array() -> Array:
        shape = "x".join(draw.choices("0111222333445", k=draw.choice((0, 1, 1, 2, 2, 3, 4))))
        values = draw.choice(("", "", "=0,1", "=2,-1,9"))
        return _array(draw.choice("dddffilb") + shape + values, 0)

    def integers(count: int) -> list[int]:
        return draw.choices((-2, -1, 0, 0, 1, 1, 2, 3, 9), k=count)

    for _ in range(_RANDOM_CALLS):
        inputs, iargs, targs = (max(count, 0) + draw.choice((0, 0, 1, 2)) for count in counts)
        call = Call([array() for _ in range(inputs)], integers(iargs), [0.5] * targs)
        if good and draw.random() < 0.7:
            call = draw.choice(good)
            call = replace(
                call,
                inputs=[array() if draw.random() < 0.4 else x for x in call.inputs],
                iargs=integers(len(call.iargs) or iargs) if draw.random() < 0.5 else call.iargs,
            )
        yield replace(call, bargs=call.bargs or draw.choices((True, False), k=draw.randrange(3)))


def _recast(x: Array, dtype: str, value: int | None) -> Array:
    return np.array(x * 4 + 1 if value is None else np.full(x.shape, value)).astype(dtype)


def _reshaped(x: Array) -> Iterator[Array]:
    shape = x.shape or (1,)
    for other in (
        *((0,), (0, *shape[1:]), (*shape[:-1], 0)),
        *((), (1,), (5,), shape[1:], (2, *shape), shape[::-1], (1,) * len(shape)),
        *((shape[0] + 30, *shape[1:]), (*shape[:-1], shape[-1] + 30)),
        *((max(1, shape[0] - 1), *shape[1:]), (*shape[:-1], max(1, shape[-1] - 1))),
    ):
        yield np.resize(x, other)


def _spoiled_arrays(x: Array) -> Iterator[Array]:
    yield from _reshaped(x)
    for dtype in ("float32", "float64", "int32", "int64", "bool"):
        if x.dtype != dtype:
            yield x.astype(dtype)
    if x.size and x.dtype.kind in "if":
        wild = (*_WILD, np.iinfo(x.dtype).min) if x.dtype.kind == "i" else (0, -1, 1e5, math.nan)
        for value in wild:
            for position in {0, x.size - 1}:
                other = x.copy()
                other.flat[position] = value
                yield other
