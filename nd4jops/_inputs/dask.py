"""Dask's collections, which stay lazy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nd4jops._inputs import is_masked_array
from nd4jops._inputs.adopted import Input


@dataclass(slots=True)
class _MaskedChunks(Input):
    source: Any = None

    def filled(self, name: str) -> Any:
        """Only a computed chunk can tell whether it has masked elements, and is refused then."""
        return self.source


def adopt(data: Any, name: str) -> Input:
    if not is_masked_array(getattr(data, "_meta", None)):
        return Input(data)
    values = data.map_blocks(np.ma.getdata, meta=np.ma.getdata(data._meta))
    hidden = data.map_blocks(np.ma.getmaskarray, meta=np.ma.getmaskarray(data._meta))
    return _MaskedChunks(values, ~hidden, is_masked=True, source=data)
