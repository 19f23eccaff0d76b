"""A request without its arrays: what a traced program holds in place of the call.

A job's arrays come in a fixed order, with None for any that is absent. The first has the full
shape. The others have as many axes, of its extents or of 1, since JAX would store a broadcast.
A job gives a tuple of arrays.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from nd4jops._backends import choose
from nd4jops._backends.base import (
    Call,
    Cumulation,
    Extrema,
    IndexScan,
    Recurrence,
    Reduction,
    Request,
    Top,
    UserScan,
)
from nd4jops._backends.device import indices, sums
from nd4jops._backends.device.libraries import Library
from nd4jops._dtypes import INT64, Array, DType
from nd4jops._engine.runtime.operands import result
from nd4jops._errors import UnsupportedError
from nd4jops._ops.records import Extremum, Match, Monoid
from nd4jops._ops.winners import value_type
from nd4jops._slices import Axes, Shape, Split, kept_shape
from nd4jops._user.recent import Recent, once

#: An array's shape and type.
Form: TypeAlias = tuple[Shape, DType]

_BUILTIN_CALLS: Recent[Call] = Recent(256)


@dataclass(frozen=True, kw_only=True)
class Job:
    axes: Axes
    split: Split

    #: If not, its results lack the axes.
    is_scan: ClassVar[bool] = True

    @property
    def users_code(self) -> str | None:
        """Its name, if the job runs any."""
        return None

    def results(self, forms: Sequence[Any]) -> list[Form]:
        """The forms of its results, given those of its arrays."""
        raise NotImplementedError

    def batched(self) -> Self:
        """The same job, on arrays with one more axis in front."""
        return replace(self, axes=tuple(axis + 1 for axis in self.axes))

    def portable(self, library: Library, *arrays: Any) -> tuple[Any, ...]:
        """Run it in the library's own operations."""
        shape, xp = arrays[0].shape, library.xp
        full = (one if one is None else xp.broadcast_to(one, shape) for one in arrays)
        return self._portable(library, *full)

    def native(self, arrays: Sequence[Any], outs: Sequence[Array] = ()) -> Sequence[Array]:
        """Run it on the kernels, on NumPy arrays. Any `outs` get the results."""
        request = self._request(outs, *arrays)
        layouts = [(a.dtype, a.shape, a.strides) for a in request.inputs if type(a) is np.ndarray]
        key = self, *(one is None for one in request.inputs), *layouts
        call = self._calls.get(key, lambda: choose("native").prepare(request))
        results = self._results_in(call(*request.inputs))
        for out, found in zip(outs, results, strict=False):
            if out is not found:
                np.copyto(out, found, "unsafe")
        return outs or results

    def refuse_gradient(self) -> UnsupportedError:
        return UnsupportedError(
            f"an input needs a gradient, and {self.users_code} has none. Use a built-in or "
            "scan_associative, or gather the values by the index. Where no gradient should flow, "
            "pass x.detach() or jax.lax.stop_gradient(x)."
        )

    @once
    def _calls(self) -> Recent[Call]:
        """Users' code may hold large arrays, so its calls last only as long as the job."""
        return Recent(4) if self.users_code else _BUILTIN_CALLS

    def _results_in(self, answer: Any) -> Sequence[Array]:
        return tuple(answer)

    def _portable(self, library: Library, *arrays: Any) -> tuple[Any, ...]:
        raise NotImplementedError

    def _request(self, outs: Sequence[Array], *arrays: Any) -> Request:
        raise NotImplementedError


def _spread(array: Array | None, shape: Shape) -> Any:
    return array if array is None or array.shape == shape else np.broadcast_to(array, shape)


@dataclass(frozen=True, kw_only=True)
class IndexJob(Job):
    """Of x, y and where, and perhaps more. Its results are the values, if any, and the indices."""

    op: Any
    with_value: bool = True

    @property
    def users_code(self) -> str | None:
        return None if isinstance(self.op, Extremum | Match) else f"the Python op {self.op.name}"

    def values(self, library: Library, arrays: Sequence[Any], index: Any) -> Any:
        """A built-in's values at its indices. Gathering them from x gives them gradients."""
        op, x, where = self.op, arrays[0], arrays[2]
        may_be_none = where is not None or isinstance(op, Match) or op.skip_nan
        return indices.winners(library, op, self.axes, x, index, may_be_none)

    def _forms(self, shape: Shape, dtype: DType) -> list[Form]:
        kind = self.op.value_dtype if self.users_code else value_type(self.op, dtype)
        return [(shape, kind)] * self.with_value + [(shape, INT64)]


@dataclass(frozen=True, kw_only=True)
class Search(IndexJob):
    is_scan = False

    def results(self, forms: Sequence[Any]) -> list[Form]:
        shape, dtype = forms[0]
        return self._forms(kept_shape(shape, self.axes), dtype)

    def _results_in(self, answer: Any) -> Sequence[Array]:
        return tuple(answer if self.with_value else answer[1:])

    def _portable(self, library: Library, *arrays: Any) -> tuple[Any, ...]:
        x, _, where = arrays
        index = indices.reduce(library, self.op, self.axes, x, where)
        if not self.with_value:
            return (index,)
        return self.values(library, arrays, index), index

    def _request(self, outs: Sequence[Array], *arrays: Any) -> Request:
        x, y, where = (_spread(one, arrays[0].shape) for one in arrays)
        return Reduction(x=x, y=y, where=where, **_options(self))


