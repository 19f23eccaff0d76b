"""What a back end is asked to do. The functions have checked every request already.

Arrays in a request come from the back end's own `adopt`, and all have the shape of `x`. `axes`
are non-negative, ascending and distinct; several axes count as one, flattened in C order.
"""

import math
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array, DType
from nd4jops._errors import InvalidTypeError, InvalidValueError, UnsupportedError
from nd4jops._ops.records import Extremum, HostedOp, Match, Monoid

if TYPE_CHECKING:
    from nd4jops._user.scan_rule import ScanRule
    from nd4jops._user.user_rule import UserRule

IndexOp: TypeAlias = "Extremum | Match | UserRule | HostedOp"


@dataclass(frozen=True)
class Split:
    """How a caller wants the work divided. None leaves the choice to the back end."""

    threads: int | None = None
    chunk_size: int | None = None


AUTOMATIC = Split()


@dataclass(kw_only=True, slots=True)
class Reduction:
    """Answered by (value, index) in the shape of the kept axes.

    An `Extremum` never meets an empty slice. A built-in's value is the winning element (its
    magnitude, for the magnitude ops); at index -1 it is NaN, or 0 for integers and bool.
    """

    op: IndexOp
    x: Any
    y: Any = None
    axes: tuple[int, ...]
    #: If false, the value may be None.
    with_value: bool = False
    split: Split = AUTOMATIC


@dataclass(kw_only=True, slots=True)
class IndexScan:
    """Answered by the running (value, index), in the shape of `x`.

    With `reverse` a user's op sees positions in the order of scanning; the indices returned are
    positions in `x`.
    """

    op: IndexOp
    x: Any
    y: Any = None
    axes: tuple[int, ...]
    reverse: bool = False
    split: Split = AUTOMATIC


@dataclass(kw_only=True, slots=True)
class Cumulation:
    """Answered by an array of `dtype` in the shape of `x`: `out` itself, if there is one."""

    op: Monoid
    x: Any
    axes: tuple[int, ...]
    dtype: DType
    exclusive: bool = False
    reverse: bool = False
    resets: Any = None
    skip_nan: bool = False
    #: Only for back ends with `on_host`. It is `x` element for element, or overlaps no input.
    out: Array | None = None
    split: Split = AUTOMATIC


@dataclass(kw_only=True, slots=True)
class Recurrence:
    """h[t] = a[t] * h[t-1] + x[t], as an array of `dtype` in the shape of `x`."""

    a: Any
    x: Any
    #: In the shape of the kept axes.
    initial: Any
    axes: tuple[int, ...]
    dtype: DType
    reverse: bool = False
    split: Split = AUTOMATIC


@dataclass(kw_only=True, slots=True)
class UserScan:
    """Answered by one array for each leaf, with that leaf's shape and type.

    The leaves share their leading axes, which `axes` and `resets` refer to; the rule knows each
    leaf's trailing core axes.
    """

    rule: "ScanRule"
    leaves: tuple[Any, ...]
    axes: tuple[int, ...]
    exclusive: bool = False
    reverse: bool = False
    resets: Any = None
    split: Split = AUTOMATIC


class Backend:
    """A place where ops run. It overrides what it can do, and refuses the rest."""

    name: str
    #: Whether it takes and returns NumPy arrays.
    on_host = True

    def adopt(self, data: Any, name: str) -> Any:
        """`data` as this back end's kind of array; `name` is the argument's, for errors."""
        return to_numpy(data, name)

    def dtype_of(self, array: Any) -> DType:
        """The NumPy type of an adopted array's elements."""
        dtype: DType = array.dtype
        return dtype

    def namespace(self, array: Any) -> Any:
        """The array API module that reshapes, broadcasts and joins adopted arrays."""
        return np

    def reduce(self, request: Reduction) -> tuple[Any, Any]:
        self.refuse(request.op.name)

    def reduce_together(self, requests: list[Reduction]) -> list[Any]:
        """The indices of several reductions of one array, which may share one pass over it."""
        return [self.reduce(request)[1] for request in requests]

    def index_scan(self, request: IndexScan) -> tuple[Any, Any]:
        self.refuse(f"a running {request.op.name}")

    def cumulate(self, request: Cumulation) -> Any:
        self.refuse(request.op.name)

    def recur(self, request: Recurrence) -> Any:
        self.refuse("linear_recurrence")

    def scan(self, request: UserScan) -> tuple[Any, ...]:
        self.refuse("a scan with a Python function")

    def refuse(self, what: str, way_out: str = 'Pass backend="native".') -> NoReturn:
        raise UnsupportedError(f"the {self.name} back end cannot run {what}. {way_out}")

    def refuse_hosted(self, op: HostedOp) -> NoReturn:
        self.refuse(f"the Java op {op.name}", "Leave backend=None, or port the op to Python.")


