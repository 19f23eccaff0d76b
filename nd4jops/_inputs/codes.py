"""The codes of groups: integers, or the places of a categorical's values among its categories."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nd4jops import _inputs
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError
from nd4jops._inputs.adopted import Input


class Codes(NamedTuple):
    #: One array, with -1 for each gap.
    codes: Input
    #: Of the categories, if there are any.
    size: int | None = None
    #: If the codes mean nothing to the caller: the order of the values at some positions.
    argsort: Callable[[Array], Array] | None = None


def adopt_codes(data: Any) -> Codes:
    if type(data) is np.ndarray and data.dtype.kind == "i":
        return Codes(Input(data))
    categorical: Any = getattr(_inputs.adapter_of(type(data)), "categorical", None)
    if categorical and (found := categorical(data)):
        return Codes(*found)
    try:
        codes = _inputs.adopt(data, "groups").joined("groups")
    except InvalidTypeError as error:
        raise _not_integers(getattr(data, "dtype", None) or type(data).__name__) from error
    values, kind = codes.values, str(getattr(codes.values, "dtype", type(data).__name__))
    if type(values) is np.ndarray and not values.size:
        values = values.astype(np.int64)
    elif not kind.removeprefix("torch.").lstrip("<>").startswith(("i", "u")):
        raise _not_integers(kind)
    return Codes(Input(with_gaps(values, codes.present), None, codes.labels))


def with_gaps(codes: Any, present: Array | None) -> Any:
    if present is None:
        return codes
    if codes.dtype.kind == "u":  # One beyond int64 is still refused as too large.
        codes = codes.clip(0, min(np.iinfo(codes.dtype).max, 2**63 - 1)).astype(np.int64)
    return np.where(present, codes, -1)


def _not_integers(kind: Any) -> InvalidTypeError:
    return InvalidTypeError(
        f"groups has type {kind}. Pass integer codes or a categorical column, as from "
        "labels, groups = np.unique(groups, return_inverse=True), or pandas.Categorical(groups) "
        "if some are missing."
    )