@dataclass(frozen=True, kw_only=True)
class Best(IndexJob):
    """`top_k`, along the last axis."""

    k: int

    def results(self, forms: Sequence[Any]) -> list[Form]:
        shape, dtype = forms[0]
        return self._forms((*shape[:-1], self.k), dtype)

    def values(self, library: Library, arrays: Sequence[Any], index: Any) -> Any:
        return indices.winners(library, self.op, self.axes, arrays[0], index, True)

    def _portable(self, library: Library, *arrays: Any) -> tuple[Any, ...]:
        index = indices.top(library, self.op, self.k, arrays[0], arrays[2])
        return self.values(library, arrays, index), index

    def _request(self, outs: Sequence[Array], *arrays: Any) -> Request:
        x, where = arrays[0], _spread(arrays[2], arrays[0].shape)
        return Top(op=self.op, k=self.k, x=x, where=where, axes=self.axes, split=self.split)


@dataclass(frozen=True, kw_only=True)
class Winners(IndexJob):
    """The last array is resets."""

    reverse: bool
    window: int | None = None
    #: A built-in's kernels can write int32, which saves JAX a pass.
    index_type: DType = INT64

    def results(self, forms: Sequence[Any]) -> list[Form]:
        return [self._forms(*forms[0])[0], (forms[0][0], self.index_type)]

    def _portable(self, library: Library, *arrays: Any) -> tuple[Any, ...]:
        x, _, where, resets = arrays
        course = self.axes, self.reverse, self.window
        index = indices.scan(library, self.op, *course, x, where, resets)
        return self.values(library, arrays, index), index

    def _request(self, outs: Sequence[Array], *arrays: Any) -> Request:
        x, y, where, resets = (_spread(one, arrays[0].shape) for one in arrays)
        pair = []
        for k, (shape, dtype) in enumerate(self.results([(x.shape, x.dtype)])):
            # The kernels write results only in their own types, which JAX may lack.
            fits = outs and outs[k].dtype == dtype
            pair.append(outs[k] if fits else result(shape, dtype).make(shape, dtype))
        return IndexScan(
            op=self.op, x=x, y=y, where=where, resets=resets, axes=self.axes, split=self.split,
            reverse=self.reverse, window=self.window, out=(pair[0], pair[1]),
        )  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Searches(Job):
    """Of x and where. Its results are each op's indices."""

    ops: tuple[Extremum, ...]

    is_scan = False

    def results(self, forms: Sequence[Any]) -> list[Form]:
        return [(kept_shape(forms[0][0], self.axes), INT64)] * len(self.ops)

    def _portable(self, library: Library, *arrays: Any) -> tuple[Any, ...]:
        return tuple(indices.reduce(library, op, self.axes, *arrays) for op in self.ops)

    def _request(self, outs: Sequence[Array], *arrays: Any) -> Request:
        x, where = arrays
        return Extrema(x=x, where=_spread(where, x.shape), **_options(self))


@dataclass(frozen=True, kw_only=True)
class ArithmeticJob(Job):
    """It has one result, and its last arrays are where and resets."""

    dtype: DType
    reverse: bool

    def results(self, forms: Sequence[Any]) -> list[Form]:
        return [(forms[0][0], self.dtype)]

    def _results_in(self, answer: Any) -> Sequence[Array]:
        return (answer,)


@dataclass(frozen=True, kw_only=True)
class Totals(ArithmeticJob):
    """Of x, where and resets."""

    op: Monoid
    exclusive: bool = False
    skip_nan: bool = False

    def _portable(self, library: Library, *arrays: Any) -> tuple[Any, ...]:
        flags = self.exclusive, self.reverse, self.skip_nan
        return (sums.cumulate(library, self.op, self.axes, self.dtype, *flags, *arrays),)

    def _request(self, outs: Sequence[Array], *arrays: Any) -> Request:
        x, where, resets = (_spread(one, arrays[0].shape) for one in arrays)
        out = outs[0] if outs else None
        return Cumulation(x=x, where=where, resets=resets, out=out, **_options(self))


@dataclass(frozen=True, kw_only=True)
class States(ArithmeticJob):
    """A recurrence, of x, a, initial, where and resets. `initial` is 1 long along the axes."""

    #: What the kernels take for a, if that is one number which the library had to round.
    number: complex | None = None

    def _portable(self, library: Library, *arrays: Any) -> tuple[Any, ...]:
        x, a, initial, *flags = arrays
        options = self.axes, self.dtype, self.reverse
        return (sums.recur(library, *options, a, x, initial, *flags),)

    def _request(self, outs: Sequence[Array], *arrays: Any) -> Request:
        x, a, initial, where, resets = arrays
        return Recurrence(
            x=x,
            a=_spread(a if self.number is None else np.array(self.number), x.shape),
            initial=_spread(initial.squeeze(self.axes), kept_shape(x.shape, self.axes)),
            where=_spread(where, x.shape),
            resets=_spread(resets, x.shape),
            out=outs[0] if outs else None,
            **_options(self),
        )


@dataclass(frozen=True, kw_only=True)
class FunctionScan(Job):
    """`scan`, of the leaves and then resets, which lacks their core axes."""

    rule: Any
    exclusive: bool
    reverse: bool

    @property
    def users_code(self) -> str | None:
        return f"the scan function {self.rule.name}"

    def results(self, forms: Sequence[Any]) -> list[Form]:
        return list(forms[:-1])

    def _request(self, outs: Sequence[Array], *arrays: Any) -> Request:
        *leaves, resets = arrays
        shape = leaves[0].shape[: leaves[0].ndim - len(self.rule.core_shapes[0])]
        cores = self.rule.core_shapes
        full = tuple(_spread(leaf, shape + core) for leaf, core in zip(leaves, cores, strict=True))
        return UserScan(leaves=full, resets=_spread(resets, shape), **_options(self))


def _options(job: Job) -> dict[str, Any]:
    return {field.name: getattr(job, field.name) for field in fields(job) if field.name != "number"}
