"""The jars that each ND4J version needs here. java/jars.gradle writes jars.json."""

import functools
import json
import platform
import sys
from collections.abc import Sequence
from pathlib import Path

from nd4jops._errors import UnsupportedError
from nd4jops._java.fetching.pinned import ECJ, LOMBOK, MAVEN, Jar
from nd4jops._java.repository import obtain
from nd4jops._nd4j.versions import MODERN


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
