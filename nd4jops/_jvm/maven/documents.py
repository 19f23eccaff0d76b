"""Finding and parsing Maven's XML files, as leniently as Maven does, and filling in ${...}."""

import codecs
import contextlib
import getpass
import html.entities
import os
import platform
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from nd4jops._errors import JvmError
from nd4jops._jvm.runtime import find_java

PROPERTY = re.compile(r"\$\{([^}]+)\}")

_OPTION = re.compile(r"""(?:^|\s)["']?-D([^\s="']+)(?:=(?:"([^"]*)"|'([^']*)'|([^\s"']*)))?""")
_SYSTEM_PROPERTIES: dict[str, Callable[[], object]] = {
    "user.home": Path.home,
    "user.name": getpass.getuser,
    "user.dir": Path.cwd,
    "file.separator": lambda: os.sep,
    "path.separator": lambda: os.pathsep,
    "os.name": lambda: _os_name(),
    "os.arch": lambda: _os_arch(),
    "os.version": lambda: platform.mac_ver()[0] or platform.release(),
    "java.io.tmpdir": tempfile.gettempdir,
    "java.home": lambda: find_java().home,
    "java.version": lambda: find_java().version,
    "maven.home": lambda: maven_home(),
    "maven.conf": lambda: (home := maven_home()) and home / "conf",
}


def maven_home() -> Path | None:
    """Where Maven is installed, if it is."""
    for name in ("MAVEN_HOME", "M2_HOME"):
        if home := os.environ.get(name):
            return Path(home)
    if (program := shutil.which("mvn")) is None:
        return None
    prefix = Path(program).resolve().parent.parent
    # Homebrew's mvn is a wrapper, with the installation beside it.
    return prefix / "libexec" if (prefix / "libexec" / "conf").is_dir() else prefix


def parse(path: Path) -> Element:
    """The file's root, with no namespaces. A file that does not exist is an empty element."""
    try:
        root = ElementTree.fromstring(_standard_xml(path.read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return Element("absent")
    except (OSError, LookupError, ElementTree.ParseError) as error:
        raise JvmError(f"cannot read {path} ({error}). Repair it, or move it aside.") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def text(parent: Element, path: str, default: str = "") -> str:
    """An element's text. As in Maven, a property with no value stays as it is written."""

    def value(match: re.Match[str]) -> str:
        found = system_property(match[1])
        return match[0] if found is None else found

    return PROPERTY.sub(value, (parent.findtext(path) or "").strip() or default)


def flag(parent: Element, path: str, default: bool = False) -> bool:
    return text(parent, path, str(default)).lower() == "true"


def system_property(name: str) -> str | None:
    """What Maven's JVM would hold under this name."""
    options = " ".join(os.environ.get(variable, "") for variable in ("MAVEN_OPTS", "MAVEN_ARGS"))
    for option in reversed([*_OPTION.finditer(options)]):
        if option[1] == name:
            return next((value for value in option.groups()[1:] if value is not None), "true")
    if name.startswith("env."):
        return os.environ.get(name.removeprefix("env."))
    # A container's user may have no name, and a machine no Java.
    with contextlib.suppress(KeyError, OSError, JvmError):
        if found := _SYSTEM_PROPERTIES[name]():
            return str(found)
    return None


def _standard_xml(content: bytes) -> str:
    """Maven takes any encoding, white space before the declaration, and HTML's entities."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif declared := re.match(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""", content):
        encoding = declared[1].decode()
    else:
        encoding = "utf-8-sig"
    document = content.decode(encoding, errors="replace")

    def numeric(match: re.Match[str]) -> str:
        code = html.entities.name2codepoint.get(match[1])
        return match[0] if code is None else f"&#{code};"

    document = re.sub(r"(?s)<!\[CDATA\[.*?\]\]>|&(\w+);", numeric, document)
    # The blank lines stay, so that an error has the right line number.
    return re.sub(r"\A(\s*)<\?xml[^>]*>", r"\1", document)


def _os_name() -> str:
    names = {"darwin": "Mac OS X", "win32": f"Windows {platform.release()}"}
    return names.get(sys.platform, platform.system())


def _os_arch() -> str:
    machine = platform.machine().lower()
    if machine == "x86_64" and sys.platform != "darwin":
        return "amd64"
    return "aarch64" if machine == "arm64" else machine
