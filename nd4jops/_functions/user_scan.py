"""Scans with a function of two single elements."""

import functools
import math
import numbers
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import Backend, UserScan, to_numpy
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._functions.arguments import (
    Axis,
    checked_flags,
    flag,
    integer,
    make_split,
    normalise_axes,
)
from nd4jops._functions.entry import public, run
from nd4jops._functions.groups import by_group
from nd4jops._functions.prepared import Form, Prepared
from nd4jops._inputs import needs_gradient
from nd4jops._slices import Split
from nd4jops._user.linking.overloads import accepts
from nd4jops._user.linking.values import TupleForm, make_tuple
from nd4jops._user.rules.scan_rule import (
    Leaf,
    ScanRule,
    as_part,
    describe,
    leaves_of,
    take_apart,
)

_NUMBER = numbers.Number, np.bool_


@public
def scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    axis: Axis = 0,
    *,
    reverse: bool = False,
    exclusive: bool = False,
    identity: Any = None,
    resets: Any = None,
    groups: Any = None,
    core_dims: Any = 0,
    backend: Any = None,
    threads: int | None = None,
) -> Any:
    """The running result of `fn`, compiled, with the plain loop's bits on any number of cores.

    >>> scan(lambda last, new: new if new != 0 else last, [0, 4, 0, 0, 7, 0])
    array([0, 4, 4, 4, 7, 7])

    Args:
        fn: Takes the result so far and the next element. It sees float64 for floats.
        elems: An array, or a tuple of arrays whose elements then come as tuples. The result has
            the same structure, shapes and types.
        axis: Among the axes that are not core axes. A tuple is one scan over those in C order.
        reverse: Flip, scan and flip.
        exclusive: Leave each element out of its own result. It needs `identity`.
        identity: The element that the scan starts from, and starts from again at a reset.
        resets: Booleans that broadcast to the non-core axes. True at i starts afresh between
            i - 1 and i.
        groups: As for `cumsum`. An element of no group gets the identity, or else stays as it is.
        core_dims: How many trailing axes make up one element: 2 for matrices. With a tuple of
            arrays, one number for all or a tuple of numbers.
        backend: "native" or "reference". None chooses by elems.
        threads: The most threads to use. The bits of the answer never depend on it.
    """
    return scan_function(
        fn,
        elems,
        axis,
        reverse=reverse,
        exclusive=exclusive,
        identity=identity,
        resets=resets,
        core_dims=core_dims,
        backend=by_group(backend, groups),
        split=make_split(threads),
    )


def scan_function(
    fn: Any,
    elems: Any,
    axis: Axis = 0,
    *,
    reverse: bool = False,
    exclusive: bool = False,
    identity: Any = None,
    resets: Any = None,
    core_dims: Any = 0,
    backend: Any = None,
    split: Split,
) -> Any:
    """`scan` with any split."""
    arrays: list[Any] = []
    names: list[str] = []
    structure = _structure(elems, "elems", arrays, names)
    options = structure, axis, reverse, exclusive, identity, core_dims, split
    # The rule gets its form and identity from the prepared call.
    rule = ScanRule(fn, None).recall()
    results = run(_form_for(*names), rule, backend, (*arrays, resets), options)
    return results[0] if structure is None else _assembled(structure, iter(results))


@functools.lru_cache(maxsize=256)
def _form_for(*leaves: str) -> Form:
    options = "structure", "axis", "reverse", "exclusive", "identity", "core_dims", "split"
    return Form((*leaves, "resets"), options, _prepare)


def _assembled(structure: tuple[Any, ...] | None, results: Iterator[Any]) -> Any:
    if structure is None:
        return next(results)
    return make_tuple(structure[0], [_assembled(item, results) for item in structure[1:]])


def _structure(
    elems: Any, name: str, arrays: list[Any], names: list[str]
) -> tuple[Any, ...] | None:
    """None for an array; or a tuple's type and items. The arrays and names join the lists."""
    if isinstance(elems, tuple) and not all(isinstance(item, _NUMBER) for item in elems):
        items = [_structure(item, f"{name}[{i}]", arrays, names) for i, item in enumerate(elems)]
        return type(elems) if hasattr(elems, "_make") else tuple, *items
    if isinstance(elems, dict):
        raise InvalidTypeError(f"{name} is a dict. Pass a tuple or a named tuple of arrays.")
    arrays.append(to_numpy(elems, name) if elems is None else elems)
    names.append(name)
    return None


