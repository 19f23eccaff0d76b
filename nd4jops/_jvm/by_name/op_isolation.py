"""Runs an op on copies of its inputs, and if need be where a crash is only an exception."""

import contextlib
import mmap
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._jvm.bridge import pool, wire
from nd4jops._jvm.bridge.session import Session

#: Only address space, which reaches this far past each fenced input.
_FENCE_BYTES = 1 << 24
#: These only read, and a copy would double their time.
_REDUCTION = re.compile(r"arga?(max|min)|reduce_\w+(?<!_bp)")


def run_here(
    home: Session,
    name: str,
    inputs: list[Any],
    arguments: Sequence[Any],
    as_java: bool,
    is_fenced: bool,
) -> list[Any]:
    """Some ops write to an input, and some misread any layout but C's, so they get copies."""
    to_copy = []
    if is_fenced:
        inputs = _fenced(home, home, inputs)
    elif not _REDUCTION.fullmatch(name):
        # NumPy's arrays reach another process as copies anyway.
        to_copy = [
            i for i, x in enumerate(inputs) if home.shares_memory or not isinstance(x, np.ndarray)
        ]
    inputs = [np.asarray(x, order="C") if isinstance(x, np.ndarray) else x for x in inputs]
    return home.compute("op", name, inputs, *arguments, to_copy, as_java=as_java)


def run_apart(
    home: Session,
    name: str,
    inputs: list[Any],
    outlines: list[Array],
    arguments: Sequence[Any],
    as_java: bool,
    is_fenced: bool,
) -> list[Any]:
    # A random op then draws what it would have drawn at home, after the same seed.
    states = home.call("randomStates")
    with pool.spare(home.version, outlines) as child:
        moved = (_fenced if is_fenced else _carried)(home, child, inputs)
        *outputs, states = child.compute(
            "opAsGuest", states, name, moved, *arguments, [], as_java=as_java
        )
        if as_java:
            *outputs, states = _carried(child, home, [*outputs, states])
            outputs = [home.to_java(x) if isinstance(x, np.ndarray) else x for x in outputs]
    home.call("setRandomStates", states.tolist())
    return outputs


def _carried(source: Session, target: Session, arrays: list[Any]) -> list[Any]:
    """Arrays as `target` can take them: numbers in NumPy and in C order, and text in Java."""

    read = [x if isinstance(x, np.ndarray) else source.read(x) for x in arrays]
    return [target.make_text(x) if x.dtype.kind == "U" else np.asarray(x, order="C") for x in read]


def _fenced(source: Session, child: Session, arrays: list[Any]) -> list[Any]:
    carried = _carried(source, child, arrays)
    return [_at_end_of_file(child, x) if isinstance(x, np.ndarray) else x for x in carried]


def _at_end_of_file(child: Any, x: Array) -> Any:
    """A Java array whose map goes on past its file, where a read raises SIGBUS."""
    size = -(-max(1, x.nbytes) // mmap.PAGESIZE) * mmap.PAGESIZE
    segment = child.segments.create(size + _FENCE_BYTES)
    np.ndarray(x.shape, x.dtype, segment.memory, size - x.nbytes)[...] = x
    with contextlib.suppress(OSError):  # Windows cannot shorten a file that is mapped.
        segment.file.truncate(size)
    return child.bridge.take(child.call("share", segment.handle, wire.layout(x, size - x.nbytes)))
