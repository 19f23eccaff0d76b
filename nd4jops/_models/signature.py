"""What a model takes and gives, and fitting arrays to that.

ND4J would take another type silently, and fail on another shape with no message.
"""

import difflib
import functools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array, DType
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._models.network import Network

#: None is an axis of any length.
Shape: TypeAlias = tuple[int | None, ...]


@dataclass(frozen=True)
class Input:
    name: str
    #: For an embedding, the type of the network's floats.
    dtype: DType
    #: The usual one first. Empty if nothing is known.
    shapes: tuple[Shape, ...] = ()
    #: In the usual shape.
    time_axis: int | None = None
    #: The number of rows of the embedding that it picks from.
    table: int | None = None
    #: A shape that works, as far as the network fixes one.
    example: Shape = ()

    def __str__(self) -> str:
        kind = self.dtype if self.table is None else f"ids below {self.table}"
        return f"{'text' if self.dtype.kind == 'U' else kind}, {self._shape_text}"

    @property
    def _shape_text(self) -> str:
        spelled = (str(shape).replace("None", "any") for shape in self.shapes)
        return " or ".join(spelled) or "any shape"

    def time_axis_of(self, x: Array) -> int | None:
        if self.time_axis is None:
            return None
        return self.time_axis if x.ndim == len(self.shapes[0]) else x.ndim - 1

    def of_any_length(self) -> "Input":
        if (time := self.time_axis) is None:
            return self
        usual, *others = self.shapes
        usual = (*usual[:time], None, *usual[time + 1 :])
        return replace(self, shapes=(usual, *((*shape[:-1], None) for shape in others)))

    def free_axes(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Those of an input of this shape that could have another length, but for the batch's."""
        known = next((one for one in self.shapes if _fits(shape, (one,))), ())
        # A dense layer fixes an image's size, though one a little larger may pool to the same.
        fixed = {axis for axis, extent in enumerate(self.example) if extent} - {self.time_axis}
        return tuple(n for n, extent in enumerate(known) if n and extent is None and n not in fixed)

    def lacks_batch_axis(self, shape: tuple[int, ...]) -> bool:
        return not _fits(shape, self.shapes) and _fits((1, *shape), self.shapes)

    def fit(self, x: Array, widens: bool) -> Array:
        """`x` as a runner takes it. If it `widens`, integers and booleans may stand for floats."""
        if not _fits(x.shape, self.shapes):
            raise InvalidValueError(
                f"the input {self.name!r} has shape {x.shape}, but the model takes "
                f"{self._shape_text}."
            )
        if self.table is not None:
            x = self._ids(x, self.table)
        elif x.dtype != self.dtype:
            x = self._cast(x, widens)
        flags = x.flags
        return x if flags.c_contiguous and flags.aligned else x.copy()

    def fit_mask(self, mask: Array, x: Array) -> Array:
        """`x` is the input that it masks, as `fit` gave it."""
        time = self.time_axis_of(x)
        fits = mask.ndim >= 2 and len(mask) == len(x)
        if not fits or (time is not None and mask.shape[1:] != (x.shape[time],)):
            raise InvalidValueError(
                f"the mask of {self.name!r} has shape {mask.shape}, and the input {x.shape}. Pass "
                "a row for each example, with 1 for each time step that counts."
            )
        if (is_odd := (mask != 0) & (mask != 1)).any():
            raise InvalidValueError(
                f"the mask of {self.name!r} holds {mask[is_odd].flat[0]}. Pass only 0 and 1."
            )
        return mask.astype(self.dtype, order="C")

    def _ids(self, x: Array, table: int) -> Array:
        if _dtypes.kind(x.dtype) not in "biuf":
            raise InvalidTypeError(f"the input {self.name!r} is {x.dtype}. Pass whole numbers.")
        with np.errstate(invalid="ignore"):
            ids = x.astype(np.int64, order="C")
        if (is_odd := (ids != x) | (ids < 0) | (ids >= table)).any():
            raise InvalidValueError(
                f"the input {self.name!r} holds {x[is_odd].flat[0]}, but its embedding takes whole "
                f"numbers from 0 to {table - 1}."
            )
        return ids

    def _cast(self, x: Array, widens: bool) -> Array:
        dtype = self.dtype
        given, wanted = (_dtypes.kind(each).replace("u", "i") for each in (x.dtype, dtype))
        if widens and given in "bi" and wanted == "f":
            x = x.astype(np.float64)
        elif given != wanted:
            raise InvalidTypeError(
                f"the input {self.name!r} is {x.dtype}, but the model takes {dtype.name}. If that "
                f'is meant, convert it with .astype("{dtype.name}").'
            )
        if wanted == "U":
            return x
        cast = _dtypes.round_once(x, dtype)
        is_odd = cast != x if wanted == "i" else np.isinf(cast)
        if np.count_nonzero(is_odd) and (is_lost := is_odd & np.isfinite(x)).any():
            raise InvalidValueError(
                f"the input {self.name!r} holds {x[is_lost].flat[0]}, which the model's {dtype} "
                "cannot."
            )
        return cast


@functools.lru_cache(maxsize=256)
def _fits(shape: tuple[int, ...], shapes: tuple[Shape, ...]) -> bool:
    return not shapes or any(
        len(shape) == len(wanted)
        and all(extent in (None, given) for extent, given in zip(wanted, shape, strict=True))
        for wanted in shapes
    )


@dataclass
class Signature:
    #: Every input, with those that the outputs do not need.
    placeholders: dict[str, Input]
    outputs: list[str]
    #: In the order of computing.
    layers: list[str]
    #: Everything that can be asked for.
    names: Collection[str]
    #: None for a SameDiff graph.
    network: Network | None = None

    @classmethod
    def of(cls, network: Network) -> "Signature":
        inputs = {
            name: Input(
                name, network.dtype, tuple(one.shapes), one.time_axis, one.table, one.example or ()
            )
            for name, one in network.inputs.items()
        }
        layers, outputs = [vertex.name for vertex in network.vertices], list(network.outputs)
        return cls(inputs, outputs, layers, dict.fromkeys([*inputs, *layers, *outputs]), network)

    @functools.cached_property
    def inputs(self) -> list[str]:
        return self.needed_for(self.outputs)

    def needed_for(self, outputs: Iterable[str]) -> list[str]:
        """DL4J needs every input for any output."""
        return list(self.placeholders)


def listing(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


def require_known(
    names: Iterable[str], known: Collection[str], role: str, usual: Sequence[str]
) -> None:
    for name in names:
        if name not in known:
            near = difflib.get_close_matches(str(name), known, n=1)
            hint = f"Did you mean {near[0]!r}? " if near else ""
            raise InvalidValueError(
                f"the model has no {role} {name!r}. {hint}Its {role}s are {listing(usual)}."
            )
