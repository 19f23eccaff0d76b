"""NumPy's masked arrays."""

from typing import Any

import numpy as np

from nd4jops._inputs.adopted import Input


def adopt(data: Any, name: str) -> Input:
    values, mask = np.asarray(data), data.mask
    # `argmax` stops at the first that is set, and takes a third of the time of `any` to start.
    has_gaps = values.dtype.names is None and mask.size and mask.item(mask.argmax())
    return Input(values, np.asarray(~mask) if has_gaps else None, None, True)
