"""Which jars each ND4J version needs here. Gradle writes jars.json: see java/jars.gradle."""

import functools
import json
import platform
import sys
from collections.abc import Sequence
from pathlib import Path

from nd4jops._errors import InvalidValueError, UnsupportedError
from nd4jops._jvm.repository import Jar, obtain

MODERN = "1.0.0-M2.1"
LEGACY = ("0.9.1", "0.7.2")
VERSIONS = (MODERN, *LEGACY)


def require_version(version: object) -> str:
    if not isinstance(version, str) or version not in VERSIONS:
        raise InvalidValueError(
            f"ND4J version {version!r} is unknown. Choose from {', '.join(VERSIONS)}."
        )
    return version


@functools.cache
def bundles() -> dict[str, tuple[Jar, ...]]:
    """Named sets of jars: a version, "VERSION PLATFORM", "VERSION sources", "dl4j", and so on."""
    listed = json.loads(Path(__file__).with_name("jars.json").read_text())
    return {name: tuple(Jar(*entry) for entry in jars.items()) for name, jars in listed.items()}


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


def offline_bundles(versions: Sequence[str]) -> list[str]:
    """All that this machine can ask for when it runs these versions."""
    names = [name for version in versions for name in (version, native_bundle(version)) if name]
    names += ["dl4j"] * (MODERN in versions) + ["lombok"] * bool(set(versions) & set(LEGACY))
    return list(dict.fromkeys([*names, "ecj", "resolver"]))
