"""The public names. __init__.py loads them from this list, and type checkers read it too."""

from . import javamath as javamath, jvm as jvm, legacy as legacy, testing as testing
from ._check.dispatch import crosscheck as crosscheck
from ._check.laws import check_laws as check_laws
from ._classes import (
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
from ._errors import Nd4jOpsError as Nd4jOpsError, Nd4jOpsWarning as Nd4jOpsWarning
from ._files import load as load, save as save
from ._functions.associative import scan_associative as scan_associative
from ._functions.reductions import (
    argamax as argamax,
    argamin as argamin,
    argmax as argmax,
    argmin as argmin,
    argminmax as argminmax,
    first_index as first_index,
    index_reduce as index_reduce,
    last_index as last_index,
)
from ._functions.result import IndexResult as IndexResult
from ._functions.scans import (
    cummax as cummax,
    cummin as cummin,
    cumprod as cumprod,
    cumsum as cumsum,
    index_scan as index_scan,
    linear_recurrence as linear_recurrence,
    logcumsumexp as logcumsumexp,
)
from ._functions.top import top_k as top_k
from ._functions.user_scan import scan as scan
from ._models.model import load_model as load_model
from ._ops.conditions import Conditions as Conditions
from ._port import port as port

__version__: str
