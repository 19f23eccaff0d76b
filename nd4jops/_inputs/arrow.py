"""Columns, read in place through Arrow's PyCapsule interface.

The structures are those of Arrow's C data interface, which never change. Reading them here needs no
compiled package, and none of the libraries that export them.
"""

import ctypes
from collections.abc import Iterator
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int64, c_void_p
from typing import Any, NamedTuple

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import InvalidValueError

_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
# By format, less any time zone. A column of nothing but nulls has the format "n".
_TYPES = {
    **dict(zip("nbcCsSiIlLefg", "d?bBhHiIqQefd", strict=True)),
    **{f"ts{code}": f"M8[{unit}]" for code, unit in _UNITS.items()},
    **{f"tD{code}": f"m8[{unit}]" for code, unit in _UNITS.items()},
    "tdD": "M8[D]",
    "tdm": "M8[ms]",
}
_OTHERS = {
    **dict.fromkeys(("u", "U", "vu"), "text"),
    **dict.fromkeys(("+l", "+L", "+w"), "list"),
    **dict.fromkeys(("tts", "ttm", "ttu", "ttn"), "time of day"),
    **dict.fromkeys(("_pli128", "_plu128"), "128-bit integer"),
    "d": "decimal",
    "+s": "struct",
}
_STRUCT = b"+s"


class Column(NamedTuple):
    label: Any
    #: None if it has a type that NumPy lacks. Lists of one length give it more axes.
    values: Any
    present: Array | None
    type_name: str


class _Schema(ctypes.Structure):
    pass


class _Array(ctypes.Structure):
    pass


_Release = CFUNCTYPE(None, c_void_p)
_Schema._fields_ = [
    ("format", c_char_p), ("name", c_char_p), ("metadata", c_void_p), ("flags", c_int64),
    ("n_children", c_int64), ("children", POINTER(POINTER(_Schema))),
    ("dictionary", POINTER(_Schema)), ("release", _Release), ("private_data", c_void_p),
]  # fmt: skip
_Array._fields_ = [
    ("length", c_int64), ("null_count", c_int64), ("offset", c_int64),
    ("n_buffers", c_int64), ("n_children", c_int64),
    ("buffers", POINTER(c_void_p)), ("children", POINTER(POINTER(_Array))),
    ("dictionary", POINTER(_Array)), ("release", _Release), ("private_data", c_void_p),
]  # fmt: skip


