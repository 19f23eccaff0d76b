"""ND4J's index accumulations and scans, on parallel kernels or on a real ND4J.

>>> import nd4jops
>>> int(nd4jops.argamax([2.0, -7.0, 5.0]))
1
>>> nd4jops.cumsum([1, 2, 3], reverse=True)
array([6, 5, 3])
"""

import importlib
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that a program pays only for the parts that it calls.
_EXPORTS = {
    "_errors": "Nd4jOpsError Nd4jOpsWarning",
    "_ops.conditions": "Conditions",
    "_functions.result": "IndexResult",
    "_functions.reductions": (
        "argmax argmin argamax argamin argminmax first_index last_index index_reduce"
    ),
    "_functions.scans": "cumsum cumprod logcumsumexp cummax cummin index_scan linear_recurrence",
    "_functions.user_scan": "scan",
    "_functions.associative": "scan_associative",
    "_functions.laws": "check_laws",
    "_classes": (
        "Op IndexAccumulation BaseIndexAccumulation index_op IMax IMin IAMax IAMin FirstIndex "
        "LastIndex ArgMax ArgMin ArgAmax ArgAmin CumSum CumProd BooleanIndexing Nd4j "
        "ParallelExecutor CumsumOperation CumsumParam"
    ),
    "_files": "load save",
    "_check": "crosscheck",
    "_port": "port",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
_SUBMODULES = ("javamath", "jvm", "legacy", "testing")

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES, "__version__"]
