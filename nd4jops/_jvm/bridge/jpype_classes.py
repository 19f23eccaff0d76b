"""Making JPype's classes behave as Py4J's do."""

import functools
from typing import Any

import jpype

from nd4jops._dtypes import Array
from nd4jops._jvm.bridge import indarrays, wire
from nd4jops._jvm.bridge.session import Session


def extend_classes(session: Session) -> None:
    @jpype.JImplementationFor("org.nd4j.linalg.api.ndarray.INDArray")
    class _INDArray:
        def __jclass_init__(cls: Any) -> None:  # JPype calls it for each implementing class.
            settle_integers(session, cls)
            # On the interface alone, it would lose to java.lang.Object's.
            cls._customize("__repr__", lambda self: indarrays.show(session, self))

        __array_function__ = indarrays.call_numpy

        def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
            return indarrays.as_array(session, self, dtype, copy)

    @jpype.JImplementationFor("org.nd4j.linalg.api.rng.Random")
    class _Random:  # for setSeed
        def __jclass_init__(cls: Any) -> None:
            settle_integers(session, cls)


@functools.cache
def settle_integers(session: Session, java_class: Any) -> None:
    """Let a Python int choose between `f(int)` and `f(long)`, as a literal does in Java."""
    for name in session.call("ambiguousMethods", str(java_class.class_.getName())):
        for spelling in {name, name + "_"}.intersection(vars(java_class)):
            java_class._customize(spelling, _Settled(vars(java_class)[spelling]))


class _Settled:
    """Stands in for a JPype method, static or not."""

    def __init__(self, method: Any) -> None:
        self._method = method

    def __get__(self, instance: Any, owner: Any = None) -> "_Settled":
        return self if instance is None else _Settled(self._method.__get__(instance, owner))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._method, name)

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self._method(*arguments)
        except TypeError as error:
            if not str(error).startswith("Ambiguous overloads"):
                raise
        # An int fits a long parameter too, and Java's rule then prefers the int.
        return self._method(*map(_typed, arguments))


def _typed(value: Any) -> Any:
    if isinstance(value, list | tuple) and all(map(_is_integer, value)):
        return _type_for(max(map(abs, value), default=0))[:](value)
    return _type_for(abs(value))(value) if _is_integer(value) else value


def _is_integer(value: Any) -> bool:
    return type(value) is int or getattr(getattr(value, "dtype", None), "kind", "") in ("i", "u")


def _type_for(size: int) -> Any:
    return jpype.JInt if size <= wire.LARGEST_INT else jpype.JLong
