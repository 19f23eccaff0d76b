"""The lazily loaded names of __init__.py, for type checkers and editors."""

from nd4jops import javamath as javamath, jvm as jvm, legacy as legacy, testing as testing
from nd4jops._check import crosscheck as crosscheck
from nd4jops._classes import (
    ArgAmax as ArgAmax,
    ArgAmin as ArgAmin,
    ArgMax as ArgMax,
    ArgMin as ArgMin,
    BaseIndexAccumulation as BaseIndexAccumulation,
    BooleanIndexing as BooleanIndexing,
    CumProd as CumProd,
    CumSum as CumSum,
    CumsumOperation as CumsumOperation,
    CumsumParam as CumsumParam,
    FirstIndex as FirstIndex,
    IAMax as IAMax,
    IAMin as IAMin,
    IMax as IMax,
    IMin as IMin,
    IndexAccumulation as IndexAccumulation,
    LastIndex as LastIndex,
    Nd4j as Nd4j,
    Op as Op,
    ParallelExecutor as ParallelExecutor,
    index_op as index_op,
)
from nd4jops._errors import Nd4jOpsError as Nd4jOpsError, Nd4jOpsWarning as Nd4jOpsWarning
from nd4jops._files import load as load, save as save
from nd4jops._functions.associative import scan_associative as scan_associative
from nd4jops._functions.laws import check_laws as check_laws
from nd4jops._functions.reductions import (
    argamax as argamax,
    argamin as argamin,
    argmax as argmax,
    argmin as argmin,
    argminmax as argminmax,
    first_index as first_index,
    index_reduce as index_reduce,
    last_index as last_index,
)
from nd4jops._functions.result import IndexResult as IndexResult
from nd4jops._functions.scans import (
    cummax as cummax,
    cummin as cummin,
    cumprod as cumprod,
    cumsum as cumsum,
    index_scan as index_scan,
    linear_recurrence as linear_recurrence,
    logcumsumexp as logcumsumexp,
)
from nd4jops._functions.user_scan import scan as scan
from nd4jops._ops.conditions import Conditions as Conditions
from nd4jops._port import port as port

__version__: str
