"""Cross-checks as assertions, for your own test suite."""

from collections.abc import Iterable as _Iterable
from os import PathLike as _PathLike
from typing import Any as _Any

from nd4jops._check.dispatch import crosscheck as _crosscheck
from nd4jops._errors import names_errors as _names_errors

__all__ = ["assert_matches_jvm"]


@_names_errors
def assert_matches_jvm(
    op: _Any,
    x: _Any = None,
    y: _Any = None,
    *,
    axis: _Any = None,
    against: _Any = "jvm",
    seed: int = 0,
    like: _Any = None,
    cases: _Iterable[_Any] | None = None,
    record: str | _PathLike[str] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> None:
    """Raise `AssertionError`, with the report as its message, if `crosscheck` is not ok.

    The arguments are those of `crosscheck`. As `against`, pass the Java op from `load_op` for a
    port, and the Java method, the model or their recording for a rewrite. A known fault of ND4J
    fails it only on your own `x`.

    >>> import nd4jops
    >>> assert_matches_jvm(nd4jops.cumsum, [[1.0, 2.0], [3.0, 4.0]], axis=0)
    """
    __tracebackhide__ = True
    report = _crosscheck(
        op,
        x,
        y,
        axis=axis,
        against=against,
        seed=seed,
        like=like,
        cases=cases,
        record=record,
        rtol=rtol,
        atol=atol,
    )
    if not report.ok:
        raise AssertionError(str(report))
