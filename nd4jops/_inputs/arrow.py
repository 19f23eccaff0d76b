"""Columns and frames of any library that exports Arrow data, read in place."""

import functools
import json
from typing import Any

import nanoarrow
import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._inputs import plain, tables
from nd4jops._inputs.adopted import Input
from nd4jops._inputs.codes import with_gaps
from nd4jops._inputs.lists import Lists, Rows
from nd4jops._inputs.tables import Chunk, Column

_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
# By format, less any time zone. A column of nothing but nulls has the format "n".
_CODES = {
    **dict(zip("nbcCsSiIlLefg", "d?bBhHiIqQefd", strict=True)),
    **{f"ts{code}": f"M8[{unit}]" for code, unit in _UNITS.items()},
    **{f"tD{code}": f"m8[{unit}]" for code, unit in _UNITS.items()},
    "tdD": "M8[D]",
    "tdm": "M8[ms]",
}
_NUMBERS = frozenset("bcCsSiIlLefg")
_TYPES = {code: np.dtype(spelling) for code, spelling in _CODES.items()}
_OTHERS = {
    **dict.fromkeys(("u", "U", "vu"), "text"),
    **dict.fromkeys(("+l", "+L", "+w", "+vl", "+vL"), "list"),
    **dict.fromkeys(("tts", "ttm", "ttu", "ttn"), "time of day"),
    **dict.fromkeys(("_pli128", "_plu128"), "128-bit integer"),
    "d": "decimal",
    "+s": "struct",
}
WIDE_NUMBERS = "decimal", "128-bit integer"
_STRUCT, _FIXED_LIST, _RUNS = "+s", "+w", "+r"
# Of lists, large lists and the views of each.
_OFFSETS = {"+l": _TYPES["i"], "+L": _TYPES["l"], "+vl": _TYPES["i"], "+vL": _TYPES["l"]}
_BOOL8, _TENSOR = "arrow.bool8", "arrow.fixed_shape_tensor"
_IS_ORDERED = 1  # A schema's flag.
_BYTE = np.dtype(np.uint8)


def adopt(data: Any, name: str, floats: str = '"float64"') -> Input:
    """`floats` is how the library's `cast` names them."""
    # An array of NumPy's types may export its coordinates beside its values.
    if isinstance(getattr(data, "dtype", None), np.dtype):
        return plain.adopt(data, name)
    schema, arrays = _exported(data, name)
    if schema.format == _STRUCT and not _extension(schema):
        return _of_frame(data, name, schema, arrays)
    if schema.format in _OFFSETS and not _extension(schema):
        return _ragged(name, schema, arrays)
    found = _column(None, schema, [(array, 0, array.length) for array in arrays])
    if found.chunks:
        return tables.of_column(found)
    if found.type_name in WIDE_NUMBERS:
        narrower = floats if found.type_name == "decimal" else "int"
        raise InvalidTypeError(
            f"{name} has the type {found.type_name}, which NumPy lacks. Convert it first, as in "
            f"{name}.cast({narrower})."
        )
    if found.type_name in _OTHERS.values():  # NumPy may make sense of it, or else names the cause.
        return plain.adopt(data, name)
    raise InvalidTypeError(
        f"{name} has the Arrow type {found.type_name}, which is not read as numbers or times. "
        "Convert it to one of those first."
    )


def categorical(data: Any) -> tuple[Input, int] | None:
    """Each item of the first dictionary keeps its place. Later ones add their new values."""
    if hasattr(type(data), "__next__") or hasattr(type(data), "read_next_batch"):
        return None  # Looking would use it up.
    stream = nanoarrow.c_array_stream(data)
    if stream.get_schema().dictionary is None:
        return None
    numbers: dict[Any, int] = {}
    parts: list[Array] = []
    count, arrays = 0, list(stream)
    for array in arrays:
        codes = with_gaps(*_numbers(array.schema.format, array, array.offset, array.length))
        if len(arrays) == 1 and not array.dictionary.null_count:
            return Input(codes), array.dictionary.length
        places = []
        for item in nanoarrow.Array(array.dictionary).to_pylist():
            key = item if item == item else np.nan  # One object, so that it equals itself as a key.
            places.append(-1 if item is None else numbers.setdefault(key, count))
            count += not parts or places[-1] == count
        parts.append(np.array([*places, -1], np.int32)[codes])
    return Input(np.concatenate(parts or [np.empty(0, np.int32)])), count


def column(label: Any, data: Any) -> Column:
    schema, arrays = _exported(data, "a column")
    return _column(label, schema, [(array, 0, array.length) for array in arrays])


