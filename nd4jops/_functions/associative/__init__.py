"""Scans with a function of two whole batches: TensorFlow Probability's contract."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nd4jops import _backends, _dtypes
from nd4jops._backends.base import Backend, Split
from nd4jops._backends.batched import flip, scan_by_pairs, take
from nd4jops._errors import InvalidAxisError, InvalidTypeError, InvalidValueError, names_errors
from nd4jops._functions.arguments import flag, integer, make_split
from nd4jops._functions.associative.known import scan_known
from nd4jops._functions.associative.operation import Operation, adopt_leaf
from nd4jops._functions.associative.structure import flatten, is_list_of_numbers, leaf_name
from nd4jops._functions.associative.validation import require_associative


@names_errors
def scan_associative(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    max_num_levels: int = 48,
    axis: int = 0,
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
    levels, axis, split = _levels(max_num_levels), integer(axis, "axis"), make_split(threads)
    validate, reverse = flag(validate_args, "validate_args"), flag(reverse, "reverse")

    given, rebuild = flatten(np.asarray(elems) if is_list_of_numbers(elems) else elems)
    engine = _backends.choose(backend, *given.values())
    names = [leaf_name(path) for path in given]
    leaves = list(map(functools.partial(adopt_leaf, engine), given.values(), names))
    axes = _scanned_axes(leaves, names, axis, levels)

    if list(given) == [()] and _has_kernels(engine):
        result = scan_known(engine, fn, leaves[0], axes[0], reverse, split)
        if result is not None:
            return result
    label = "fn" if name is None else f"fn of {name!r}"
    operation = Operation(fn, label, tuple(given), rebuild, engine)
    return rebuild(iter(_dispatch(operation, leaves, axes, reverse, validate, split)))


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
    if not leaves:
        raise InvalidValueError("elems holds no array. Pass an array, or a container of arrays.")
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
    if (needed := int(length).bit_length() - 1) > levels:
        raise InvalidValueError(
            f"{names[0]} has length {length}, but max_num_levels={levels} allows at most "
            f"{2 ** (levels + 1) - 1}. Pass max_num_levels={needed} or more."
        )
    return [axis % leaf.ndim for leaf in leaves]


def _has_kernels(engine: Backend) -> bool:
    return engine.name == "dask" or (engine.on_host and engine.name != "reference")


def _dispatch(
    operation: Operation,
    leaves: list[Any],
    axes: list[int],
    reverse: bool,
    validate: bool,
    split: Split,
) -> list[Any]:
    engine = operation.engine
    if engine.name == "dask":
        from nd4jops._backends.dask.batches import scan_batches

        local = replace(operation, engine=_backends.choose("native"))
        scan_chunk = functools.partial(_scan, local, axes=axes, reverse=reverse, validate=validate)
        return scan_batches(local, scan_chunk, leaves, axes, reverse, 3 if validate else 1)
    if engine.on_host and engine.name not in ("native", "reference"):
        engine.refuse("a scan with a Python function")
    return _scan(operation, leaves, axes, reverse, validate)


def _scan(
    operation: Operation, leaves: list[Any], axes: Sequence[int], reverse: bool, validate: bool
) -> list[Any]:
    engine = operation.engine
    xp = engine.namespace(leaves[0])
    if leaves[0].shape[axes[0]] < 2:
        if engine.on_host:
            return [leaf.astype(_dtypes.native(leaf.dtype)) for leaf in leaves]
        return [xp.astype(leaf, leaf.dtype, copy=True) for leaf in leaves]
    if validate:
        require_associative(operation, leaves, axes, reverse)
    if reverse:
        leaves = flip(xp, leaves, axes)
    if engine.name == "reference":
        results = _scan_in_order(operation, leaves, axes)
    else:
        results = scan_by_pairs(xp, operation, leaves, axes)
    del leaves  # Off the host, the flipped leaves are copies.
    if reverse:
        results = flip(xp, results, axes)
        # Much code, torch.from_numpy for one, refuses negative strides.
        return [result.copy() for result in results] if engine.on_host else results
    return results


def _scan_in_order(operation: Operation, leaves: list[Any], axes: Sequence[int]) -> list[Any]:
    running = [take(leaves, axes, 1)]
    for i in range(1, leaves[0].shape[axes[0]]):
        running.append(operation(running[-1], take(leaves, axes, i, i + 1)))
    return [np.concatenate([step[k] for step in running], axis) for k, axis in enumerate(axes)]