def _prepare(backend: Backend, rule: ScanRule, *arguments: Any) -> Prepared:
    *arrays, resets, structure, axis, reverse, exclusive, identity, core_dims, split = arguments
    if not callable(rule.fn) or not accepts(rule.fn, 2):
        raise InvalidTypeError(f"fn is {rule.fn!r}. Pass a function of two elements.")
    if flag(exclusive, "exclusive") and identity is None:
        raise InvalidValueError(
            "exclusive=True needs an identity, which is the first result. Pass one, such as "
            "identity=0 for a sum."
        )
    form = _element_form(backend, structure, core_dims, "elems", iter(arrays))
    shape, first = _shared_shape(leaves_of(form), arrays), None
    if identity is not None:
        first = _identity(form, identity)
    rule.form, rule.identity = form, first
    request = UserScan(
        rule=rule,
        leaves=tuple(arrays),
        axes=normalise_axes(axis, len(shape)),
        exclusive=bool(exclusive),
        reverse=flag(reverse, "reverse"),
        resets=checked_flags(backend, resets, shape, "resets"),
        split=split,
    )
    call = backend.prepare(request)
    flatteners = [
        backend.reshaper(array, (math.prod(shape), *leaf.shape))
        for array, leaf in zip(arrays, leaves_of(form), strict=True)
        if axis is None and len(shape) != 1
    ]

    def scanned(rule: ScanRule, *inputs: Any) -> Any:
        rule.form, rule.identity = form, first
        results = call(rule, *inputs)
        return list(map(operator.call, flatteners, results)) if flatteners else results

    return scanned, request


def _element_form(
    backend: Backend,
    structure: tuple[Any, ...] | None,
    core_dims: Any,
    name: str,
    arrays: Iterator[Any],
) -> Any:
    """The form of an element."""
    if structure is not None:
        kind, *inner = structure
        count = len(inner)
        each = core_dims if isinstance(core_dims, tuple | list) else [core_dims] * count
        if len(each) != count:
            raise InvalidValueError(
                f"core_dims has {len(each)} entries for the {count} of {name}. Pass one for "
                "each, or a single number."
            )
        items = [
            _element_form(backend, inner[i], each[i], f"{name}[{i}]", arrays) for i in range(count)
        ]
        return TupleForm(kind, tuple(items))
    array, count = next(arrays), integer(core_dims, "core_dims")
    core = tuple(array.shape[array.ndim - count :])
    if not 0 <= count <= array.ndim or 0 in core:
        raise InvalidValueError(
            f"{name} has shape {tuple(array.shape)}, so core_dims={count} leaves it no elements. "
            "Pass the number of trailing axes that make up one element."
        )
    return Leaf(name, _dtypes.native(backend.dtype_of(array)), core)


def _shared_shape(leaves: list[Leaf], arrays: list[Any]) -> tuple[int, ...]:
    shapes = [
        tuple(a.shape[: a.ndim - len(leaf.shape)]) for leaf, a in zip(leaves, arrays, strict=True)
    ]
    for leaf, shape in zip(leaves, shapes, strict=True):
        if shape != shapes[0]:
            raise InvalidValueError(
                f"{leaf.name} has shape {shape} before its core axes, but {leaves[0].name} has "
                f"{shapes[0]}. Make them equal, with np.broadcast_to or with core_dims."
            )
    return shapes[0]


def _identity(form: Any, identity: Any) -> list[Any]:
    parts = [identity] if isinstance(form, Leaf) else take_apart(form, identity)
    if parts is None:
        raise InvalidTypeError(f"identity is {identity!r}. Pass one element: {describe(form)}.")
    return [_identity_part(leaf, part) for leaf, part in zip(leaves_of(form), parts, strict=True)]


def _identity_part(leaf: Leaf, part: Any) -> Any:
    if needs_gradient(part):
        raise InvalidValueError(
            "identity needs a gradient, and your own function has none. Use linear_recurrence or "
            "scan_associative, or pass identity.detach()."
        )
    array = to_numpy(part, "identity")
    if array.shape not in ((), leaf.shape):
        raise InvalidValueError(
            f"the identity for {leaf.name} has shape {array.shape}. Pass {describe(leaf)}."
        )
    is_exact = leaf.kind not in "fc"
    with np.errstate(all="ignore"):
        is_lost = array.dtype.kind == "c" and leaf.kind != "c"
        if is_lost or (is_exact and not np.array_equal(array.astype(leaf.dtype), array)):
            raise InvalidValueError(
                f"{leaf.name} is {leaf.dtype}, which cannot hold the identity {part!r}. Pass one "
                "of that type, or convert the array."
            )
    return as_part(np.broadcast_to(array, leaf.shape), leaf)
