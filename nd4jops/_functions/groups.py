"""The `groups` argument."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from nd4jops._backends import choose
from nd4jops._backends.base import Reduction
from nd4jops._backends.grouping import Grouping
from nd4jops._functions.arguments import normalise_axes
from nd4jops._inputs import Input, labels
from nd4jops._inputs.codes import adopt_codes
from nd4jops._ops.builtins import ARGMAX


def by_group(backend: Any, groups: Any) -> Any:
    """What a function passes on as its back end."""
    if groups is None:
        return backend
    codes, count, argsort = adopt_codes(groups)
    return Grouping(
        backend, codes, count, argsort and functools.cache(lambda: _order(codes, count, argsort))
    )


def _order(codes: Input, count: int | None, argsort: Any) -> Any:
    """The codes that are used, in the order of their values. A search finds an element of each."""
    anything = np.broadcast_to(np.float32(0), codes.shape)
    request = Reduction(op=ARGMAX, x=anything, axes=(0,))
    _, found = choose(Grouping("native", codes, count)).answer(request)
    used = np.flatnonzero(found >= 0)
    return used[argsort(found[used])]


def lined_up(grouping: Grouping, x: Input, axis: Any, ndim: int) -> Grouping:
    """With the codes in the order of x's labels. A column beside a frame may cover all its axes."""
    axes = normalise_axes(axis, ndim)
    codes = labels.lined_up(grouping.codes, "groups", x, axes, False)
    if codes.ndim == len(axes) > grouping.codes.ndim:
        codes = Input(np.broadcast_to(codes.values, [x.shape[axis] for axis in axes]))
    return replace(grouping, codes=codes)


def may_borrow(backend: Any) -> bool:
    """Whether it is left to us to choose, with codes that lie in CPU memory."""
    is_free = type(backend) is Grouping and backend.backend is None
    return is_free and type(backend.codes.values) is np.ndarray
