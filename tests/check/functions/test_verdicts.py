"""Right rewrites pass and wrong ones do not, whatever rounding does to either."""

import os

import numpy as np
import pytest

from nd4jops import crosscheck
from tests.check.functions.pairs import HOPELESS, RIGHT, SECONDS, SERIES, WRONG, f4

SEEDS = range(20 if "ND4JOPS_TEST_EXAMPLES" in os.environ else 1)
# On the sample itself these give the right answer.
NEEDS_OTHER_INPUTS = {"an epsilon under the root", "only the sample's length"}
# On a column such as [1e-8, 1, -1] one order of summing keeps the 1e-8, and no nudge shows that.
ALARMS_ON_SOME_SEEDS = {"the mean of scores"}


@pytest.fixture(autouse=True)
def fewer_inputs(monkeypatch):
    if len(SEEDS) == 1:
        monkeypatch.setattr("nd4jops._check.drawing.likeness._INPUTS", 16)


def ways(sample):
    return [{"x": sample}, *({"like": sample, "seed": seed} for seed in SEEDS)]


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_rewrite_passes(name):
    sample, ours, theirs = RIGHT[name]
    for inputs in ways(sample)[: 2 if name in ALARMS_ON_SOME_SEEDS else None]:
        report = crosscheck(ours, against=theirs, **inputs)
        assert report.ok, str(report)


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_rewrite_fails_and_so_does_its_shrunk_input(name):
    sample, ours, theirs = WRONG[name]
    for inputs in ways(sample)[name in NEEDS_OTHER_INPUTS :]:
        (mismatch,) = crosscheck(ours, against=theirs, **inputs).mismatches
        assert not crosscheck(ours, mismatch.x, against=theirs)


@pytest.mark.parametrize("name", HOPELESS)
def test_a_check_that_rounding_swamps_raises(name):
    sample, ours, theirs = HOPELESS[name]
    for inputs in ways(sample):
        with pytest.raises(ValueError, match="nothing was compared"):
            crosscheck(ours, against=theirs, **inputs)
    assert crosscheck(theirs, like=sample, against=theirs)


def test_a_narrower_rewrite_is_told_how_to_pass():
    assert (
        "op gives float32, and is held to float64. If it may lose those digits, pass rtol=2e-05"
        in str(crosscheck(lambda x: f4(x), SECONDS, against=np.positive))
    )
    assert crosscheck(f4, SECONDS, against=np.positive, rtol=2e-5)


def test_a_fixed_length_keeps_every_input_and_still_shows_a_mistake():
    sample, ours, theirs = RIGHT["a vector of 9 as 3 x 3"]
    report = str(crosscheck(ours, like=sample, against=theirs))
    assert "both raised" not in report and "every input had that of like" in report
    (mismatch,) = crosscheck(
        lambda x: x.reshape(3, 3)[::-1].trace(), like=SERIES[:9], against=theirs
    ).mismatches
    assert mismatch.x.shape == (9,)
