"""ND4J's own four ops and the examples: their ports are clean, typed, and agree with the Java."""

import subprocess
import sys
import zipfile

import pytest

import nd4jops
from nd4jops._backends import jvm
from nd4jops._cli.ops import construct
from nd4jops._jvm import jars
from nd4jops._port import translate
from tests.hard_use.support import soak_except
from tests.port.helpers import EXAMPLES, FIXTURES, KERNELS, faults, ruff
from tests.port.test_legacy import assert_answers_as_recorded
from tests.recordings import UPDATE_CALLS

VERSIONS = ("0.7.2", "0.9.1")
NAMES = ("IMax", "IMin", "IAMax", "IAMin")
ARGUMENTS = {
    "BestByMode": [3],
    "ClosestTo": [2.5, 0.25],
    "FarthestFrom": [1.0, -2.0],
    "FirstAbove": [0.5],
    "HighestBucket": [3],
    "LastMatch": [nd4jops.Conditions.greaterThanOrEqual(0.1)],
    "QuietestInFloat": [0.3],
    "RecordByMargin": [1.5],
    "SampleNonZero": [-7],
    "WorstRelativeError": [0.01],
}
FAULTS = {
    "MinValueMax": ["zero value"],
    "RecordByMargin": ["depends on the split"],
    "SampleNonZero": ["uses accumIdx"],
    "IMax": ["overloads disagree", "overloads disagree", "zero value"],
    "IMin": ["overloads disagree", "overloads disagree"],
    "IAMax": ["overloads disagree", "overloads disagree"],
    "IAMin": ["overloads disagree", "overloads disagree", "zero value"],
}
OPS = [(path.stem, None) for path in sorted(EXAMPLES.glob("*.java"))]
OPS += [(name, version) for version in VERSIONS for name in NAMES]


@pytest.fixture(scope="module")
def ports():
    def source(name, version):
        if version is None:
            return EXAMPLES / f"{name}.java"
        with zipfile.ZipFile(jars.fetch(f"{version} sources")[0]) as jar:
            return jar.read(f"org/nd4j/linalg/api/ops/impl/indexaccum/{name}.java")

    return {op: translate(source(*op)) for op in OPS}


@pytest.fixture(scope="module")
def folder(ports, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ports")
    for port in (
        *ports.values(),
        *map(translate, [*FIXTURES.glob("*.java"), KERNELS / "FirstLoud.java"]),
    ):
        (folder / f"op_{len(list(folder.iterdir()))}.py").write_text(port.source, "utf-8")
    return folder


def test_there_are_enough_examples():
    assert len(OPS) >= 12 + 8


def test_ruff_clean(folder):
    assert ruff("format", "--isolated", "--diff", folder) == ""
    assert ruff("check", "--isolated", "--config=src=[]", folder) == ""
    rules = "--select=ANN,B,C4,E,F,PIE,RUF,SIM,UP,W"
    assert ruff("check", "--isolated", rules, "--ignore=ANN401", folder) == ""


def test_typed(folder):
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", folder]
    done = subprocess.run(command, cwd=EXAMPLES.parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(("name", "version"), OPS)
def test_warnings(ports, name, version):
    found, expected = faults(ports[name, version]), FAULTS.get(name, [])
    assert len(found) == len(expected), found
    assert all(fault in warning for fault, warning in zip(expected, found, strict=True))


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", NAMES)
def test_recorded_calls(ports, name, version):
    calls = [call for call in UPDATE_CALLS if (call["op"], call["version"]) == (name, version)]
    if name.startswith("IA"):  # the disagreement that the port warns of
        calls = [call for call in calls if (call["method"], call["signature"]) != ("op", "float")]
    assert_answers_as_recorded(ports[name, version].load()(), calls)


# The ports of 0.7.2 are also held to its recorded calls.
@pytest.mark.parametrize(
    ("name", "version"), soak_except([op for op in OPS if op[1] != "0.7.2"], OPS)
)
def test_agrees_with_the_java(ports, name, version, short_crosschecks):
    port, arguments = ports[name, version], ARGUMENTS.get(name, [])
    op = construct(port.load(), arguments)
    if version is None:
        java = jvm.load_op(EXAMPLES / f"{name}.java", *arguments)
    else:
        java = jvm.load_op(None, class_name=name, version=version)
    report = nd4jops.crosscheck(op, against=java)
    assert report.ok and not report.known_faults, str(report)
