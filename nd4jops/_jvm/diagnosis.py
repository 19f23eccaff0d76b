"""What `nd4jops doctor` looks at. Only a project's build tool downloads anything."""

import ctypes
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from nd4jops._errors import Nd4jOpsError
from nd4jops._java import runtime
from nd4jops._java.fetching import pinned
from nd4jops._java.fetching.settings import Settings, maven_home, read_settings
from nd4jops._jvm import jars, users_jars
from nd4jops._jvm.bridge.link import Link
from nd4jops._jvm.bridge.session import NEEDS_OPENMP, OPENMP_LIBRARY
from nd4jops._nd4j.versions import MODERN, USUAL, VERSIONS, require_version
from nd4jops._storage import cache_directory, make_folder


class Finding(NamedTuple):
    subject: str
    #: A "note" is something missing that nd4jops can do without, or will fetch by itself.
    status: Literal["ok", "note", "problem"]
    text: str


def examine(project: Path | None = None) -> Iterator[Finding]:
    yield (java := _java())
    yield _cpu()
    yield _cache()
    yield _maven(settings := read_settings())
    for version in VERSIONS:
        if version in USUAL or _has_natives(version, settings):
            yield _version(version, settings, can_start=java.status == "ok")
    extras = {f"{MODERN} dl4j": "DL4J", "lombok": "Lombok"}
    for bundle, subject in (extras | ({} if maven_home() else {"maven": "Pinned Maven"})).items():
        yield _jars(subject, [bundle], settings, is_essential=False)
    if project is not None:
        yield from _project(project)


def _maven(settings: Settings) -> Finding:
    maven = f"the Maven at {home}" if (home := maven_home()) else "a pinned Maven"
    source = f"fetching from {', '.join(map(str, settings.sources)) or 'its repositories'}"
    source = "offline" if settings.offline else source + f" with {maven}" * settings.need_maven
    return Finding("Maven", "ok", f"jars in {settings.local_repository}; {source}")


def _project(project: Path) -> Iterator[Finding]:
    try:
        own = users_jars.gather((), (), project)
        version = require_version(own.choose_version(None) or MODERN)
    except Nd4jOpsError as error:
        yield Finding("Project", "problem", str(error))
        return
    yield Finding(
        "Project", "ok", f"runs on ND4J {version}, with {len(own.paths)} jars and folders"
    )
    if own.cuda:
        yield Finding("Project", "note", f"runs on the CPU in place of {own.cuda}")
    if own.broken:
        names = ", ".join(sorted(own.broken)[:5]) + ", ..." * (len(own.broken) > 5)
        cause = next(iter(own.broken.values())).partition("\n")[0]
        yield Finding("Project", "note", f"these do not compile: {names}. {cause}")


def _java() -> Finding:
    try:
        java = runtime.find_java()
    except Nd4jOpsError as error:
        return Finding("Java", "problem", str(error))
    compiler = "javac" if java.javac else "ECJ"
    text = f"{java.version} at {java.home}, from {java.origin}; compiles with {compiler}"
    return Finding("Java", "ok", text)


def _cpu() -> Finding:
    return Finding("CPU", "ok", jars.host_platform() + (", with AVX2" if jars.has_avx2() else ""))


def _cache() -> Finding:
    folder = cache_directory()
    try:
        make_folder(folder)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        text = (
            f"cannot write {folder} ({error.strerror}), so every process compiles afresh. Set "
            "ND4JOPS_CACHE_DIR to a folder that you can write."
        )
        return Finding("Cache", "note", text)
    return Finding("Cache", "ok", os.fspath(folder))


def _has_natives(version: str, settings: Settings) -> bool:
    natives = jars.bundles().get(jars.native_bundle(version) or "", ())
    return bool(natives) and all(pinned.locate(jar, settings) for jar in natives)


def _version(version: str, settings: Settings, can_start: bool) -> Finding:
    subject, natives = f"ND4J {version}", jars.native_bundle(version)
    if natives is None:
        return Finding(subject, "note", f"has no native library for {jars.host_platform()}")
    compiler = ["ecj"] if can_start and not runtime.find_java().javac else []
    found = _jars(subject, [version, natives, *compiler], settings, version == MODERN)
    if found.status != "ok" or not can_start:
        if natives.endswith("linux-arm64") and not _has_openmp():
            return Finding(subject, "problem", f"{found.text.rstrip('.')}. Also, {NEEDS_OPENMP}")
        return found
    link = Link(version, "py4j")
    try:
        link.session()
    except Nd4jOpsError as error:
        return Finding(subject, "problem", str(error).replace(" Run `nd4jops doctor`.", ""))
    finally:
        link.pool.close()
    return Finding(subject, "ok", f"{found.text}; starts, on the {natives.split()[1]} build")


def _has_openmp() -> bool:
    try:
        ctypes.CDLL(OPENMP_LIBRARY)
    except OSError:
        return False
    return True


def _jars(subject: str, bundles: list[str], settings: Settings, is_essential: bool) -> Finding:
    wanted = [jar for name in bundles for jar in jars.bundles()[name]]
    missing = [jar for jar in wanted if pinned.locate(jar, settings) is None]
    if not missing:
        return Finding(subject, "ok", f"{len(wanted)} of {len(wanted)} jars verified")
    text = f"{len(missing)} of {len(wanted)} jars missing or damaged, such as {missing[0].name}. "
    if settings.offline:
        fix = "Run `nd4jops jvm fetch` with downloads on."
        return Finding(subject, "problem" if is_essential else "note", text + fix)
    return Finding(subject, "note", text + "They come on first use, or run `nd4jops jvm fetch`.")
