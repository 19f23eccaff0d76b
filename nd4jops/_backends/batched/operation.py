"""A user's batched function, as one of flat lists of arrays whose every result is checked."""

import functools
import linecache
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import Backend, BatchScan
from nd4jops._backends.batched.doubling import is_open
from nd4jops._backends.batched.pairs import flip, scan_by_pairs, scan_in_order, take
from nd4jops._backends.batched.structure import Path, Rebuild, flatten, leaf_name
from nd4jops._backends.batched.validation import find_difference
from nd4jops._dtypes import KIND_RANKS, DType
from nd4jops._errors import InvalidTypeError, InvalidValueError

_WRAPPERS = {"numpy", "torch", "jax", "jaxlib", "cupy", "contextlib", "functools", "nd4jops"}
# A shorter scan takes a small part of the time that compiling would.
_FEWEST_COMPILED = 1 << 17
_SAMPLES = 128


def adopt_leaf(backend: Backend, leaf: Any, name: str) -> Any:
    """Arrays of Python objects pass too, since all the arithmetic is the user's."""
    if backend.on_host and type(leaf) is np.ndarray and leaf.dtype == object:
        return leaf
    return backend.adopt(leaf, name)


@dataclass(frozen=True)
class Operation:
    fn: Callable[[Any, Any], Any]
    #: How errors refer to `fn`.
    label: str
    paths: tuple[Path, ...]
    rebuild: Rebuild
    backend: Backend
    #: The most threads for a compiled scan.
    threads: int | None = None

    def __call__(self, left: list[Any], right: list[Any]) -> list[Any]:
        operands = [self.rebuild(map(self.backend.protected, side)) for side in (left, right)]
        try:
            returned = self.fn(*operands)
        except MemoryError:
            raise
        except Exception as error:
            raise self._failure(error) from error
        results, _ = flatten(returned)
        if results.keys() != set(self.paths):
            raise self._changed_structure(list(results))
        return [
            self._checked(results[path], like, leaf_name(path))
            for path, like in zip(self.paths, left, strict=True)
        ]

    def scanner(
        self, request: BatchScan, backend: Backend, in_order: bool
    ) -> Callable[[list[Any]], list[Any]]:
        placed = replace(self, backend=backend, threads=request.split.threads)
        how = request.axes, request.reverse, request.validate, in_order
        return functools.partial(Operation._scan, placed, *how)

    def _scan(
        self, axes: Sequence[int], reverse: bool, validate: bool, in_order: bool, leaves: list[Any]
    ) -> list[Any]:
        on_host, xp = self.backend.on_host, self.backend.namespace(leaves[0])
        length = leaves[0].shape[axes[0]]
        if not is_open(length) and length < 2:
            if on_host:
                return [leaf.astype(_dtypes.native(leaf.dtype)) for leaf in leaves]
            return [xp.astype(leaf, leaf.dtype, copy=True) for leaf in leaves]
        if validate and not is_open(length):
            self._require_associative(leaves, axes, reverse)
        if not in_order and (compiled := self._scan_compiled(leaves, reverse)):
            return compiled
        if reverse:
            leaves = flip(xp, leaves, axes)
        results = (scan_in_order if in_order else scan_by_pairs)(xp, self, leaves, axes)
        del leaves  # Off the host, the flipped leaves are copies.
        if reverse:
            results = flip(xp, results, axes)
            # Much code, torch.from_numpy for one, refuses negative strides.
            return [result.copy() for result in results] if on_host else results
        return results

    def _require_associative(self, leaves: list[Any], axes: Sequence[int], reverse: bool) -> None:
        if found := find_difference(self, self.backend.read, leaves, axes, reverse):
            raise InvalidValueError(
                f"{self.label} is not associative: on elements {found.first} to {found.first + 2}, "
                f"fn(fn(a, b), c) has {found.left} in {leaf_name(self.paths[found.leaf])} and "
                f"fn(a, fn(b, c)) has {found.right}. Use scan, which runs such a function in order."
            )

    def _scan_compiled(self, leaves: list[Any], reverse: bool) -> list[Any] | None:
        """What `scan_by_pairs` would give, if `fn` does only plain arithmetic on vectors."""
        if (borrowed := self.backend.borrow(leaves)) is None:
            return None
        leaves, wrap = borrowed
        if leaves[0].size < _FEWEST_COMPILED or any(leaf.ndim > 1 for leaf in leaves):
            return None
        if not set(np.geterr().values()) <= {"ignore", "warn"}:  # Kernels raise no such errors.
            return None
        from nd4jops._engine.jit import tape, tree

        def on_symbols(*sides: list[Any]) -> list[Any]:
            results, _ = flatten(self.fn(*(self.rebuild(iter(side)) for side in sides)))
            return [results[path] for path in self.paths]

        if (recorded := tape.record(on_symbols, [leaf.dtype for leaf in leaves])) is None:
            return None
        results = tree.scan(*recorded, leaves, reverse, self.threads)
        # A function may treat symbols otherwise than arrays. Each even position's result is
        # `fn` of the result before and its own element, so one real call shows if it did.
        axes, length = [0] * len(leaves), len(leaves[0])
        ours, given = (flip(np, side, axes) if reverse else side for side in (results, leaves))
        step = 2 * (length // _SAMPLES // 2 | 1)
        sides = take(ours, axes, 1, length - 1, step), take(given, axes, 2, None, step)
        expected = self.backend.borrow(
            self(*([wrap(one.copy()) for one in side] for side in sides))
        )
        if expected is None:
            return None
        pairs = zip(expected[0], take(ours, axes, 2, None, step), strict=True)
        agrees = all(np.array_equal(*pair, equal_nan=True) for pair in pairs)
        return list(map(wrap, results)) if agrees else None

    def _checked(self, result: Any, like: Any, name: str) -> Any:
        backend = self.backend
        result = adopt_leaf(backend, result, f"the result of {self.label} for {name}")
        if tuple(result.shape) != tuple(like.shape):
            raise InvalidValueError(
                f"{self.label} returned shape {tuple(result.shape)} for {name}, given batches of "
                f"shape {tuple(like.shape)}. It must keep the shape, and map over the scanned axis."
            )
        given, wanted = backend.dtype_of(result), _dtypes.native(backend.dtype_of(like))
        if given == wanted:
            return result
        if _rank(given) > _rank(wanted):
            raise InvalidTypeError(
                f"{self.label} returned {given} for {name}, which is {wanted} and cannot hold it. "
                f"Convert {name} first."
            )
        if backend.on_host:
            return _dtypes.round_once(result, wanted)
        return backend.namespace(result).astype(result, like.dtype)

    def _changed_structure(self, found: list[Path]) -> Exception:
        def names(paths: Any) -> str:
            return ", ".join(leaf_name(path, "result") for path in paths) or "no array"

        return InvalidTypeError(
            f"{self.label} returned {names(found)}, where the structure of elems calls for "
            f"{names(self.paths)}. It must keep the structure."
        )

    def _failure(self, error: Exception) -> Exception:
        cause = str(error).rstrip(".")
        if "read-only" in cause:
            way_out = "It must not change its arguments."
        elif "ambiguous" in cause or "scalar" in cause:
            way_out = "It gets whole batches: for a function of single elements, use scan."
        else:
            way_out = "It must take two batches, each in the structure of elems."
        kind = InvalidTypeError if isinstance(error, TypeError) else InvalidValueError
        what = f"{type(error).__name__}{_place(error)}"
        return kind(f"{self.label} raised {what}: {cause}. {way_out}")


def _place(error: Exception) -> str:
    """The line of the user's function, inside any wrapper such as `vmap` or `np.vectorize`."""
    for frame, number in list(traceback.walk_tb(error.__traceback__))[1:]:
        if frame.f_globals.get("__name__", "").partition(".")[0] not in _WRAPPERS:
            path = frame.f_code.co_filename
            line = linecache.getline(path, number).strip()
            return f" at {path}, line {number}" + (f" (`{line}`)" if line else "")
    return ""


def _rank(dtype: DType) -> int:
    return len(KIND_RANKS) if dtype.kind == "O" else KIND_RANKS[_dtypes.kind(dtype)]
