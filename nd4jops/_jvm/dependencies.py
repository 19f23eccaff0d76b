"""Users' Maven artifacts and projects, less the native jars that we bring or that cannot run."""

import re
from collections.abc import Sequence
from pathlib import Path

from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._java.builds import project
from nd4jops._java.builds.project import Build
from nd4jops._jvm.jars import host_platform

_NAME = r"\w[\w.+-]*"
_RANGES = r"[\[(][\w.+, \[\]()-]*[\])]"
_COORDINATE = re.compile(rf"{_NAME}:{_NAME}:(?P<version>{_NAME}|{_RANGES})(:{_NAME})?", re.ASCII)

# Java reads these patterns too. Gradle leaves a classifier such as ${javacpp.platform} unfilled.
_NATIVE = r"((android|ios|linux|macosx|windows)-|\$).*"
_JAVACPP = r"org\.bytedeco(\.javacpp-presets)?"
_CUDA_BACK_END = r"org\.nd4j:nd4j-cuda-.*"


def resolve(coordinates: Sequence[str]) -> Build:
    """Maven's run-time class path for some "group:artifact:version[:classifier]"."""
    named = _checked(coordinates)
    if not named:
        return Build()
    exempt = "".join(f"(?!{re.escape(one)}$)" for one in named if one.count(":") == 3)
    return project.resolve(named, f"{exempt}({_unwanted()})")


def open_project(location: Path) -> Build:
    return project.open_project(location, _unwanted())


def cuda_back_end(build: Build) -> str | None:
    """The artifact, if the build has one. The CPU's pinned jars take its place."""
    found = (one for one in build.left_out if re.fullmatch(_CUDA_BACK_END, one))
    return next((one.split(":")[1].removesuffix("-platform") for one in sorted(found)), None)


def _unwanted() -> str:
    """A "-platform" artifact depends on the native jars of every platform, which are gigabytes."""
    pinned = rf"(org\.nd4j:[^:]*|{_JAVACPP}:(javacpp|openblas|mkl|mkl-dnn)):[^:]*:{_NATIVE}"
    foreign = rf"{_JAVACPP}:[^:]*:[^:]*:(?!{host_platform()}(-|$)){_NATIVE}"
    cuda = rf"{_CUDA_BACK_END}|org\.deeplearning4j:deeplearning4j-cuda-.*|{_JAVACPP}:cuda.*"
    return f"{pinned}|{foreign}|{cuda}"


def _checked(coordinates: Sequence[str]) -> list[str]:
    if isinstance(coordinates, str):
        raise InvalidTypeError(f"Maven coordinates come in a list. Pass [{coordinates!r}].")
    by_artifact: dict[tuple[str, ...], str] = {}
    for coordinate in coordinates:
        if not isinstance(coordinate, str):
            raise InvalidTypeError(
                f'Maven coordinates are strings, not {coordinate!r}. Pass "group:artifact:version".'
            )
        match = _COORDINATE.fullmatch(coordinate)
        # Maven's own reports put the packaging before the version.
        if match is None or match["version"] in ("jar", "pom"):
            raise InvalidValueError(
                f'{coordinate!r} does not name a Maven artifact. Write "group:artifact:version", '
                'or "group:artifact:version:classifier".'
            )
        group, name, _, *classifier = coordinate.split(":")
        if (first := by_artifact.setdefault((group, name, *classifier), coordinate)) != coordinate:
            raise InvalidValueError(f"{first} and {coordinate} are one artifact. Keep one of them.")
    return [*by_artifact.values()]
