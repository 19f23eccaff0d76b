"""The `groups` argument."""

from dataclasses import replace
from typing import Any

import numpy as np

from nd4jops._backends.grouping import Grouping
from nd4jops._functions.arguments import normalise_axes
from nd4jops._inputs import Input, labels
from nd4jops._inputs.codes import adopt_codes


def by_group(backend: Any, groups: Any) -> Any:
    """What a function passes on as its back end."""
    return backend if groups is None else Grouping(backend, *adopt_codes(groups))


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
