"""What an INDArray gains in Python, on either transport: NumPy can read it, and it prints."""

from typing import Any

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import Nd4jOpsError
from nd4jops._jvm.bridge.session import Session


def as_array(session: Session, array: Any, dtype: Any, copy: bool | None) -> Array:
    elements = session.to_numpy(array)
    return np.array(elements, dtype, copy=copy if session.shares_memory else None)


def show(session: Session, array: Any) -> str:
    try:
        elements = session.to_numpy(array)
    except Nd4jOpsError as error:
        return f"<INDArray: {error}>"
    start = f"<INDArray {elements.dtype} {elements.shape} "
    return f"{start}{np.array2string(elements, separator=', ', prefix=start)}>"


def call_numpy(array: Any, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
    """As `__array_function__`. Or `np.std` would call Java's `std`, which divides by n - 1."""

    def read(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(read, value))
        is_indarray = getattr(type(value), "__array_function__", None) is call_numpy
        return np.asarray(value) if is_indarray else value

    return function(*read(arguments), **{name: read(value) for name, value in keywords.items()})
