"""ND4J's index accumulations and scans, on parallel kernels or on a real ND4J.

>>> import nd4jops
>>> int(nd4jops.argamax([2.0, -7.0, 5.0]))
1
>>> nd4jops.cumsum([1, 2, 3], reverse=True)
array([6, 5, 3])
"""

import lazy_loader as _lazy_loader

__version__ = "0.3.0"

# The names in __init__.pyi load on first use, so that a program pays only for what it calls.
__getattr__, __dir__, _names = _lazy_loader.attach_stub(__name__, __file__)
# A star import brings in no submodules.
__all__ = [name for name in _names if name not in ("javamath", "jvm", "legacy", "testing")]
