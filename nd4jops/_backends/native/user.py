"""Users' index ops and scan functions, compiled. Importing this loads Numba."""

from nd4jops._engine.jit.index_ops import index_scan, reduce
from nd4jops._engine.jit.scans import scan

__all__ = ["index_scan", "reduce", "scan"]
