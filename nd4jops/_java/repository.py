"""Getting pinned jars: through Maven if it has settings to obey, and otherwise directly."""

import contextlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from nd4jops._errors import JvmError
from nd4jops._java.fetching import pinned
from nd4jops._java.fetching.pinned import Jar
from nd4jops._java.fetching.settings import Settings
from nd4jops._storage import write_cached


def obtain(jars: Sequence[Jar]) -> list[Path]:
    """The verified files, downloading those that are missing or damaged."""
    return pinned.provide(jars, _bring)


def lombok_for(sources: Iterable[str]) -> Path | None:
    """Ours, if these need one. A project's own may be too old for the Java that compiles it."""
    is_needed = any(re.search(r"\blombok\.", text) for text in sources)
    return obtain([pinned.LOMBOK])[0] if is_needed else None


def _bring(jars: Sequence[Jar], settings: Settings) -> list[Path]:
    if not settings.need_maven:
        return pinned.download(jars, settings)
    from nd4jops._java.builds import maven

    for path in (path for jar in jars for path in pinned.places(jar, settings)):
        with contextlib.suppress(OSError):
            if path.exists() and not any(pinned.is_intact(path, one) for one in jars):
                path.unlink()  # Maven would take it as it is.
    brought = dict(zip(jars, maven.fetch(jars), strict=True))
    if damaged := [path for jar, path in brought.items() if not pinned.is_intact(path, jar)]:
        for path in damaged:
            with contextlib.suppress(OSError):
                path.unlink()
        raise JvmError(
            f"Maven brought {damaged[0].name} with the wrong SHA-256, so it was discarded. Try "
            "again, or tell the keeper of your repository."
        )
    for jar, path in brought.items():
        if path not in pinned.places(jar, settings):  # Only Maven can tell where that folder is.
            with contextlib.suppress(OSError):
                write_cached(pinned.spare_repository() / jar.path, path.read_bytes())
    return [*brought.values()]
