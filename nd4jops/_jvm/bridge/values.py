"""The values that users' Java takes and gives. Each travels as its kind and its content.

nd4jops.bridge.Arguments reads them, and nd4jops.bridge.Values writes them.
"""

import base64
import numbers
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError, InvalidValueError, UnsupportedError
from nd4jops._jvm.bridge import wire
from nd4jops._jvm.bridge.session import Session
from nd4jops._ops.conditions import DEFAULT_EPS, Combination, Comparison, Condition

Tagged = tuple[str, Any]

_SEQUENCES = list, tuple, range, set, frozenset
#: What needs no help from the caller of `tagged`.
PLAIN = type(None), numbers.Real, str, os.PathLike, Mapping, Condition, *_SEQUENCES


def tagged(value: Any, special: Callable[[Any], Tagged | None] = lambda value: None) -> Tagged:
    """`special` is asked first about each value and each of its parts."""
    value = value.item() if isinstance(value, np.generic) else value
    if found := special(value):
        return found
    if isinstance(value, np.ndarray):
        return tagged(value.tolist(), special)
    if value is None:
        return "none", ""
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise InvalidValueError(f"{value} does not fit a Java long. Pass it as a float.")
    for kind in (bool, int, str):
        if isinstance(value, kind):
            return kind.__name__, kind(value)
    if isinstance(value, numbers.Real):
        return "float", float(value)
    if isinstance(value, os.PathLike):
        return "path", [os.fsdecode(value), os.path.abspath(os.fsdecode(value))]
    if isinstance(value, Mapping):
        return "map", [tagged(part, special) for item in value.items() for part in item]
    if isinstance(value, _SEQUENCES):
        return "list", [tagged(item, special) for item in value]
    if isinstance(value, Combination):
        return value.logic, [tagged(part) for part in value.parts]
    if isinstance(value, Comparison) and isinstance(value.value, numbers.Real):
        if value.eps != DEFAULT_EPS:
            raise UnsupportedError(
                f"Java would get {value!r} without its eps. Pass the eps as an argument of its own."
            )
        return "condition", [value.test, float(value.value)]
    raise InvalidTypeError(
        f"cannot pass {value!r} to Java. Pass numbers, booleans, strings, paths, conditions, or "
        "lists or dicts of those."
    )


def untagged(value: Tagged, arrays: list[Array], session: Session) -> Any:
    """A result, which names its INDArrays by their positions in `arrays`."""
    kind, content = value
    if kind == "plain":
        return content
    if kind == "array":
        return arrays[content]
    if kind == "java":
        return session.bridge.take(content)
    if kind == "numbers":
        dtype = wire.dtype_named(content[0])
        return np.frombuffer(base64.b64decode(content[1]), dtype.newbyteorder(">")).astype(dtype)
    if kind == "map":
        pairs = [[untagged(part, arrays, session) for part in pair] for pair in content]
        return {tuple(key) if type(key) is list else key: item for key, item in pairs}
    items = [untagged(item, arrays, session) for item in content]
    is_table = kind == "table" and all(type(item) is np.ndarray for item in items)
    return np.array(items) if is_table and len({item.shape for item in items}) == 1 else items
