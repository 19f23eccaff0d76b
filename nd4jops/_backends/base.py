"""What a back end is asked to do. The functions have checked every request already.

Arrays in a request come from the back end's own `adopt`, and its `broadcast` has fitted them to
`x`. An element where a request's `where` is false is left out: it never wins, and a scan repeats
its state.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Protocol, TypeAlias

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array, DType
from nd4jops._errors import UnsupportedError
from nd4jops._inputs import to_numpy as to_numpy
from nd4jops._ops.groups import Groups
from nd4jops._ops.records import Extremum, HostedOp, Match, Monoid
from nd4jops._slices import AUTOMATIC, Axes, Split

if TYPE_CHECKING:
    from nd4jops._ops.known import Known
    from nd4jops._user.rules.scan_rule import ScanRule
    from nd4jops._user.rules.user_rule import UserRule

IndexOp: TypeAlias = "Extremum | Match | UserRule | HostedOp"
#: Gives the answer to a request, from its `inputs`.
Call: TypeAlias = Callable[..., Any]


class Request:
    #: The method of `Backend` that answers it.
    method: ClassVar[str]
    __slots__ = ()

    @property
    def inputs(self) -> tuple[Any, ...]:
        """The op and the arrays: all that may differ from one use of a call to the next."""
        raise NotImplementedError

    @property
    def is_of_one_row(self) -> bool:
        """Whether it is one slice, which the caller lets the back end cut as it likes."""
        request: Any = self
        x = request.leaves[0] if isinstance(self, UserScan | BatchScan) else request.x
        return bool(x.ndim == len(request.axes) == 1 and not request.split.chunk_size)


@dataclass(kw_only=True, slots=True)
class Reduction(Request):
    """Answered by (value, index) in the shape of the kept axes.

    An `Extremum` never meets an empty slice. A built-in's value is the winning element (its
    magnitude, for the magnitude ops); at index -1 it is NaN, or 0 for integers and bool.
    """

    op: IndexOp
    x: Any
    y: Any = None
    where: Any = None
    axes: Axes
    #: If false, the value may be None.
    with_value: bool = False
    split: Split = AUTOMATIC

    method = "reduce"

    @property
    def inputs(self) -> tuple[Any, ...]:
        return self.op, self.x, self.y, self.where


@dataclass(kw_only=True, slots=True)
class Extrema(Request):
    """Answered by a list of each op's indices, which may come from one pass over `x`."""

    ops: tuple[Extremum, ...]
    x: Any
    where: Any = None
    axes: Axes
    split: Split = AUTOMATIC

    method = "reduce_together"

    @property
    def inputs(self) -> tuple[Any, ...]:
        return self.ops, self.x, self.where


@dataclass(kw_only=True, slots=True)
class Top(Request):
    """Answered by (value, index) of the k best, in the shape of the kept axes and then k."""

    op: Extremum
    k: int
    x: Any
    where: Any = None
    axes: Axes
    split: Split = AUTOMATIC

    method = "top"

    @property
    def inputs(self) -> tuple[Any, ...]:
        return self.op, self.x, self.where


@dataclass(kw_only=True, slots=True)
class IndexScan(Request):
    """Answered by the running (value, index), in the shape of `x`.

    With `reverse` a user's op sees positions in the order of scanning; the indices returned are
    positions in `x`.
    """

    op: IndexOp
    x: Any
    y: Any = None
    where: Any = None
    resets: Any = None
    #: Only for back ends with `on_host`. They have the results' types, and overlap no input.
    out: tuple[Array, Array] | None = None
    axes: Axes
    reverse: bool = False
    #: Only for built-ins: how many of the latest positions may win, unless all may.
    window: int | None = None
    split: Split = AUTOMATIC

    method = "index_scan"

    @property
    def inputs(self) -> tuple[Any, ...]:
        return self.op, self.x, self.y, self.where, self.resets, *(self.out or (None, None))


@dataclass(kw_only=True, slots=True)
class Cumulation(Request):
    """Answered by an array of `dtype` in the shape of `x`: `out` itself, if there is one."""

    op: Monoid
    x: Any
    axes: Axes
    dtype: DType
    exclusive: bool = False
    reverse: bool = False
    where: Any = None
    resets: Any = None
    skip_nan: bool = False
    #: Only for back ends with `on_host`. It is `x` element for element, or overlaps no input.
    out: Array | None = None
    split: Split = AUTOMATIC

    method = "cumulate"

    @property
    def inputs(self) -> tuple[Any, ...]:
        return self.op, self.x, self.where, self.resets, self.out


@dataclass(kw_only=True, slots=True)
class Recurrence(Request):
    """h[t] = a[t] * h[t-1] + x[t], as an array of `dtype` in the shape of `x`."""

    a: Any
    x: Any
    #: In the shape of the kept axes. It is h at the start, and after each reset.
    initial: Any
    where: Any = None
    resets: Any = None
    #: Only for back ends with `on_host`. It overlaps no input.
    out: Array | None = None
    axes: Axes
    dtype: DType
    reverse: bool = False
    split: Split = AUTOMATIC

    method = "recur"

    @property
    def inputs(self) -> tuple[Any, ...]:
        return None, self.x, self.a, self.initial, self.where, self.resets, self.out


@dataclass(kw_only=True, slots=True)
class UserScan(Request):
    """Answered by one array for each leaf, with that leaf's shape and type.

    The leaves share their leading axes, which `axes` and `resets` refer to; the rule knows each
    leaf's trailing core axes.
    """

    rule: "ScanRule"
    leaves: tuple[Any, ...]
    axes: Axes
    exclusive: bool = False
    reverse: bool = False
    resets: Any = None
    split: Split = AUTOMATIC

    method = "scan"

    @property
    def inputs(self) -> tuple[Any, ...]:
        return self.rule, *self.leaves, self.resets


