"""ND4J's vocabulary, camelCase as in Java. The arithmetic is in the rules and the functions."""

from nd4jops._classes.accumulation import BaseIndexAccumulation, IndexAccumulation
from nd4jops._classes.builtin import (
    ArgAmax,
    ArgAmin,
    ArgMax,
    ArgMin,
    FirstIndex,
    IAMax,
    IAMin,
    IMax,
    IMin,
    LastIndex,
)
from nd4jops._classes.cumulative import CumProd, CumSum, CumsumOperation, CumsumParam
from nd4jops._classes.decorator import index_op
from nd4jops._classes.executor import ParallelExecutor
from nd4jops._classes.factory import BooleanIndexing, Nd4j
from nd4jops._classes.op import Op

__all__ = [
    "ArgAmax",
    "ArgAmin",
    "ArgMax",
    "ArgMin",
    "BaseIndexAccumulation",
    "BooleanIndexing",
    "CumProd",
    "CumSum",
    "CumsumOperation",
    "CumsumParam",
    "FirstIndex",
    "IAMax",
    "IAMin",
    "IMax",
    "IMin",
    "IndexAccumulation",
    "LastIndex",
    "Nd4j",
    "Op",
    "ParallelExecutor",
    "index_op",
]
