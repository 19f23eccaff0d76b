"""Users' index ops and scan functions, compiled. Importing this loads Numba."""

from nd4jops._backends.native.user_index import index_scan, reduce
from nd4jops._backends.native.user_scan import scan

__all__ = ["index_scan", "reduce", "scan"]
