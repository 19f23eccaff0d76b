"""Which profiles of settings.xml are active."""

import os
import re
import sys
from xml.etree.ElementTree import Element

from nd4jops._jvm.maven.documents import flag, system_property, text


def active_profiles(settings: Element) -> list[Element]:
    named = {text(name, ".") for name in settings.iterfind("activeProfiles/activeProfile")}
    return [
        profile
        for profile in settings.iterfind("profiles/profile")
        if text(profile, "id") in named
        # Unlike a POM's, such a profile stays active when another is.
        or flag(profile, "activation/activeByDefault")
        or _meets_its_conditions(profile)
    ]


def _meets_its_conditions(profile: Element) -> bool:
    tests = {"property": _has_property, "os": _is_os, "jdk": _is_jdk, "file": _has_file}
    results = [
        tests[condition.tag](condition)
        for condition in profile.iterfind("activation/*")
        if condition.tag in tests
    ]
    return bool(results) and all(results)


def _has_property(condition: Element) -> bool:
    name, wanted = text(condition, "name"), text(condition, "value")
    value = system_property(name.removeprefix("!"))
    if wanted:
        return (value == wanted.removeprefix("!")) != wanted.startswith("!")
    return bool(value) != name.startswith("!")


def _is_os(condition: Element) -> bool:
    families = {"win32": {"windows", "dos"}, "darwin": {"mac", "unix"}}.get(sys.platform, {"unix"})
    results = []
    for part in condition:
        if wanted := text(part, ".").lower():
            value = system_property("os.name" if part.tag == "family" else f"os.{part.tag}") or ""
            values = {value.lower()} | (families if part.tag == "family" else set())
            results.append((wanted.removeprefix("!") in values) != wanted.startswith("!"))
    return bool(results) and all(results)


def _is_jdk(condition: Element) -> bool:
    wanted, version = text(condition, "."), system_property("java.version") or ""
    if not wanted.startswith(("[", "(")):
        return version.startswith(wanted.removeprefix("!")) != wanted.startswith("!")
    low, _, high = wanted.partition(",")
    here, lowest, highest = _numbers(version), _numbers(low), _numbers(high)
    is_above = here >= lowest if low.startswith("[") else here > lowest
    is_below = here <= highest if high.endswith("]") else here < highest
    return is_above and (is_below or not any(highest))


def _numbers(version: str) -> list[int]:
    return [*map(int, re.findall(r"\d+", version)), 0, 0, 0][:3]


def _has_file(condition: Element) -> bool:
    if path := text(condition, "exists"):
        return os.path.exists(path)
    return bool(path := text(condition, "missing")) and not os.path.exists(path)
