import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]

#: Set by `python -m tests.hard_use`. Without it these tests take their short form.
IS_SOAK = "ND4JOPS_SOAK_SEED" in os.environ
SEED = int(os.environ.get("ND4JOPS_SOAK_SEED", "0"))

PRELUDE = "import os, signal, sys, threading, time\nimport numpy as np\nimport nd4jops\n"


def start(code, cwd=ROOT, **environment):
    """A new Python that runs `code`, with the usual modules imported."""
    return subprocess.Popen(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(code)],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process, timeout=900):
    """Its exit status, output and errors."""
    try:
        output, errors = process.communicate(timeout=timeout)
    finally:
        process.kill()
    return process.returncode, output.strip(), errors


def run(code, **options):
    status, output, errors = finish(start(code, **options))
    assert (status, errors) == (0, ""), errors
    return output


def cases(count, types, guarded=False, families=()):
    """Code that prints how many generated cases agreed. With no types, it takes all."""
    return f"""
    from tests.hard_use import generated
    types = [np.dtype(name) for name in {types.split()}] or generated.DTYPES + generated.SWAPPED
    families = {list(families)} or generated.FAMILIES
    print(generated.run({count}, {SEED}, types, {guarded}, families).total())
    """
