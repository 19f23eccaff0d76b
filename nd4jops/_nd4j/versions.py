"""The ND4J versions, and which of them some code is for."""

import re
from typing import Literal, NamedTuple

from nd4jops._errors import InvalidValueError


class Release(NamedTuple):
    """How the bridge is built for an ND4J version."""

    #: "legacy" is for the versions that hold one float type a process.
    bridge: Literal["modern", "legacy"]
    has_models: bool = False
    #: Whether `load_op` runs users' index ops on it.
    runs_java_ops: bool = False

    @property
    def bridge_class(self) -> str:
        return f"nd4jops.{self.bridge}.{self.bridge.title()}Bridge"


#: These classes come from jars, even for a source that is kept in a checkout of ND4J.
PACKAGES = ("org.nd4j.",)
MODERN = "1.0.0-M2.1"
#: The newest first. A new row needs one in java/jars.gradle too.
RELEASES = {
    MODERN: Release("modern", has_models=True),
    "1.0.0-M2": Release("modern", has_models=True),
    "1.0.0-M1.1": Release("modern", has_models=True),
    "1.0.0-M1": Release("modern", has_models=True),
    "1.0.0-beta7": Release("modern", has_models=True),
    "1.0.0-beta6": Release("modern"),
    "1.0.0-beta5": Release("modern"),
    "1.0.0-beta4": Release("modern"),
    "1.0.0-beta3": Release("legacy"),
    "1.0.0-beta2": Release("legacy"),
    "0.9.1": Release("legacy", runs_java_ops=True),
    "0.8.0": Release("legacy"),
    "0.7.2": Release("legacy", runs_java_ops=True),
}
VERSIONS = tuple(RELEASES)
LEGACY = tuple(version for version in VERSIONS if RELEASES[version].bridge == "legacy")
FOR_JAVA_OPS = tuple(version for version in VERSIONS if RELEASES[version].runs_java_ops)
#: What `nd4jops check`, `doctor` and `jvm fetch` cover when no version is named.
USUAL = (MODERN, "1.0.0-beta7", "0.9.1", "0.7.2")


# Names that 0.7.2 lacks, and the one that tells of it: its IndexAccumulation uses that Pair.
_OF_091 = re.compile(
    r"org.nd4j.linalg.(primitives|api.memory)\b|indexaccum.(First|Last)Index\b|\bzeroHalf\b"
    r"|Conditions\s*\.\s*abs|AbsValue\w+OrEquals"
)
_OF_072 = re.compile(r"org.apache.commons.math3.util.Pair\b")
# Names that came with 1.0, and the dimensions that constructors take from beta4 on.
_OF_BETAS = re.compile(r"org.nd4j.(autodiff|common)\b|\b(opName|onnxName|doDiff)\b")
_FROM_BETA4 = re.compile(
    r"INDArray\s+\w+\s*,[^(){};]{0,300}(\bint\s*(\.\.\.|\[)|\bkeepDims\b)|INDArray;[^)]{0,300}\[I\)V"
)
_UP_TO_BETA3 = re.compile(r"\bzero(Double|Float|Half)\b|Ljava.lang.Double;Ljava.lang.Integer;")
_HAS_UPDATE = re.compile(r"\bint\s+update\s*\(|\(DIDD?I\)I")
_HAS_OP = re.compile(r"\bdouble\s+op\s*\(\s*(final\s+)?double\b")
_BETAS = ["1.0.0-beta7", "1.0.0-beta3"]


def require_version(version: object) -> str:
    if not isinstance(version, str) or version not in VERSIONS:
        raise InvalidValueError(
            f"ND4J version {version!r} is unknown. Choose from {', '.join(VERSIONS)}."
        )
    return version


def release(version: object) -> Release:
    return RELEASES[require_version(version)]


def between(oldest: str, newest: str = MODERN) -> tuple[str, ...]:
    """The versions from one to another, both included."""
    return VERSIONS[VERSIONS.index(newest) : VERSIONS.index(oldest) + 1]


def likely_versions(code: str, usual: str | None = None) -> list[str]:
    """The versions that some sources or class files may be for, the likeliest first."""
    old = usual if usual in FOR_JAVA_OPS else "0.7.2"
    likely = "0.7.2" if _OF_072.search(code) else old
    with_update = sorted(FOR_JAVA_OPS, key=lambda version: version != likely)
    with_update = ["0.9.1"] if _OF_091.search(code) else with_update
    is_later = usual is not None and usual not in ("0.8.0", *FOR_JAVA_OPS)
    later = [str(usual)] if is_later else _BETAS[:: -1 if _UP_TO_BETA3.search(code) else 1]
    if _OF_BETAS.search(code):
        return later
    if _HAS_UPDATE.search(code):
        return with_update
    # An old op may take an array of integers too, and its `op` is then all of its rule.
    takes_dimensions = _FROM_BETA4.search(code) and not _HAS_OP.search(code)
    return later + with_update if is_later or takes_dimensions else with_update + later