def to_numpy(data: Any, name: str = "x") -> Array:
    """A numeric NumPy array over `data`, with no copy where `data` is an array in CPU memory."""
    if type(data) is not np.ndarray:
        data = _convert(data, name)
    _dtypes.require_numeric(data.dtype, name)
    array: Array = data
    return array


def _convert(data: Any, name: str) -> Array:
    if _hides_elements(data):
        raise InvalidTypeError(
            f"{name} has masked elements, which would be read as data. Fill them first, as in "
            f'{name}.filled(np.nan) with nan="skip".'
        )
    torch = sys.modules.get("torch")
    try:
        if torch is not None and isinstance(data, torch.Tensor):
            tensor = data.detach().resolve_conj().resolve_neg()
            if tensor.dtype == torch.bfloat16:
                return np.asarray(tensor.view(torch.int16)).view(_dtypes.bfloat16())
            return np.asarray(tensor)
        array = np.asarray(data)
        if array.dtype == object and hasattr(data, "iloc") and array.ndim == 2 and array.size:
            # A pandas frame of nullable or mixed columns converts only column by column.
            array = np.column_stack([np.asarray(column) for _, column in data.items()])
    except ValueError as error:
        raise InvalidValueError(f"{name} is not a rectangular array: {error}") from error
    except (TypeError, RuntimeError) as error:
        raise InvalidTypeError(
            f"{name} cannot be read from CPU memory ({error}). "
            "Move it there, or leave backend=None."
        ) from error
    return array


def _hides_elements(data: Any) -> bool:
    masked = sys.modules.get("numpy.ma")
    if masked is None:
        return False
    if isinstance(data, list | tuple):
        # np.asarray drops the masks of nested arrays too.
        nested = (list, tuple, masked.MaskedArray)
        if any(issubclass(item_type, nested) for item_type in set(map(type, data))):
            return any(map(_hides_elements, data))
        return False
    return isinstance(data, masked.MaskedArray) and bool(masked.is_masked(data))


def kept_shape(shape: tuple[int, ...], axes: tuple[int, ...]) -> tuple[int, ...]:
    return tuple([extent for axis, extent in enumerate(shape) if axis not in axes])


def slice_length(shape: tuple[int, ...], axes: tuple[int, ...]) -> int:
    return math.prod([shape[axis] for axis in axes])


def winning_values(op: Extremum | Match, x: Array, axes: tuple[int, ...], index: Array) -> Array:
    """A built-in reduction's values, given its indices."""
    values = np.empty(index.shape, value_type(op, x.dtype))
    if x.size == 0:
        values[...] = no_value(values.dtype)
        return values
    # Two more axes of length 1, so that there is always one to keep and one to reduce.
    slices = np.moveaxis(x, axes, range(index.ndim, x.ndim))[None, ..., None]
    kept, reduced = slices.shape[: index.ndim + 1], slices.shape[index.ndim + 1 :]
    winners, step = index.reshape(-1), 1 << 14  # In parts, since coordinates take much memory.
    for start in range(0, index.size, step):
        part = winners[start : start + step]
        rows = np.unravel_index(np.arange(start, start + len(part)), kept)
        found = slices[(*rows, *np.unravel_index(np.maximum(part, 0), reduced))]
        found = _dtypes.magnitude(found) if isinstance(op, Extremum) and op.magnitude else found
        found[part < 0] = no_value(values.dtype)
        values.reshape(-1)[start : start + step] = found
    return values


def value_type(op: Extremum | Match, dtype: DType) -> DType:
    is_magnitude = isinstance(op, Extremum) and op.magnitude
    return _dtypes.magnitude_type(dtype) if is_magnitude else _dtypes.native(dtype)


def no_value(dtype: DType) -> float:
    """A built-in's value at index -1."""
    return math.nan if _dtypes.kind(dtype) in "fc" else 0
