"""What an INDArray gains in Python, on either transport: NumPy can read it, and it prints."""

from typing import Any

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import Nd4jOpsError
from nd4jops._jvm.session import Session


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
