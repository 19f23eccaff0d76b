"""The generated cases must notice a fault planted in a copy of the source."""

import shutil
import signal

import pytest

from tests.hard_use.support import ROOT, cases, finish, soak_except, start

pytestmark = pytest.mark.hard_use

# What should show it: a family and a type, or a kind of users' code. Then the engine's file, and
# the right and the wrong text.
# fmt: off
PLANTED = {
    "strips run the wrong way": (
        "search f4", "search/plan.py", "-weight if last", "weight if last"),
    "a guess is taken for the truth": (
        "IndexOp", "scan/verifier.py", "same_words(left, truth, size)", "True"),
    "a strip's end is not compared": (
        "Function", "jit/scan_kernels.py", "is_sound or same_words(", "True or same_words("),
    "a carry has no room": ("sum f4", "scan/plan.py", "carry_bytes=carry_bytes", "carry_bytes=0"),
    "a piece of a scan is not repeated": (
        "Function", "scan/verifier.py", "same_words(left, truth, size)", "True"),
    "two runs are thought to have met": (
        "IndexOp", "jit/index_kernels.py", "same_words(state, summary, size)", "True"),
    "two scans are thought to have met": (
        "Function", "scan/verifier.py", "guessed >= 0 and same_words(", "True or same_words("),
    "a row's plan is too short": (
        "search f4", "calls.py", "row or layout",
        "row._replace(shape=(shape[0] - 1,)) if row else layout"),
    "the merge prefers the later piece": (
        "search f8", "search/driver.py", "(index < best_index)", "(index > best_index)"),
    "a search ends at a match out of order": (
        "search f8", "search/driver.py", "= job.in_order,", "= 1,"),
    "the last rows of strips are dropped": (
        "search f8", "search/driver.py", "if job.overhang and count == run", "if count < 0"),
    "a search runs to the end of its plan": (
        "search f8", "search/driver.py", "job.length, context.length)", "job.length)"),
    "a tie across rows goes to the later": (
        "search f8", "search/kernels.py", "candidate > best", "candidate >= best"),
    "a search skips its last vector": (
        "search f8", "search/kernels.py", "while j < stop:", "while j < last:"),
    "a search reads past its end": (
        "search f8", "search/kernels.py", "place, min(j, last),", "place, j,"),
    "the bulk pass misses NaN": ("search f8", "search/kernels.py", "nan_wins or ", ""),
    "-0.0 is below 0.0": (
        "search f8", "search/keys.py", "is_negative, 0 - size", "is_negative, -1 - size"),
    "infinity counts as NaN": (
        "search f8", "search/keys.py", "size > infinity", "size >= infinity"),
    "a piece is scanned from the next carry": (
        "sum f8", "scan/driver.py", "SCAN, states, summaries", "SCAN, carry, summaries"),
    "a strip's carry is dropped": (
        "sum f8", "scan/prefix.py", "else carry + notes[0]", "else notes[0]"),
    "a reset leaks a carry": ("sum f8", "scan/strips.py", "if is_open else total", ""),
    "a recurrence's factor is stale": (
        "recur f8", "scan/strips.py", "a * summary[1], larger", "a, larger"),
    "a reversed reset comes early": (
        "sum f8", "scan/staging.py", "searched - 1 + stage.reset_lag", "searched - 1"),
    "a ragged end is moved whole": (
        "sum f8", "vectors/strided.py", "count, WORD(vector.lanes))", "count, WORD(1))"),
    "an integer summary is ignored": (
        "sum i4", "scan/serial.py", "step(state, load_all(forms, run.summary, 8))", "state"),
    "a running tie goes to the later": (
        "running f8", "scan/winners.py", "((key == best) & later_wins)", "(key == best)"),
    "a mask is not turned with its array": (
        "search f8", "search/kernels.py", "flags + (width - 1) * flag_step", "flags"),
    "a reset leaks a winner": (
        "running f8", "scan/flagged_winners.py", "has_restarted |= restarts", "pass"),
    "exp lacks terms": ("log f8", "vectors/exponential.py", "range(1, 13)", "range(1, 7)"),
}
# fmt: on


# Each compiles its kernels afresh, so CI plants only one that needs few.
@pytest.mark.parametrize("fault", soak_except(["exp lacks terms"], PLANTED))
@pytest.mark.slow
def test_a_planted_fault_is_caught(fault, tmp_path):
    for folder in ("nd4jops", "tests"):
        # Another worker may be renaming files among the bytecode.
        unneeded = shutil.ignore_patterns("data", "__pycache__")
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=unneeded)
    where, name, right, wrong = PLANTED[fault]
    source = tmp_path / "nd4jops" / "_engine" / name
    assert right in source.read_text()
    source.write_text(source.read_text().replace(right, wrong))
    family, _, dtype = where.partition(" ")
    code = f"from tests.user.rules.unlawful import *\nfor seed in range(40): run({family}, seed, 4)"
    # The rarest faults show in about one case of a thousand, and a run stops at the first.
    code = cases(30_000, dtype, guarded=True, families=[family]) if dtype else code
    status, _, errors = finish(start(code, cwd=tmp_path, PYTHONPATH=tmp_path))
    assert status == -signal.SIGSEGV or "AssertionError: wrong" in errors
