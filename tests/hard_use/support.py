import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

#: Set by `python -m tests.hard_use`. Without it these tests take their short form.
IS_SOAK = "ND4JOPS_SOAK_SEED" in os.environ
SEED = int(os.environ.get("ND4JOPS_SOAK_SEED", "0"))

PRELUDE = "import os, signal, sys, threading, time\nimport numpy as np\nimport nd4jops\n"
#: Ctrl-C, once the process has worked for a while. Its CPU's clock waits for a loaded machine.
CTRL_C = """
    def ctrl_c_soon():
        def wait_and_send(due):
            while time.process_time() < due:
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)
        threading.Thread(target=wait_and_send, args=[time.process_time() + 0.3]).start()
"""


def soak_except(kept, values):
    """Parameters, of which all but the `kept` are left to the soak."""
    assert all(one in values for one in kept)
    return [
        pytest.param(
            *(one if isinstance(one, tuple) else [one]),
            marks=[] if one in kept else pytest.mark.soak,
        )
        for one in values
    ]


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


def finish(process):
    """Its exit status, output and errors. It ends with the test, at that test's time limit."""
    try:
        output, errors = process.communicate()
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
