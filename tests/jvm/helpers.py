import gc
import os
import subprocess
import sys
import textwrap
import time

import numpy as np

LAYOUTS = {
    "c": lambda x: x,
    "fortran": np.asfortranarray,
    "stepped": lambda x: x[::2, :, ::3],
    "offset": lambda x: x[1:, 1:-1, 2:],
    "column": lambda x: x[:, 1, 2],
    "permuted": lambda x: x.transpose(1, 0, 2),
    "unit axes": lambda x: x[:1, :, None, 3:4],
}
COPIED_LAYOUTS = {
    "reversed": lambda x: x[::-1, :, ::-1],
    "broadcast": lambda x: np.broadcast_to(x[0], x.shape),
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "unaligned": lambda x: np.frombuffer(bytearray(b"\0" + x.tobytes()), x.dtype, offset=1),
}


def distinct(dtype=np.float64):
    return np.random.default_rng(0).permutation(120).reshape(4, 5, 6).astype(dtype)


def start(script, **environment):
    """A Python process of its own. None removes a variable."""
    merged = {name: str(v) for name, v in (os.environ | environment).items() if v is not None}
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(script)],
        env=merged,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def finish(process):
    """Its output. It must exit by itself, with status 0 and nothing on stderr."""
    try:
        output, errors = process.communicate(timeout=240)
    finally:
        process.kill()
    assert (process.returncode, errors) == (0, ""), output + errors
    return output


def run(script, **environment):
    return finish(start(script, **environment))


def eventually(condition):
    """Its first true value. Only a test that is going to fail waits for the deadline."""
    deadline = time.monotonic() + 300
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return value


def collect(nd4j):
    gc.collect()
    for _ in range(2):
        nd4j.java_class("java.lang.System").gc()
        time.sleep(0.02)