class _Stream(ctypes.Structure):
    _fields_ = (
        ("get_schema", CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("get_next", CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("get_last_error", CFUNCTYPE(c_char_p, c_void_p)),
    )


_address_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Owner:
    """A structure that a stream has filled in. It is released when its last view goes."""

    def __init__(self, structure: Any) -> None:
        self.structure, self.address = structure, ctypes.addressof(structure)

    def __del__(self) -> None:
        if self.structure.release:
            self.structure.release(self.address)


class _Buffer:
    def __init__(self, address: int, size: int, owner: object) -> None:
        self._owner = owner
        self.__array_interface__ = {"data": (address, True), "shape": (size,), "typestr": "|u1"}


def is_exported_by(data: Any) -> bool:
    return hasattr(type(data), "__arrow_c_array__") or hasattr(type(data), "__arrow_c_stream__")


def read(data: Any, name: str) -> tuple[list[Column], bool]:
    """The columns, and whether they are a frame's. Only a chunked or encoded one is copied."""
    (schema, _), *batches = _exported(data, name)
    is_frame = schema.format == _STRUCT
    fields = [child.contents for child in schema.children[: schema.n_children]] if is_frame else []
    columns = []
    for k, field in enumerate(fields if is_frame else [schema]):
        label, code = (field.name or b"").decode(), _type_code(field)
        if code not in _TYPES:
            kind = _OTHERS.get(code, f"{code!r} (in Arrow's code)")
            columns.append(Column(label, None, None, kind))
            continue
        chunks = [
            _of_child(field, batch, k, owner)
            if is_frame
            else _chunk(field, batch, owner, 0, batch.length)
            for batch, owner in batches
        ] or [(np.empty(0, _TYPES[code]), None)]
        values, present = chunks[0] if len(chunks) == 1 else _joined(chunks)
        columns.append(Column(label, values, present, _OTHERS.get(_code(field), str(values.dtype))))
    return columns, is_frame


def _exported(data: Any, name: str) -> Iterator[tuple[Any, object]]:
    """The schema and then each array, with what keeps it alive."""
    if hasattr(data, "__arrow_c_array__"):
        schema, array = data.__arrow_c_array__()
        yield _Schema.from_address(_address_in(schema, b"arrow_schema")), schema
        yield _Array.from_address(_address_in(array, b"arrow_array")), array
        return
    capsule = data.__arrow_c_stream__()
    stream = _Stream.from_address(address := _address_in(capsule, b"arrow_array_stream"))
    fill, owner = stream.get_schema, _Owner(_Schema())
    while fill(address, owner.address) == 0:
        if not owner.structure.release:
            return
        yield owner.structure, owner
        fill, owner = stream.get_next, _Owner(_Array())
    cause = (stream.get_last_error(address) or b"no cause given").decode(errors="replace")
    raise InvalidValueError(f"{name} could not give its Arrow data ({cause}).")


def _code(field: Any) -> str:
    return str(field.format.decode().partition(":")[0])


def _type_code(field: Any) -> str:
    """That of the elements. With a dictionary, a field's own code is that of its indices."""
    if _code(field) in ("+w", "+r"):
        return _type_code(field.children[field.n_children - 1].contents)
    return _code(field.dictionary.contents if field.dictionary else field)


def _of_child(field: Any, batch: Any, k: int, owner: object) -> tuple[Array, Any]:
    values, present = _chunk(field, batch.children[k].contents, owner, batch.offset, batch.length)
    return _within(batch, owner, batch.offset, values, present)


def _bits(address: int, owner: object, start: int, count: int) -> Array:
    packed = np.asarray(_Buffer(address + start // 8, (start % 8 + count + 7) // 8, owner))
    return np.unpackbits(packed, bitorder="little")[start % 8 :][:count].view(bool)


def _validity(array: Any, owner: object, start: int, count: int) -> Array | None:
    has_nulls = count and array.null_count and array.buffers[0]
    return _bits(array.buffers[0], owner, start, count) if has_nulls else None


def _within(
    parent: Any, owner: object, start: int, values: Array, present: Array | None
) -> tuple[Array, Any]:
    """A struct or a list that is null may have anything in its children."""
    if (rows := _validity(parent, owner, start, len(values))) is None:
        return values, present
    spread = np.broadcast_to(rows.reshape(-1, *[1] * (values.ndim - 1)), values.shape)
    return values, spread if present is None else spread & present


def _chunk(field: Any, array: Any, owner: object, start: int, count: int) -> tuple[Array, Any]:
    code, start = _code(field), start + array.offset
    if code == "+w":
        width = int(field.format.partition(b":")[2])
        child = field.children[0].contents, array.children[0].contents
        values, present = _chunk(*child, owner, start * width, count * width)
        values = values.reshape(count, width, *values.shape[1:])
        present = None if present is None else present.reshape(values.shape)
        return _within(array, owner, start, values, present)
    if code == "+r":
        return _of_runs(field, array, owner, start, count)
    dtype = np.dtype(_TYPES[code])
    if code == "n" or count == 0:
        return np.zeros(count, _TYPES[_type_code(field)]), np.zeros(count, bool)
    stored = np.dtype(np.int32) if code == "tdD" else dtype
    present, size = _validity(array, owner, start, count), stored.itemsize
    if code == "b":
        return _bits(array.buffers[1], owner, start, count), present
    values = np.asarray(_Buffer(array.buffers[1] + start * size, count * size, owner)).view(stored)
    if not field.dictionary:
        return values.astype(dtype, copy=False), present
    entries = array.dictionary.contents
    known, is_known = _chunk(field.dictionary.contents, entries, owner, 0, entries.length)
    if not len(known):
        return np.zeros(count, known.dtype), np.zeros(count, bool)
    if is_known is not None:
        present = is_known.take(values, mode="clip") & (True if present is None else present)
    return known.take(values, mode="clip"), present


def _of_runs(field: Any, array: Any, owner: object, start: int, count: int) -> tuple[Array, Any]:
    """A run-end encoded column has each run's value once, and the position where the run ends."""
    children = [(field.children[k].contents, array.children[k].contents) for k in range(2)]
    (ends, _), (values, present) = (
        _chunk(schema, child, owner, 0, child.length) for schema, child in children
    )
    lengths = np.diff(ends.astype(np.int64).clip(start, start + count), prepend=start)
    return values.repeat(lengths, 0), None if present is None else present.repeat(lengths, 0)


def _joined(chunks: list[tuple[Array, Any]]) -> tuple[Array, Array | None]:
    values = np.concatenate([part for part, _ in chunks])
    if all(mask is None for _, mask in chunks):
        return values, None
    masks = [np.ones(part.shape, bool) if mask is None else mask for part, mask in chunks]
    return values, np.concatenate(masks)