@functools.lru_cache(maxsize=256)
def _is_one_array(kind: type) -> bool:
    return hasattr(kind, "__arrow_c_array__")


def _exported(data: Any, name: str) -> tuple[Any, list[Any]]:
    """The schema, and the arrays that are not empty."""
    kind: type = type(data)
    if _is_one_array(kind):
        array = nanoarrow.c_array(data)
        return array.schema, [array] if array.length else []
    stream = nanoarrow.c_array_stream(data)
    try:
        arrays = [array for array in stream if array.length]
    except RuntimeError as error:
        raise InvalidValueError(f"{name} could not give its Arrow data ({error}).") from error
    return arrays[0].schema if arrays else stream.get_schema(), arrays


def _of_frame(data: Any, name: str, schema: Any, batches: list[Any]) -> Input:
    # A wrapper of a pandas frame exports its index too, after the columns.
    shape: Any = getattr(data, "shape", ())
    rows = [_validity(batch, batch.offset, batch.length) for batch in batches]
    columns = []
    for k in range(shape[1] if len(shape) == 2 else schema.n_children):
        field = schema.child(k)
        found = _column(
            field.name, field, [(one.child(k), one.offset, one.length) for one in batches]
        )
        if found.chunks and any(row is not None for row in rows):
            found.chunks = list(map(_within, rows, found.chunks))
        columns.append(found)
    if not columns:
        return plain.adopt(data, name)
    return tables.of_frame(columns, name, lambda kept, _: f"select({kept})")


def _ragged(name: str, schema: Any, arrays: list[Any]) -> Lists:
    kind, places, parts = _OFFSETS[schema.format], [], []
    for array in arrays if _column(None, schema.child(0), []).is_usable else ():
        view, count, skipped = array.view(), array.length, array.offset * kind.itemsize
        is_view = "v" in schema.format
        offsets = np.frombuffer(view.buffer(1), kind, count + (not is_view), skipped)
        if is_view:
            starts, ends = offsets, offsets + np.frombuffer(view.buffer(2), kind, count, skipped)
            low, high = 0, array.child(0).length
        else:
            low, high = int(offsets[0]), int(offsets[-1])
            offsets = offsets - low if low else offsets
            starts, ends = offsets[:-1], offsets[1:]
        if (present := _validity(array, array.offset, count, view)) is not None:
            ends = np.where(present, ends, starts)
        places.append((starts, ends))
        parts.append((array.child(0), low, high - low))
    found = _column(None, schema.child(0), parts)
    if not found.is_usable or found.type_name or found.categories is not None:
        raise InvalidTypeError(
            f"{name} is a column of lists of the type {found.type_name or 'category'}. Pass lists "
            "of numbers or times."
        )
    pairs = zip(found.chunks, places or [(np.empty(0, kind),) * 2], strict=True)
    chunks = [Rows(Input(*chunk, is_zoned=found.is_zoned), *place) for chunk, place in pairs]
    return Lists(np.empty((0, 0), object), chunks=chunks)


def _column(label: Any, field: Any, parts: list[tuple[Any, int, int]]) -> Column:
    """Each part is an array, and the start and the count of the elements to take from it."""
    if field.format in _NUMBERS and field.dictionary is None and field.metadata is None and parts:
        code = field.format  # The common case takes half the time without the tests below.
        return Column(label, [_numbers(code, one, one.offset + at, n) for one, at, n in parts])
    if field.dictionary is not None and field.flags & _IS_ORDERED and parts:
        return _ordered(label, parts)
    element = _element(field)
    code, _, zone = element.format.partition(":")
    if (extension := _extension(element)) not in (None, _BOOL8) or code not in _TYPES:
        return Column(label, [], type_name=extension or _OTHERS.get(code, f"{code!r}"))
    chunks = [_chunk(*part) for part in parts]
    is_list = chunks and chunks[0][0].ndim > 1
    chunks = chunks or [(np.empty(0, bool if extension else _TYPES[code]), None)]
    return Column(label, chunks, bool(zone), None, "list" if is_list else None)


def _ordered(label: Any, parts: list[tuple[Any, int, int]]) -> Column:
    declared = [array.dictionary for array, _, _ in parts]
    known = _column(
        label, declared[0].schema, [(one, 0, one.length) for one in declared[:1] if one.length]
    )
    lists = [
        nanoarrow.Array(one).to_pylist()
        if not known.chunks
        else _chunk(one, 0, one.length)[0].tolist()
        for one in declared
    ]
    if any(other != lists[0] for other in lists):
        return Column(label, [], type_name="dictionary, with another order in each chunk")
    codes = [_numbers(one.schema.format, one, one.offset + at, n) for one, at, n in parts]
    if not lists[0]:
        return Column(label, codes)
    categories, is_known = known.chunks[0] if known.chunks else (np.array(lists[0], object), None)
    found = tables.categorical(label, [_among(is_known, one) for one in codes], categories, True)
    found.is_zoned = known.is_zoned
    return found


