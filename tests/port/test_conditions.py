"""Ops that hold a `Condition`."""

import math
import pickle

import numpy as np
import pytest

from nd4jops import Conditions, Nd4jOpsError, index_reduce, legacy
from nd4jops._backends import jvm
from nd4jops._ops.conditions import FACTORIES
from nd4jops._port import translate
from tests.port.helpers import EXAMPLES, LARGEST, assert_same_calls, faults, ported

LAST_MATCH = EXAMPLES / "LastMatch.java"
X = np.array(
    [0.1, 0.1 + 1e-9, 0.1 - 1e-9, 0.1 + 9e-6, 0.11, -0.1, -3, 0, 1e300, math.inf, math.nan]
)
LACKING = {"0.9.1": ("absEquals", "isFinite", "notFinite")}
LACKING["0.7.2"] = (*LACKING["0.9.1"], *(name for name in FACTORIES if name.startswith("abs")))


@pytest.mark.parametrize("version", LACKING)
def test_every_condition_applies_as_in_java(version):
    cls, op_class = (
        translate(LAST_MATCH, version=version).load(),
        jvm.OpClass(LAST_MATCH, None, version),
    )
    names = [name for name in FACTORIES if name not in LACKING[version]]
    conditions = [getattr(Conditions, n)(*[0.1] * (not n.startswith("is"))) for n in names]
    conditions.append(
        Conditions.notEquals(0) | ~Conditions.lessThanOrEqual(0.1) & ~Conditions.isNan()
    )
    columns = np.zeros(len(X)), np.full(len(X), -1), X, np.full(len(X), 7)
    for condition in conditions:
        java, op = jvm.JavaOp(op_class, [condition]), cls(condition=condition)
        assert_same_calls(java, op, "update", "double,int,double,int", *columns)


def test_a_ported_condition_compiles_and_pickles():
    condition = legacy.as_in_java(Conditions.notEquals(2) | Conditions.epsEquals(5))
    op = translate(LAST_MATCH).load()(condition=condition)
    assert index_reduce(op, [[2, 2, 3], [5.000001, 1, 1], [1, 1, 1]], axis=1).index.tolist() == [
        1,
        0,
        -1,
    ]
    assert pickle.loads(pickle.dumps(condition)).apply(2)


def test_an_inverted_condition_is_pointed_out():
    members = "static final Condition SET = Conditions.notEquals(0);"
    port = ported("return SET.apply(x) ? xIdx : accumIdx;", members)
    assert "line 5: ND4J's notEquals is inverted" in faults(port)[0]
    assert index_reduce(port.load()(), [1.0, 0.0, 1.0], backend="reference").index == 1


def test_a_subclass_of_firstindex_with_its_own_update():
    members = "MyOp(INDArray x, double t) { super(x, new LessThan(t)); }"
    port = ported(
        "return condition.apply(x) && x < compare - 1 ? xIdx : accumIdx;", members, "FirstIndex"
    )
    assert index_reduce(port.load()(t=5), [0.0, 3, 4.5], backend="reference").index == 1
    assert "that of FirstIndex" in port.warnings[-1]


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("if (Conditions.isNan().apply(x)) return accumIdx;", "in a field or a constant"),
        (
            "Condition alias = gate; if (alias.apply(x)) return accumIdx;",
            "in a field or a constant",
        ),
        ("if (gate.apply(new ComplexDouble(x, 1))) return accumIdx;", "Apply it to a real number"),
    ],
)
def test_conditions_that_are_refused(statement, reason):
    with pytest.raises(Nd4jOpsError, match=f"line 3: .*{reason}"):
        ported(f"{statement} {LARGEST}", "Condition gate = Conditions.isNan();")
