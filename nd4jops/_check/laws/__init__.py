"""The law check: whether splitting could change the answer of an op or a function."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nd4jops._check.laws.findings import Report
from nd4jops._check.laws.index_ops import check_op
from nd4jops._check.laws.scans import check_function
from nd4jops._dtypes import FLOAT64, INT64
from nd4jops._errors import InvalidTypeError, Nd4jOpsError, names_errors
from nd4jops._user.linking.overloads import accepts, declarations
from nd4jops._user.linking.values import TupleForm
from nd4jops._user.plain.patience import Patience
from nd4jops._user.rules.identity import users_classes
from nd4jops._user.rules.index_rule import IndexRule
from nd4jops._user.rules.resolve import forms, refuse_missing_update, require_rule
from nd4jops._user.rules.scan_rule import Leaf, ScanRule, as_part
from nd4jops._user.rules.user_rule import UserRule


@names_errors
def check_laws(op_or_fn: Any) -> Report:
    """Search for the smallest input on which splitting changes the answer.

    It takes an index op, or a function of two elements for `scan`, and needs no compilation.
    Finding nothing is evidence, not proof.

    >>> report = check_laws(lambda total, x: max(0.0, total + x))
    >>> report.ok, report.counterexample.x
    (False, [0.0, -1.0, 1.0])
    """
    is_op = isinstance(op_or_fn, IndexRule | type)
    if not is_op and callable(op_or_fn) and accepts(op_or_fn, 2):
        return check_function(_scan_rule(op_or_fn))
    op = require_rule(op_or_fn)
    names = ("updateComplex", "updateComplexPairwise")
    has_complex = any(declarations(users_classes(op), name) for name in names)
    rules = [
        UserRule(op, pairwise, is_complex)
        for is_complex in (False, True)[: 1 + has_complex]
        for pairwise in forms(op, is_complex)
    ]
    if not rules:
        refuse_missing_update(op, False)
    _require_working(rules[0])
    for rule in rules:
        if not (report := check_op(rule)).ok:
            break
    return report


def _require_working(rule: UserRule) -> None:
    """The search skips inputs on which the op fails, so one that always fails would pass."""

    def run(element: tuple[Any, ...]) -> None:
        rule.takes(*rule.start, element, 0)
        rule.takes(rule.value_of(element), 0, element, 7)

    rule.refuse_truth_values()
    errors = []
    for number in (1.0, 0.5, -2.0, 100.0, *rule.constants):
        element = (complex(number) if rule.is_complex else number,) * (1 + rule.pairwise)
        try:
            with np.errstate(all="ignore"):
                Patience().attempt(run, element)
            return
        except Nd4jOpsError as error:
            errors.append(error)
    raise errors[0]


def _scan_rule(fn: Any) -> ScanRule:
    """The function, with the simplest form of element that it takes and gives back."""
    errors = []
    for form in _forms():
        rule = ScanRule(fn, form)
        element = [as_part(np.full(leaf.shape, 2), leaf) for leaf in rule.leaves]
        try:
            with np.errstate(all="ignore"):
                Patience().attempt(rule.combine, element, element)
            return rule
        except Nd4jOpsError as error:
            errors.append(error)
    raise InvalidTypeError(
        "the function takes neither numbers, tuples of numbers nor small matrices, so there is "
        f"nothing to try it on. Call scan, which is right for any function. On numbers, {errors[0]}"
    ) from errors[0]


def _forms() -> Iterator[Any]:
    matrix, vector = (2, 2), (2,)
    tuples: list[list[tuple[int, ...]]] = [[()] * count for count in range(2, 17)]
    tuples += [[matrix, vector], [matrix, matrix]]
    for dtype in (FLOAT64, INT64):
        yield Leaf("elems", dtype)
        for shapes in tuples:
            leaves = (Leaf(f"elems[{i}]", dtype, shape) for i, shape in enumerate(shapes))
            yield TupleForm(tuple, tuple(leaves))
        for shape in (matrix, (3, 3), vector, (3,), (4,)):
            yield Leaf("elems", dtype, shape)