def _extension(field: Any) -> str | None:
    if field.metadata is None:
        return None
    return dict(field.metadata.items()).get(b"ARROW:extension:name", b"").decode() or None


def _element(field: Any) -> Any:
    """The field of the elements. With a dictionary, a field's own format is that of its codes."""
    if field.format[:2] in (_FIXED_LIST, _RUNS) and _extension(field) in (None, _TENSOR):
        return _element(field.child(field.n_children - 1))
    return field if field.dictionary is None or _extension(field) else _element(field.dictionary)


def _chunk(array: Any, start: int, count: int) -> Chunk:
    field, start = array.schema, start + array.offset
    if field.n_children:
        return (_of_runs if field.format == _RUNS else _of_lists)(array, start, count)
    values, present = _numbers(field.format.partition(":")[0], array, start, count)
    if field.dictionary is None:
        return values != 0 if _extension(field) else values, present
    known, is_known = _chunk(array.dictionary, 0, array.dictionary.length)
    if not len(known):
        return np.zeros(count, known.dtype), np.zeros(count, bool)
    return known.take(values, 0, mode="clip"), _among(is_known, (values, present))[1]


def _among(is_known: Array | None, codes: Chunk) -> Chunk:
    """A dictionary may have nulls of its own."""
    if is_known is None:
        return codes
    present = is_known.take(codes[0], 0, mode="clip")
    return codes[0], present if codes[1] is None else present & codes[1]


def _numbers(code: str, array: Any, start: int, count: int) -> Chunk:
    dtype = _TYPES[code]
    if code == "n" or count == 0:
        return np.zeros(count, dtype), np.zeros(count, bool) if count else None
    view = array.view()
    buffer, present = view.buffer(1), _validity(array, start, count, view)
    if code == "b":
        return _bits(buffer, start, count), present
    if code == "tdD":
        return np.frombuffer(buffer, np.int32, count, 4 * start).astype(dtype), present
    return np.frombuffer(buffer, dtype, count, start * dtype.itemsize), present


def _bits(buffer: Any, start: int, count: int) -> Array:
    skipped = start % 8
    packed = np.frombuffer(buffer, _BYTE, (skipped + count + 7) // 8, start // 8)
    bits = np.unpackbits(packed, None, skipped + count, "little").view(_dtypes.BOOL)
    return bits[skipped:] if skipped else bits


def _validity(array: Any, start: int, count: int, view: Any = None) -> Array | None:
    if not (count and array.null_count and array.buffers[0]):
        return None
    present = _bits((view or array.view()).buffer(0), start, count)
    # The count of nulls is that of the whole array, and is -1 if it is unknown.
    is_sure = array.null_count > array.length - count
    return present if is_sure or not present[present.argmin()] else None


def _within(rows: Array | None, chunk: Chunk) -> Chunk:
    """A struct or a list that is null may have anything in its children."""
    if rows is None:
        return chunk
    values, present = chunk
    spread = np.broadcast_to(rows.reshape(-1, *[1] * (values.ndim - 1)), values.shape)
    return values, spread if present is None else spread & present


def _of_lists(array: Any, start: int, count: int) -> Chunk:
    """Lists of one length, or tensors of one shape."""
    width = int(array.schema.format.partition(":")[2])
    values, present = _chunk(array.child(0), start * width, count * width)
    shape, order = (width, *values.shape[1:]), None
    if _extension(array.schema):
        tensor = json.loads(dict(array.schema.metadata.items())[b"ARROW:extension:metadata"])
        shape, order = tensor["shape"], tensor.get("permutation")
    axes = [0, *(axis + 1 for axis in order or range(len(shape)))]
    values = values.reshape(count, *shape).transpose(axes)
    present = None if present is None else present.reshape(count, *shape).transpose(axes)
    return _within(_validity(array, start, count), (values, present))


def _of_runs(array: Any, start: int, count: int) -> Chunk:
    """A run-end encoded column has each run's value once, and the position where the run ends."""
    (ends, _), (values, present) = (_chunk(child, 0, child.length) for child in array.children)
    lengths = np.diff(ends.astype(np.int64).clip(start, start + count), prepend=start)
    return values.repeat(lengths, 0), None if present is None else present.repeat(lengths, 0)
