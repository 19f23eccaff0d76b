"""Remembering an answer for as long as the files that it rests on stay as they are."""

import contextlib
import fnmatch
import hashlib
import json
import math
import os
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from nd4jops._storage import cache_directory, make_folder, write_cached


class Note(NamedTuple):
    #: Anything that JSON holds.
    answer: Any
    #: Each a folder and a pattern, or a file and "". What is absent must stay so.
    files: Sequence[tuple[str, str]] = ()
    #: Names in the environment, or patterns of them.
    variables: Sequence[str] = ()
    seconds: float = math.inf


def remembered(key: object, work: Callable[[], Note]) -> Any:
    """The answer that `work` last gave under this key if it still holds, and otherwise anew."""
    path = place(key).with_suffix(".json")
    if note := _recall(path):
        return note.answer
    import filelock

    with contextlib.ExitStack() as stack:
        # Workers that start together must not each run a build tool in one folder.
        with contextlib.suppress(OSError):
            make_folder(path.parent)
            stack.enter_context(filelock.FileLock(path.with_suffix(".lock")))
        if note := _recall(path):
            return note.answer
        note = work()
        with contextlib.suppress(OSError):
            write_cached(path, json.dumps([note, time.time(), _state(note)]).encode())
        return note.answer


def _recall(path: Path) -> Note | None:
    with contextlib.suppress(OSError, ValueError, TypeError):
        fields, written, state = json.loads(path.read_bytes())
        note = Note(*fields)
        if time.time() - written < note.seconds and _state(note) == state:
            return note
    return None


def place(key: object) -> Path:
    """A private path of this key's own."""
    return cache_directory().absolute() / "resolved" / _digest(key)


def stamps(paths: Iterable[str | Path]) -> list[object]:
    """What changes whenever one of these files does."""
    found: list[object] = []
    for path in map(str, paths):
        with contextlib.suppress(OSError):
            status = os.stat(path)
            found.append((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return found


def matches(files: Iterable[tuple[str, str]]) -> list[str]:
    return [
        one
        for path, pattern in files
        for one in (sorted(map(str, Path(path).glob(pattern))) if pattern else [path])
    ]


def _state(note: Note) -> str:
    names = sorted(name for one in note.variables for name in fnmatch.filter(os.environ, one))
    return _digest((stamps(matches(note.files)), [(name, os.environ[name]) for name in names]))


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
