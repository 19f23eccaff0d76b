"""Small Java ops for tests, and the comparison of their methods with the JVM's."""

import subprocess
from pathlib import Path

import numpy as np
from ruff import find_ruff_bin

from nd4jops._port import translate

EXAMPLES = Path(__file__).parents[2] / "java" / "examples"
FIXTURES = Path(__file__).parent / "java"
KERNELS = Path(__file__).parent / "kernels"
TEAM = Path(__file__).parent / "team"

IMPORTS = (
    "import org.nd4j.linalg.api.ndarray.INDArray; "
    "import org.nd4j.linalg.api.ops.impl.indexaccum.IMax; "
    "import org.apache.commons.math3.util.FastMath; "
)
UPDATE = "public int update(double accum, int accumIdx, double x, int xIdx)"
LARGEST = "return accumIdx < 0 || x > accum ? xIdx : accumIdx;"


def java_op(body=LARGEST, members="", parent="IMax", name="MyOp"):
    """An op whose `update` has `body` on line 3, and whose `members` start on line 5."""
    head = f"{IMPORTS}public class {name} extends {parent} {{"
    return f"{head}\n{UPDATE} {{\n{body}\n}}\n{members}\n}}\n"


def ported(*arguments, **keywords):
    return translate(java_op(*arguments, **keywords))


def faults(port):
    """Its warnings, but for the one that ND4J never calls `update`, which most ops earn."""
    return [warning for warning in port.warnings if "never calls update" not in warning]


def assert_same_calls(java, op, method, signature, *columns, ulps=0):
    """A ported method answers as the JVM does, to the bit, and raises where that throws."""
    expected = java.instance.call(method, signature, columns)
    for row, arguments in enumerate(zip(*(column.tolist() for column in columns), strict=True)):
        try:
            with np.errstate(all="ignore"):
                answer = getattr(op, method)(*arguments)
        except (ZeroDivisionError, IndexError):
            answer = "throws"
        wanted = "throws" if row in expected.errors else expected.results[row].item()
        if ulps and np.isfinite([answer, wanted]).all() and wanted != 0:
            assert abs(answer - wanted) <= ulps * np.spacing(abs(wanted)), (method, arguments)
        else:
            assert repr(answer) == repr(wanted), (method, arguments)


def ruff(*arguments):
    """What Ruff objects to."""
    done = subprocess.run([find_ruff_bin(), *arguments, "--no-cache"], capture_output=True)
    return done.stdout.decode() + done.stderr.decode() if done.returncode else ""
