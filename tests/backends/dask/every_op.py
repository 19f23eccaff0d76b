"""One call of each op, built-in and users', for arrays of shape (6, 4)."""

import numpy as np

import nd4jops
from nd4jops import Conditions
from tests.backends.dask.ops import Above, NaiveMax, fill_forward

X = np.arange(24.0).reshape(6, 4) * 7 % 11
RESETS = np.arange(4) == 2

#: Those that give only indices.
SEARCHES = {
    "argmax": lambda x: nd4jops.argmax(x),
    "argmin": lambda x: nd4jops.argmin(x, 0, keepdims=True),
    "argamax": lambda x: nd4jops.argamax(x, 1, ties="last"),
    "argamin": lambda x: nd4jops.argamin(x, keepdims=True),
    "argmax with a mask": lambda x: nd4jops.argmax(x, 0, where=x < 9),
    "argminmax": lambda x: nd4jops.argminmax(x, 0),
    "first_index": lambda x: nd4jops.first_index(x, Conditions.greaterThan(8)),
    "last_index": lambda x: nd4jops.last_index(x, Conditions.equals(3), 0),
}
SUMS = {
    "cumsum": lambda x: nd4jops.cumsum(x),
    "cumsum with resets": lambda x: nd4jops.cumsum(x, 1, resets=RESETS),
    "cumsum with a mask": lambda x: nd4jops.cumsum(x, 0, where=~RESETS),
    "cumprod": lambda x: nd4jops.cumprod(x, 0, include_initial=True),
    "linear_recurrence": lambda x: nd4jops.linear_recurrence(-1, x, initial=np.arange(4)),
}
#: Those whose results have the type of the input.
KEEPERS = {
    "index_reduce": lambda x: nd4jops.index_reduce(nd4jops.IMax(), x),
    "index_scan": lambda x: nd4jops.index_scan(nd4jops.IMin(), x, axis=1),
    "cummax": lambda x: nd4jops.cummax(x, None),
    "cummax with flags": lambda x: nd4jops.cummax(x, 1, where=x < 9, resets=RESETS),
    "cummin": lambda x: nd4jops.cummin(x, 0, reverse=True),
    "a user's reduction": lambda x: nd4jops.index_reduce(NaiveMax(), x, axis=0),
    "a user's reduction in order": lambda x: nd4jops.index_reduce(Above(0.5), x),
    "a user's running op": lambda x: nd4jops.index_scan(NaiveMax(), x),
    "scan": lambda x: nd4jops.scan(fill_forward, x, None),
    "scan_associative": lambda x: nd4jops.scan_associative(lambda a, b: a + b, x, axis=1),
}
EVERY_OP = {
    **SEARCHES,
    **SUMS,
    **KEEPERS,
    "logcumsumexp": lambda x: nd4jops.logcumsumexp(x, 0, dtype="f4"),
    "coords": lambda x: nd4jops.index_reduce(nd4jops.IAMax(), x).coords,
}


def every_result(x):
    results = [call(x) for call in EVERY_OP.values()]
    return [part for one in results for part in (one if isinstance(one, tuple) else [one])]
