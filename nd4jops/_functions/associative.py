"""Scans with a function of two whole batches: TensorFlow Probability's contract."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from nd4jops import _backends
from nd4jops._backends.base import Backend, BatchScan
from nd4jops._backends.batched.doubling import is_open
from nd4jops._backends.batched.operation import Operation, adopt_leaf
from nd4jops._backends.batched.structure import flatten, is_list_of_numbers, leaf_name
from nd4jops._errors import InvalidAxisError, InvalidTypeError, InvalidValueError
from nd4jops._functions.arguments import flag, integer, make_split
from nd4jops._functions.entry import public, run
from nd4jops._functions.prepared import Form, Prepared
from nd4jops._inputs import is_column_or_frame
from nd4jops._inputs.plain import convert
from nd4jops._ops.known import KNOWN_FUNCTIONS, known_op
from nd4jops._slices import Split

# No array in memory is too long for these.
_MOST_LEVELS = 48
# NumPy's functions never change, so each is its own key.
_KNOWN = {id(fn): SimpleNamespace(key=fn) for fn in KNOWN_FUNCTIONS}


@public
def scan_associative(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    max_num_levels: int = 48,
    axis: int | str = 0,
    validate_args: bool = False,
    name: str | None = None,
    *,
    reverse: bool = False,
    backend: Any = None,
    threads: int | None = None,
) -> Any:
    """`[a, fn(a, b), fn(fn(a, b), c), ...]`, in at most `2 * ceil(log2(N))` calls of `fn`.

    >>> scan_associative(np.add, np.arange(4))
    array([0, 1, 3, 6])
    >>> affine = lambda f, g: (g[0] * f[0], g[0] * f[1] + g[1])
    >>> scan_associative(affine, (np.array([2, 2, 2]), np.array([1, 1, 1])))
    (array([2, 4, 8]), array([1, 3, 7]))

    Args:
        fn: An associative function of two batches, the earlier one first. Batches have the
            structure of `elems`, with their elements along `axis`.
        elems: An array, or tuples, lists, dicts and dataclasses of arrays. The result has the
            same structure, shapes, types, library and device.
        max_num_levels: The length must be below `2 ** (max_num_levels + 1)`.
        axis: The axis to scan. A negative one counts from the end of each array.
        validate_args: Test `fn` for associativity on a sample of the data.
        name: What errors call this scan.
        reverse: Flip, scan and flip, so that `fn` gets the later batch first.
        backend: "native", or "reference" for one call of `fn` an element. None chooses by elems.
        threads: The most threads for a compiled kernel. `fn` itself runs in the calling thread.
    """
    if not callable(fn):
        raise InvalidTypeError(f"fn is {fn!r}. Pass a function of two batches, and then elems.")
    if name is not None and not isinstance(name, str):
        raise InvalidTypeError(f"name is {name!r}. Pass a string, or None.")
    options = name, max_num_levels, axis, validate_args, reverse, make_split(threads)
    if (known := _KNOWN.get(id(fn))) and _is_one_array(elems, max_num_levels):
        return run(_KNOWN_SCAN, known, backend, (elems,), options)[0]

    given, rebuild = flatten(convert(elems, "elems") if is_list_of_numbers(elems) else elems)
    if not given:
        raise InvalidValueError("elems holds no array. Pass an array, or a container of arrays.")
    paths, names = tuple(given), tuple(map(leaf_name, given))
    if _backends.is_compiling():  # Dynamo reads on from here, and could not follow the way in.
        backend = _backends.choose(backend, *given.values())
        leaves = [adopt_leaf(backend, given[path], leaf_name(path)) for path in paths]
        operation = Operation(fn, _label(name), paths, rebuild, backend)
        return rebuild(iter(backend.answer(_request(operation, leaves, *options[1:]))))
    form = Form(names, (*_OPTIONS, "layout"), _prepare, borrows=False, admit=adopt_leaf)
    # The containers are no plain values, so that the call is not remembered.
    layout = SimpleNamespace(paths=paths, rebuild=rebuild)
    op = SimpleNamespace(key=fn)
    return rebuild(iter(run(form, op, backend, tuple(given.values()), (*options, layout))))


def _is_one_array(elems: Any, levels: Any) -> bool:
    """A remembered call serves rows of several lengths, so the limit must hold for them all."""
    if type(levels) is not int:
        return False
    if type(elems) is np.ndarray:
        return elems.dtype.kind != "O" and elems.size.bit_length() <= levels
    return (
        levels >= _MOST_LEVELS and not _backends.is_compiling() and is_column_or_frame(type(elems))
    )


def _prepare(backend: Backend, op: Any, *arguments: Any) -> Prepared:
    *leaves, name, levels, axis, validate_args, reverse, split, layout = arguments
    operation = Operation(op.key, _label(name), layout.paths, layout.rebuild, backend)
    request = _request(operation, leaves, levels, axis, validate_args, reverse, split)
    return backend.prepare(request), request


def _prepare_known(backend: Backend, known: Any, *arguments: Any) -> Prepared:
    return _prepare(backend, known, *arguments, SimpleNamespace(paths=((),), rebuild=next))


_OPTIONS = "name", "max_num_levels", "axis", "validate_args", "reverse", "split"
_KNOWN_SCAN = Form(("elems",), _OPTIONS, _prepare_known, borrows=False)


def _label(name: str | None) -> str:
    return "fn" if name is None else f"fn of {name!r}"


def _request(
    operation: Operation,
    leaves: list[Any],
    max_num_levels: Any,
    axis: Any,
    validate_args: Any,
    reverse: Any,
    split: Split,
) -> BatchScan:
    names = list(map(leaf_name, operation.paths))
    axes = _scanned_axes(leaves, names, integer(axis, "axis"), _levels(max_num_levels))
    is_one_array, dtype = operation.paths == ((),), operation.backend.dtype_of(leaves[0])
    return BatchScan(
        operation=operation,
        known=known_op(operation.fn, dtype) if is_one_array else None,
        leaves=leaves,
        axes=axes,
        reverse=flag(reverse, "reverse"),
        validate=flag(validate_args, "validate_args"),
        split=split,
    )


def _levels(max_num_levels: Any) -> int:
    if isinstance(max_num_levels, bool | np.bool_):
        raise InvalidTypeError(
            f"max_num_levels is {max_num_levels}. The third argument is not reverse, as it is in "
            f"JAX: pass reverse={max_num_levels} by name."
        )
    if (levels := integer(max_num_levels, "max_num_levels")) < 0:
        raise InvalidValueError(f"max_num_levels is {levels}. Pass 0 or more.")
    return levels


def _scanned_axes(leaves: list[Any], names: list[str], axis: int, levels: int) -> list[int]:
    for leaf, name in zip(leaves, names, strict=True):
        if not -leaf.ndim <= axis < leaf.ndim:
            way_out = "Pass an axis that every leaf has."
            if leaf.ndim == 0 and name.endswith("]"):
                way_out = "Lists are containers here, so wrap a list of numbers in np.array."
            raise InvalidAxisError(
                f"{name} has shape {tuple(leaf.shape)}, and so no axis {axis}. {way_out}"
            )
        if (length := leaf.shape[axis]) != leaves[0].shape[axis]:
            raise InvalidValueError(
                f"{name} has length {length} along axis {axis}, but {names[0]} has "
                f"{leaves[0].shape[axis]}. Give every leaf the same length."
            )
    if not is_open(length) and (needed := int(length).bit_length() - 1) > levels:
        raise InvalidValueError(
            f"{names[0]} has length {length}, but max_num_levels={levels} allows at most "
            f"{2 ** (levels + 1) - 1}. Pass max_num_levels={needed} or more."
        )
    return [axis % leaf.ndim for leaf in leaves]
