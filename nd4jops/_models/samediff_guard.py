"""Puts each op of a SameDiff graph through the guards of `exec_op`, just before ND4J runs it.

Java holds the run at an op, and asks. It remembers an op that is safe on inputs of these types and
shapes, so a graph of floats is held up only the first time that it sees a shape.
"""

import re
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from nd4jops._errors import InvalidTypeError, InvalidValueError, JvmCrashError, JvmError
from nd4jops._jvm.bridge.session import Session
from nd4jops._jvm.by_name import custom_ops, op_checks, op_hazards

#: ND4J's older kind of op has no name to be run by, and crashes only in these.
_OLD_DIVISION = re.compile(r"(old)?(?P<reversed>r)?(div|f?mod|floormod|remainder)(_scalar)?")


class UnsafeHere(Exception):
    """An op may crash the JVM, which is not one that can be lost."""

    def __init__(self, op: str, is_usual: bool) -> None:
        #: If it `is_usual`, later runs will come to the same.
        self.op, self.is_usual = op, is_usual


class Guard:
    def __init__(self) -> None:
        self._turn = threading.Lock()
        # One thread, since SameDiff keeps a session for each that has ever run it.
        self._worker = ThreadPoolExecutor(1, "nd4jops-samediff")
        #: Whether an op's values have mattered, so that it will ask on every run.
        self._always_asks = False

    def run(self, session: Session, compute: Callable[[int], list[Any]]) -> list[Any]:
        """`compute` takes a watch's handle. With 0, it gives nothing if it needed to ask."""
        if not self._always_asks and (results := compute(0)):
            return results
        with self._turn:
            watch = session.call("newWatch")

            def watched() -> list[Any]:
                try:
                    return compute(watch)
                finally:
                    _end(session, watch)

            running = self._worker.submit(watched)
            try:
                while question := session.call("nextQuestion", watch):
                    inputs = [session.bridge.take(handle) for handle in question["inputs"]]
                    is_lasting = self._require_safe(session, question["op"], inputs)
                    self._always_asks |= not is_lasting
                    verdict = "SAFE_ON_THESE_SHAPES" if is_lasting else "SAFE_THIS_TIME"
                    session.call("answer", watch, verdict)
            except JvmError as error:
                # Only one of the two threads is told that the JVM crashed.
                if type(error) is JvmCrashError or session.is_alive:
                    raise
            finally:
                _end(session, watch)
                wait([running])
                session.release(watch)
            if results := running.result():
                return results
        raise JvmCrashError("the JVM died while the graph was running. Call it again.")

    def _require_safe(self, session: Session, op: dict[str, Any], inputs: list[Any]) -> bool:
        """Whether it is safe on any values, too."""
        try:
            return self._inspect(session, op, inputs)
        except (InvalidTypeError, InvalidValueError, JvmCrashError) as error:
            place = f"the graph's {op['name']}, which computes {op['outputs'][0]!r}"
            raise type(error)(f"in {place}: {error}") from None

    def _inspect(self, session: Session, op: dict[str, Any], inputs: list[Any]) -> bool:
        name, arguments = op["name"], op.get("arguments")
        if arguments is not None and name in session.op_names:
            hazards = op_hazards.of(name, session.version)
        elif division := _OLD_DIVISION.fullmatch(name):
            hazards = op_hazards.Hazards(("reversedivide" if division["reversed"] else "divide",))
        else:
            return True
        check = op_checks.check_of(hazards)
        outlines = [custom_ops.outline(session, x, check is not None) for x in inputs]
        op_checks.require_same_types(hazards, outlines)
        if check and inputs and all(x.dtype.kind != "U" for x in outlines):
            check(outlines, arguments[0] if arguments else [])
        if hazards.is_unsafe(outlines) and not session.is_child:
            raise UnsafeHere(name, is_usual=all(x.size for x in outlines))
        if may_stray := hazards.may_stray(outlines):
            _rehearse(session, name, inputs, outlines, arguments)
        has_integers = any(
            x.dtype.kind in "biu" and not is_stored
            for x, is_stored in zip(outlines, op["stored"], strict=False)
        )
        return not (has_integers and bool(check or may_stray))


def _end(session: Session, watch: int) -> None:
    if session.is_alive:
        session.call("endWatch", watch)


def _rehearse(
    session: Session, name: str, inputs: list[Any], outlines: list[Any], arguments: Any
) -> None:
    """Run it by itself, on inputs that `exec_op` fences, so that a stray read is an error."""
    try:
        custom_ops.run_guarded(session, name, inputs, outlines, arguments)
    except JvmCrashError:
        raise
    except JvmError:
        pass  # The graph's own run will fail too, or has arguments that a name cannot carry.
