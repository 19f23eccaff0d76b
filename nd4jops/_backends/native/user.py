"""Users' index ops and scan functions, compiled. The chunk functions are for the Dask back end."""

from nd4jops._backends.native.user_index import (
    fold_chunk,
    index_scan,
    index_scan_chunk,
    merge_states,
    needs_serial,
    reduce,
    result_of,
)
from nd4jops._backends.native.user_scan import (
    carry_after,
    merge_carries,
    scan,
    scan_chunk,
    total_of,
)

__all__ = [
    "carry_after",
    "fold_chunk",
    "index_scan",
    "index_scan_chunk",
    "merge_carries",
    "merge_states",
    "needs_serial",
    "reduce",
    "result_of",
    "scan",
    "scan_chunk",
    "total_of",
]