class Batched(Protocol):
    """A user's function of whole batches."""

    def scanner(
        self, request: "BatchScan", backend: "Backend", in_order: bool
    ) -> Callable[[list[Any]], list[Any]]:
        """A function that scans leaves like the request's, which are that back end's arrays."""


@dataclass(kw_only=True, slots=True)
class BatchScan(Request):
    """Answered by a list of one array for each leaf, with that leaf's shape and type."""

    operation: Batched
    #: What the function is known to do to the only leaf. A back end may run that in its place.
    known: "Known | None"
    leaves: list[Any]
    #: Each leaf's own axis.
    axes: list[int]
    reverse: bool
    validate: bool
    split: Split = AUTOMATIC

    method = "scan_batches"

    @property
    def inputs(self) -> tuple[Any, ...]:
        return None, *self.leaves

    def as_cumulation(self, backend: "Backend") -> Cumulation:
        assert isinstance(self.known, Monoid)
        x, axes = self.leaves[0], (self.axes[0],)
        dtype = _dtypes.native(backend.dtype_of(x))
        return Cumulation(
            op=self.known, x=x, axes=axes, dtype=dtype, reverse=self.reverse, split=self.split
        )

    def scanner(self, backend: "Backend", in_order: bool = False) -> Callable[[list[Any]], Any]:
        return self.operation.scanner(self, backend, in_order)


class Backend:
    """A place where ops run. It overrides what it can do, and refuses the rest."""

    name: str
    #: Whether it takes and returns NumPy arrays.
    on_host = True
    #: Whether it can leave out a column's nulls by `where`. If not, they reach it as NaN.
    reads_masks = True

    def prepare(self, request: Request) -> Call:
        """Every request comes by here. A back end overrides this, or else the methods below."""
        return lambda *inputs: getattr(self, request.method)(request)

    def describer(self) -> Callable[..., bytes] | None:
        """If its calls can be used again: a function whose result tells which inputs one serves."""
        return None

    def answer(self, request: Request) -> Any:
        return self.prepare(request)(*request.inputs)

    def adopt(self, data: Any, name: str, takes_times: bool = False) -> Any:
        """`data` as this back end's kind of array; `name` is the argument's, for errors."""
        return to_numpy(data, name, takes_times)

    def dtype_of(self, array: Any) -> DType:
        """The NumPy type of an adopted array's elements."""
        dtype: DType = array.dtype
        return dtype

    def namespace(self, array: Any) -> Any:
        """The array API module that reshapes, broadcasts and joins adopted arrays."""
        return np

    def broadcast(self, array: Any, shape: tuple[int, ...]) -> Any:
        """An adopted array, in a shape that it is known to broadcast to."""
        return self.namespace(array).broadcast_to(array, shape)

    def reshaper(self, like: Any, shape: tuple[int, ...]) -> Callable[[Any], Any]:
        """A function that reshapes the results for an adopted array."""
        if self.on_host:
            return operator.methodcaller("reshape", shape)
        return lambda result: self.namespace(like).reshape(result, shape)

    def placement(self, array: Any) -> dict[str, Any]:
        """The keywords that make a new array lie where an adopted one does."""
        return {}

    def protected(self, array: Any) -> Any:
        """The same elements, such that a user's `a += b` leaves the caller's data as it is."""
        view = array.view()
        view.flags.writeable = False
        return view

    def borrow(self, arrays: list[Any]) -> tuple[list[Array], Callable[[Array], Any]] | None:
        """Adopted arrays as the kernels read them and how to wrap a result, if kernels may run."""
        return (arrays, np.asarray) if self.on_host else None

    def read(self, array: Any) -> Array | None:
        """An adopted array in CPU memory, or None if it has no values yet."""
        return np.asarray(array)

    def reduce(self, request: Reduction) -> tuple[Any, Any]:
        self.refuse(request.op.name)

    def reduce_together(self, request: Extrema) -> list[Any]:
        same = {name: getattr(request, name) for name in ("x", "where", "axes", "split")}
        return [self.reduce(Reduction(op=op, **same))[1] for op in request.ops]

    def top(self, request: Top) -> tuple[Any, Any]:
        self.refuse("top_k")

    def index_scan(self, request: IndexScan) -> tuple[Any, Any]:
        self.refuse(f"a running {request.op.name}")

    def cumulate(self, request: Cumulation) -> Any:
        self.refuse(request.op.name)

    def recur(self, request: Recurrence) -> Any:
        self.refuse("linear_recurrence")

    def scan(self, request: UserScan) -> tuple[Any, ...]:
        self.refuse("a scan with a Python function")

    def scan_batches(self, request: BatchScan) -> list[Any]:
        if not isinstance(request.known, Monoid):
            self.refuse("a scan with a Python function")
        return [self.cumulate(request.as_cumulation(self))]

    def by_group(self, request: Any, groups: Groups) -> Any:
        """Each group has its own state. A reduction's groups stand where its first axis did."""
        self.refuse("a call with groups=")

    def refuse(self, what: str, way_out: str = 'Pass backend="native".') -> NoReturn:
        raise UnsupportedError(f"the {self.name} back end cannot run {what}. {way_out}")

    def refuse_hosted(self, op: HostedOp) -> NoReturn:
        self.refuse(f"the Java op {op.name}", "Leave backend=None, or port the op to Python.")
