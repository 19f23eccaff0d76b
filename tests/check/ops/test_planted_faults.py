"""Faults planted in ports of the examples are caught, on a few elements."""

import functools

import pytest

import nd4jops
from tests.check.helpers import java, planted, run_pasted
from tests.hard_use.support import soak_except

FAULTS = [
    # A tie broken the other way
    ("LastMax", "x >= accum", "x > accum"),
    ("ClosestTo", "self.op(x) < accum", "self.op(x) <= accum"),
    ("ClosestTo", "distance <= self.tolerance", "distance < self.tolerance"),
    ("LargestGap", "self.op(x, y) > accum", "self.op(x, y) >= accum"),
    ("FirstAbove", "x > self.threshold", "x >= self.threshold"),
    ("RecordByMargin", "x > accum + self.margin", "x >= accum + self.margin"),
    # A lost abs
    ("ClosestTo", "abs(x - self.target)", "x - self.target"),
    ("LargestGap", "abs(x - y)", "x - y"),
    ("WorstRelativeError", "jm.max(abs(y),", "jm.max(y,"),
    ("QuietestInFloat", "return abs(", "return ("),
    # A wrong zero
    ("LastMax", "-math.inf", "0.0"),
    ("LastMax", "-math.inf", "-1.7976931348623157e308"),
    ("MinValueMax", "5e-324", "-1.7976931348623157e308"),
    ("MinValueMax", "5e-324", "2.2250738585072014e-308"),
    ("PolynomialPeak", "-DOUBLE_MAX_VALUE", "-math.inf"),
    # Python's arithmetic for Java's
    (
        "HighestBucket",
        "jm.idiv(jm.wrap(jm.round(value)), self.width)",
        "jm.wrap(jm.round(value)) // self.width",
    ),
    ("HighestBucket", "jm.round(value)", "jm.saturate(value, 64)"),
    ("HighestBucket", "jm.wrap(jm.round(value))", "jm.round(value)"),
    ("LargestDigitSum", "jm.irem(number, BASE)", "number % BASE"),
    ("LargestDigitSum", "jm.saturate(x, 64)", "jm.saturate(math.floor(x), 64)"),
    ("LargestDigitSum", "jm.saturate(x, 64)", "jm.saturate(x, 32)"),
    ("QuietestInFloat", "jm.float32(x), xIdx", "x, xIdx"),
    ("SampleNonZero", "jm.ushr(bits, 29, 64)", "bits >> 29"),
    # A threshold off by a little
    ("FirstAbove", "x > self.threshold", "x > self.threshold + 1e-9"),
    ("RecordByMargin", "accum + self.margin", "accum + self.margin * 0.999999"),
    ("WorstRelativeError", "self.floor))", "self.floor * 1.0001))"),
    ("FirstEqual", "x == y", "abs(x - y) < 1e-12"),
    # A lost case
    ("FiniteMin", "math.isnan(x) or math.isinf(x)", "math.isnan(x)"),
    ("WorstRelativeError", "math.isnan(error)", "False"),
    ("FirstEqual", "accumIdx >= 0", "accumIdx > 0"),
    ("BestByMode", "# falls through", "return value"),
    # In a method that no run on real numbers calls
    ("LargestGap", "second > first", "second >= first"),
    ("FarthestFrom", "complex(self.re, self.im)", "complex(self.re, -self.im)"),
]
ONE_OF_EACH_KIND = [FAULTS[k] for k in (0, 7, 10, 15, 23, 29, -2, -1)]


@functools.cache
def report_on(name, right, wrong):
    return nd4jops.crosscheck(planted(name, right, wrong), against=java(name))


@pytest.mark.parametrize(("name", "right", "wrong"), soak_except(ONE_OF_EACH_KIND, FAULTS))
def test_is_caught_on_a_few_elements(name, right, wrong):
    report = report_on(name, right, wrong)
    assert not report.ok and not report.known_faults
    first = report.mismatches[0]
    if (name, right, wrong) in FAULTS[-2:]:
        assert first.x is None
    else:
        assert first.x.size <= 4, str(report)


@pytest.mark.parametrize("fault", [FAULTS[0], FAULTS[7], FAULTS[15], *FAULTS[-2:]])
def test_the_pasted_tests_fail_until_it_is_fixed(fault):
    name = fault[0]
    for mismatch in report_on(*fault).mismatches:
        with pytest.raises(AssertionError):
            run_pasted(mismatch, **{name: type(planted(*fault))})
        run_pasted(mismatch, **{name: type(planted(name))})


def test_shows_the_answers_and_the_call_at_which_they_part():
    mismatch = report_on("FirstAbove", "x > self.threshold", "x >= self.threshold").mismatches[0]
    assert mismatch.x.tolist() == [0.5]
    indices = {side: answer.index for side, answer in mismatch.answers.items()}
    assert indices == {"Java": -1, "plain loop": 0}
    assert "Python: update(0.0, -1, 0.5, 0) -> 0" in str(mismatch)
    assert "Java: update(0.0, -1, 0.5, 0) -> -1" in str(mismatch)


def test_the_seed_makes_it_repeatable():
    fault = FAULTS[15]
    again = nd4jops.crosscheck(planted(*fault), against=java(fault[0]), seed=0)
    assert str(again) == str(report_on(*fault))
