"""The ND4J versions, and the jars that each needs here. java/jars.gradle writes jars.json."""

import functools
import json
import platform
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from nd4jops._errors import InvalidValueError, UnsupportedError
from nd4jops._java.fetching.pinned import ECJ, LOMBOK, MAVEN, Jar
from nd4jops._java.repository import obtain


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


@functools.cache
def bundles() -> dict[str, tuple[Jar, ...]]:
    """Named sets of jars: a version, "VERSION PLATFORM", "VERSION dl4j", "ecj", and so on."""
    listed = json.loads(Path(__file__).with_name("jars.json").read_text())
    found = {name: tuple(Jar(*entry) for entry in jars.items()) for name, jars in listed.items()}
    return found | {"ecj": (ECJ,), "lombok": (LOMBOK,), "maven": (MAVEN,)}


def fetch(*names: str) -> list[Path]:
    """The verified files of some bundles."""
    return obtain([jar for name in names for jar in bundles()[name]])


def host_platform() -> str:
    """This machine, as ND4J's classifiers spell it."""
    system = {"darwin": "macosx", "win32": "windows"}.get(sys.platform, sys.platform)
    machine = platform.machine().lower()
    return system + "-" + {"amd64": "x86_64", "aarch64": "arm64"}.get(machine, machine)


def has_avx2() -> bool:
    """Whether the CPU has all that ND4J's avx2 build was compiled for."""
    umath = sys.modules.get("numpy._core._multiarray_umath")
    features = getattr(umath, "__cpu_features__", {})
    return all(features.get(name) for name in ("AVX2", "FMA3", "F16C"))


def native_bundle(version: str) -> str | None:
    """The best build of ND4J's native library for this machine, if it has any."""
    plain = f"{version} {host_platform()}"
    choices = [f"{plain}-avx2", plain] if has_avx2() else [plain]
    return next((name for name in choices if name in bundles()), None)


def require_native_bundle(version: str) -> str:
    name = native_bundle(version)
    if name is None:
        way_out = f"Use {MODERN}." if native_bundle(MODERN) else 'Pass backend="native".'
        raise UnsupportedError(
            f"ND4J {version} has no native library for {host_platform()}. {way_out}"
        )
    return name


def dl4j_bundle(version: str) -> str | None:
    """The jars that this version's DL4J adds to it, if they are pinned."""
    return name if (name := f"{version} dl4j") in bundles() else None


def offline_bundles(versions: Sequence[str]) -> list[str]:
    """All that this machine can ask for when it runs these versions."""
    names = [name for v in versions for name in (v, native_bundle(v), dl4j_bundle(v)) if name]
    return list(dict.fromkeys([*names, "lombok", "ecj", "maven"]))
