"""The one notice that a program is waiting for the compiler."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator

_PATIENCE_SECONDS = 2.0

_seconds_spent, _has_spoken = 0.0, False


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """Tell a person at a terminal once the time spent in such blocks has grown long."""
    global _seconds_spent
    timer, began = threading.Timer(_PATIENCE_SECONDS - _seconds_spent, _speak), time.monotonic()
    timer.daemon = True
    # There may be no stream, a closed one, or no thread to spare.
    with contextlib.suppress(AttributeError, ValueError, RuntimeError):
        if not _has_spoken and sys.stderr.isatty():
            timer.start()
    try:
        yield
    finally:
        timer.cancel()
        _seconds_spent += time.monotonic() - began


def _speak() -> None:
    global _has_spoken
    if not _has_spoken:
        _has_spoken = True
        print(
            "nd4jops: compiling for this op and type, which takes a few seconds.", file=sys.stderr
        )
