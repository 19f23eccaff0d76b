"""Whatever a simulated fault does to an answer, the table of faults has warned of it."""

import os

import numpy as np
import pytest

from nd4jops._check.builtins import builtin_inputs
from nd4jops._check.builtins.builtin_inputs import Breadth
from nd4jops._check.builtins.simulation import Simulation
from nd4jops._check.trial.loop import quietly, same
from nd4jops._dtypes import widened
from nd4jops._jvm.bridge.wire import holdable
from nd4jops._nd4j import faults
from nd4jops._nd4j.calls import Nd4jCall
from nd4jops._nd4j.versions import LEGACY, VERSIONS
from nd4jops._ops.conditions import Comparison
from nd4jops._slices import slice_length

SEEDS = range(1 + int(os.environ.get("ND4JOPS_TEST_EXAMPLES", 0)) // 100)


def runs(op, version, case):
    x, condition = case.x, case.options.get("condition")
    if x.dtype.kind == "c" or not 0 < x.size < 5000 or {"nan", "ties"} & set(case.options):
        return False
    if version in LEGACY and x.dtype.name not in ("float32", "float64"):
        return False
    return isinstance(condition, Comparison) if op in faults.MATCHES else x.dtype != bool


def as_call(op, version, case, answer):
    x = holdable(case.x)
    x = x.astype(widened(x.dtype)) if op.startswith("cum") else x
    return Nd4jCall(
        version, op, x, slice_length(x.shape, case.axes), answer, case.options.get("condition")
    )


def is_rounding(op, case, one, other):
    scale = abs(case.x.astype(float)).sum() if op == "cumsum" else 0
    return one.dtype == np.float32 and np.allclose(one, other, 1e-3, 1e-4 * scale, equal_nan=True)


@pytest.mark.parametrize("op", ["argmax", "argamax", "argamin", "first_index", "cumsum", "cumprod"])
def test_the_suspects_alone_give_the_answer_of_all_the_faults(op):
    kinds = {faults.of(version, op): version for version in VERSIONS}
    changed = 0
    with quietly():
        cases = [c for seed in SEEDS for c in builtin_inputs.generated(op, {}, seed, Breadth.FULL)]
        for every, version in kinds.items():
            for case in filter(lambda case: runs(op, version, case), cases):
                theirs = Simulation(op, version, case, every).predict()[-1]
                if same(theirs, Simulation(op, version, case, ()).predict()[0]).all():
                    continue
                suspects = faults.suspects(as_call(op, version, case, theirs))
                warned_of = Simulation(op, version, case, suspects).predict()
                assert any(
                    same(one, theirs).all() or is_rounding(op, case, one, theirs)
                    for one in warned_of
                ), f"{version}: {case.describe()}"
                changed += bool(suspects)
    assert changed > 2
