"""Runs calls in forks of a warm JVM, where a crash costs milliseconds and not a new start.

A fork has only the thread that made it, so that JVM must need no other: see `environment`.
"""

import ctypes
import mmap
import os
import resource
import signal
import traceback
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import Nd4jOpsError
from nd4jops._jvm.bridge.link import Link
from tests.jvm.survey.calls import Call

_PROCESSOR_SECONDS, _CLOCK_SECONDS = 1, 4
_SPARE_BYTES = 1 << 28
#: Wide enough that the survey's wildest index still lands in the fence.
_FENCE_BYTES = 1 << 28
_PROT_NONE, _M_PERTURB = 0, -6
_libc = ctypes.CDLL(None)

ANSWER, ERROR = "answer", "error"
CRASH, HANG, WRITE = "crash", "hang", "write"
#: It touched memory outside an input; its two runs differed; it differed from its twin.
STRAY, UNSTEADY, MISREAD = "stray", "unsteady", "misread"


def environment() -> dict[str, str]:
    """What the process that holds the JVM must be started with."""
    options = (
        "-Xint -XX:+UnlockExperimentalVMOptions -XX:+UseEpsilonGC -XX:+DisableExplicitGC -Xmx1g "
        "-XX:MetaspaceSize=512m -XX:+UnlockDiagnosticVMOptions -XX:GuaranteedSafepointInterval=0 "
        "-XX:+SuppressFatalErrorMessage -XX:-CreateCoredumpOnCrash -Xlog:disable"
    )
    return {
        "JAVA_TOOL_OPTIONS": options,
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        # glibc then aborts when it frees a block that was written past its end.
        "LD_PRELOAD": "libc_malloc_debug.so.0",
        "MALLOC_CHECK_": "3",
    }


class Trials:
    def __init__(self, version: str) -> None:
        self.session = Link(version, "jpype").session()
        self._nd4j = self.session.java_class("org.nd4j.linalg.factory.Nd4j")
        self._random = self._nd4j.getRandom()
        # Otherwise each fork would load the same classes again.
        for dtype in "dfeqiB?":
            for x in (np.ones((2, 3), dtype), np.ones((), dtype), np.ones(0, dtype)):
                self._judge("identity", Call([x]), is_fenced=False)
        self._judge("matmul", Call([np.ones((2, 3))] * 2), is_fenced=False)
        self._judge("matmul", Call([np.ones((3, 3))] * 2), is_fenced=False)
        self.session.call("hasClass", "Absent")

    def ops(self) -> list[dict[str, Any]]:
        """Each op once, with all its names and the numbers of arguments that it declares."""
        table = self._nd4j.getExecutioner().getCustomOperations()
        ops: dict[int, dict[str, Any]] = {}
        for name in self.session.op_names:
            op = table.get(name)
            counts = [int(op.getNumInputs()), int(op.getNumIArgs()), int(op.getNumTArgs())]
            ops.setdefault(op.getHash(), {"names": [], "counts": counts})["names"].append(name)
        return list(ops.values())

    def outcomes(self, name: str, calls: Sequence[Call]) -> Iterator[str]:
        """What became of each call."""
        done = 0
        while done < len(calls):
            *survived, last = self._fork(name, calls[done:], is_fenced=True)
            yield from survived
            done += len(survived) + 1
            if last == CRASH:
                is_fence = self._fork(name, [calls[done - 1]], is_fenced=False) != [CRASH]
                # If neither kills it alone, an earlier call damaged the heap.
                if is_fence and (not survived or self._dies_alone(name, calls[done - 1])):
                    last = STRAY
            yield last

    def _dies_alone(self, name: str, call: Call) -> bool:
        return self._fork(name, [call], is_fenced=True) == [CRASH]

    def _fork(self, name: str, calls: Sequence[Call], is_fenced: bool) -> list[str]:
        """The outcomes up to the first call that ends the fork."""
        reader, writer = os.pipe()
        if (pid := os.fork()) == 0:
            try:
                self._confine()
                for call in calls:
                    signal.setitimer(signal.ITIMER_PROF, _PROCESSOR_SECONDS)
                    signal.alarm(_CLOCK_SECONDS)
                    os.write(writer, f"{self._judge(name, call, is_fenced)} ".encode())
            except MemoryError:
                os.write(writer, ERROR.encode())
            except Exception:
                os.write(writer, f"!{traceback.format_exc()}".encode())
            finally:
                os._exit(0)
        os.close(writer)
        with open(reader) as stream:
            text, _, own_fault = stream.read().partition("!")
        outcomes = text.split()
        ending = -os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if own_fault:
            raise RuntimeError(f"the survey itself failed on {name}:\n{own_fault}")
        if ending and len(outcomes) < len(calls):
            outcomes.append(HANG if ending in (signal.SIGPROF, signal.SIGALRM) else CRASH)
        return outcomes

    def _confine(self) -> None:
        """Limit this fork's memory, and let no op open a file or a socket."""
        self.session.pid = os.getpid()
        with open("/proc/self/statm") as status:
            data_bytes = int(status.read().split()[5]) * mmap.PAGESIZE
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, 1)
        os.dup2(nowhere, 2)
        for limit, most in (
            (resource.RLIMIT_DATA, data_bytes + _SPARE_BYTES),
            (resource.RLIMIT_CORE, 0),
            (resource.RLIMIT_NOFILE, 0),
        ):
            resource.setrlimit(limit, (most, most))

    def _judge(self, name: str, call: Call, is_fenced: bool) -> str:
        """Run a call twice, against each side of the fence, with different litter in the heap."""
        answers = []
        for is_at_end in (True, False):
            _libc.mallopt(_M_PERTURB, 0x55 if is_at_end else 0xBC)
            inputs = [_placed(x, is_at_end, is_fenced) for x in call.inputs]
            outputs = self._run(name, inputs, call)
            if any(a.tobytes() != b.tobytes() for a, b in zip(inputs, call.inputs, strict=True)):
                return WRITE
            if outputs is None:
                return UNSTEADY if answers else ERROR
            answers.append(outputs)
        first, second = ([(x.shape, x.tobytes()) for x in outputs] for outputs in answers)
        if first != second:
            return UNSTEADY
        right = call.twin and self._run(name, [x.copy() for x in call.twin.inputs], call)
        return ANSWER if not right or all(map(_is_close, answers[0], right)) else MISREAD

    def _run(self, name: str, inputs: list[Array], call: Call) -> list[Array] | None:
        self._random.setStates(1, 2)
        try:
            return self.session.compute("op", name, inputs, *call.arguments, [])
        except Nd4jOpsError:
            return None


def _is_close(a: Array, b: Array) -> bool:
    return a.shape == b.shape and np.allclose(a, b, rtol=1e-2, atol=1e-3, equal_nan=True)


def _placed(x: Array, is_at_end: bool, is_fenced: bool) -> Array:
    """A copy that touches memory which may not be read, or else has zeros all around."""
    size = -(-max(1, x.nbytes) // mmap.PAGESIZE) * mmap.PAGESIZE
    rights = mmap.PROT_READ | mmap.PROT_WRITE
    memory = mmap.mmap(-1, 2 * _FENCE_BYTES + size, prot=rights)
    start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    if is_fenced:
        for fence in (start, start + _FENCE_BYTES + size):
            _libc.mprotect(ctypes.c_void_p(fence), ctypes.c_size_t(_FENCE_BYTES), _PROT_NONE)
    copy = np.ndarray(x.shape, x.dtype, memory, _FENCE_BYTES + (size - x.nbytes) * is_at_end)
    copy[...] = x
    return copy
