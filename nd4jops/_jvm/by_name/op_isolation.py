"""Runs an op on copies of its inputs, and if need be where a crash is only an exception."""

import contextlib
import mmap
import re
import threading
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._jvm.bridge import wire
from nd4jops._jvm.bridge.link import Link
from nd4jops._jvm.bridge.session import Session

#: Only address space, which reaches this far past each fenced input.
_FENCE_BYTES = 1 << 24
_TEXT = "UTF8"
#: These only read, and a copy would double their time.
_REDUCTION = re.compile(r"arga?(max|min)|reduce_\w+(?<!_bp)")

#: For each JVM that must not crash, a child that stands in for it, and the turn to use that.
_spares: "weakref.WeakKeyDictionary[Session, tuple[Link, threading.Lock]]"
_spares = weakref.WeakKeyDictionary()


def is_child(session: Session) -> bool:
    """Whether its JVM is one that nd4jops started apart, and may lose."""
    return getattr(session, "child", None) is not None


@contextlib.contextmanager
def spare(home: Session) -> Iterator[Session]:
    """A child JVM to stand in for this one. It starts when it is first needed and after a crash."""
    link, turn = _spares.setdefault(home, (Link(home.version, "py4j"), threading.Lock()))
    # Calls take turns, so that a crash fails only the call that caused it.
    with turn:
        child = link.session()
        try:
            yield child
        except KeyboardInterrupt:
            child.close()  # The op may never end.
            raise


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
    arguments: Sequence[Any],
    as_java: bool,
    is_fenced: bool,
) -> list[Any]:
    # A random op then draws what it would have drawn at home, after the same seed.
    states = home.call("randomStates")
    with spare(home) as child:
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

    def carried(x: Any) -> Any:
        if not isinstance(x, np.ndarray):
            type_name, shape = source.describe(x)
            if type_name == _TEXT:
                items = source.call("readText", int(source.bridge.hold(x)))
                return target.bridge.take(target.call("makeText", items, shape))
            x = source.to_numpy(x)
        return np.asarray(x, order="C")

    return [carried(x) for x in arrays]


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
