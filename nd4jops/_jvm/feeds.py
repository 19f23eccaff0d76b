"""Checking and converting what is fed to a model.

ND4J would take another type silently, and fail on another shape with no message.
"""

import functools
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._jvm import wire
from nd4jops._jvm.graph import Placeholder
from nd4jops._jvm.session import Session


def fit(session: Session, name: str, x: Any, wanted: Placeholder, widens: bool = False) -> Any:
    """A C-ordered array for Java alone: some ops misread a view, and some layers write to theirs.

    If it `widens`, integers and booleans may stand for floats.
    """
    if not isinstance(x, np.ndarray):
        type_name, shape = session.describe(x)
        if wanted.type in (None, type_name):
            _require_shape(name, shape, wanted)
            return x if type_name == "UTF8" else x.dup("c")
        x = session.to_numpy(x)
    _require_shape(name, x.shape, wanted)
    if wanted.shape and wanted.type and x.dtype is wire.dtype_named(wanted.type):
        return x.copy() if session.shares_memory else np.require(x, requirements=["C", "A"])
    if wanted.type is None and x.dtype.kind == "f" and (is_odd := ~(x == np.floor(x))).any():
        raise InvalidValueError(
            f"the input {name!r} holds {x[is_odd].flat[0]}, but an embedding takes whole numbers."
        )
    fitted = wire.holdable(x if wanted.type is None else _cast(name, x, wanted.type, widens))
    must_copy = session.shares_memory and np.may_share_memory(fitted, x)
    return np.array(fitted, order="C", copy=must_copy or None)


def fit_mask(session: Session, name: str, mask: Any, x: Any, wanted: Placeholder) -> Any:
    """`x` is the input that it masks, as `fit` gave it."""
    shape = x.shape if isinstance(x, np.ndarray) else session.describe(x)[1]
    mask = mask if isinstance(mask, np.ndarray) else session.to_numpy(mask)
    _dtypes.require_numeric(mask.dtype, f"the mask of {name!r}")
    is_sequence = wanted.shape is not None and len(wanted.shape) == 3
    if is_sequence:
        steps = tuple(n for n, fixed in zip(shape, wanted.shape or (), strict=True) if not fixed)
    if mask.ndim < 2 or len(mask) != shape[0] or (is_sequence and mask.shape != steps):
        raise InvalidValueError(
            f"the mask of {name!r} has shape {mask.shape}, and the input {shape}. Pass a row for "
            "each example, with 1 for each time step that counts."
        )
    return mask.astype(wire.dtype_named(wanted.type or "FLOAT"), order="C")


def _require_shape(name: str, shape: tuple[int, ...], placeholder: Placeholder) -> None:
    wanted = placeholder.shape
    if wanted is not None and not _matches(shape, wanted):
        raise InvalidValueError(
            f"the input {name!r} has shape {shape}, but the model takes {placeholder.shape_text}."
        )


@functools.lru_cache(maxsize=256)
def _matches(shape: tuple[int, ...], wanted: tuple[int | None, ...]) -> bool:
    return len(shape) == len(wanted) and all(
        extent in (None, given) for extent, given in zip(wanted, shape, strict=True)
    )


def _cast(name: str, x: Array, type_name: str, widens: bool) -> Array:
    dtype = wire.dtype_named(type_name)
    if x.dtype == dtype:
        return x
    given, wanted = (_dtypes.kind(each).replace("u", "i") for each in (x.dtype, dtype))
    if widens and given in "bi" and wanted == "f":
        x = x.astype(np.float64)
    elif given != wanted:
        raise InvalidTypeError(
            f"the input {name!r} is {x.dtype}, but the model takes {dtype}. If that is meant, "
            f'convert it with .astype("{dtype}").'
        )
    cast = _dtypes.round_once(x, dtype)
    is_lost = (cast != x) if wanted == "i" else np.isinf(cast) & np.isfinite(x)
    if is_lost.any():
        raise InvalidValueError(
            f"the input {name!r} holds {x[is_lost].flat[0]}, which the model's {dtype} cannot."
        )
    return cast
