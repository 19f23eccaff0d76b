"""The parts of Maven's settings.xml that say where jars are kept and fetched from."""

import fnmatch
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, urlsplit
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from nd4jops._errors import JvmError


@dataclass(frozen=True)
class Settings:
    local_repository: Path
    offline: bool
    _root: Element = field(repr=False)

    @property
    def url(self) -> str:
        """The mirror of Maven Central, or else Maven Central."""
        if (mirror := self._mirror()) is not None:
            return _text(mirror, "url").rstrip("/")
        from jgo.constants import MAVEN_CENTRAL_URL

        return str(MAVEN_CENTRAL_URL)

    @property
    def public_url(self) -> str:
        """The address with no password in it, for messages."""
        return re.sub(r"//[^/]*@", "//", self.url, count=1)

    @property
    def credentials(self) -> tuple[str, str] | None:
        """The mirror's user name and password."""
        mirror = self._mirror()
        for server in self._root.iterfind("{*}servers/{*}server"):
            is_mirrors = mirror is not None and _text(server, "id") == _text(mirror, "id")
            if is_mirrors and _text(server, "username"):
                return _text(server, "username"), _text(server, "password")
        return None

    @property
    def proxies(self) -> dict[str, str]:
        """The proxy for `url`, as requests takes it. With none, HTTPS_PROXY and its kin apply."""
        target = urlsplit(self.url)
        usable = [
            proxy
            for proxy in self._root.iterfind("{*}proxies/{*}proxy")
            if _text(proxy, "active", "true") == "true"
            # Maven lets an http proxy serve https, if there is no other.
            and _text(proxy, "protocol", "http").lower() in (target.scheme, "http")
            and not any(
                fnmatch.fnmatch(target.hostname or "", pattern.strip().lower())
                for pattern in re.split("[|,]", _text(proxy, "nonProxyHosts"))
            )
        ]
        if not usable:
            return {}
        proxy = min(usable, key=lambda proxy: _text(proxy, "protocol", "http") != target.scheme)
        user, password = (quote(_text(proxy, tag), safe="") for tag in ("username", "password"))
        login = f"{user}:{password}@" if user else ""
        address = f"{_text(proxy, 'host')}:{_text(proxy, 'port', '8080')}"
        return {target.scheme: f"http://{login}{address}"}

    def _mirror(self) -> Element | None:
        """As in Maven, a mirror of exactly "central" comes before any that matches by pattern."""
        matches = []
        for mirror in self._root.iterfind("{*}mirrors/{*}mirror"):
            names = {name.strip() for name in _text(mirror, "mirrorOf").split(",")}
            if names & {"central", "*", "external:*"} and "!central" not in names:
                matches.append(mirror)
        return min(matches, key=lambda found: _text(found, "mirrorOf") != "central", default=None)


def settings_file() -> Path:
    return Path.home() / ".m2" / "settings.xml"


def read_settings() -> Settings:
    path = settings_file()
    try:
        root = ElementTree.parse(path).getroot()
    except (FileNotFoundError, NotADirectoryError):
        root = Element("settings")
    except (OSError, ElementTree.ParseError) as error:
        raise JvmError(f"cannot read {path} ({error}). Repair it, or move it aside.") from error
    local = os.environ.get("M2_REPO") or _text(root, "localRepository")
    offline = os.environ.get("ND4JOPS_OFFLINE") or _text(root, "offline", "false")
    return Settings(
        Path(local).expanduser().absolute() if local else path.with_name("repository"),
        offline.lower() not in ("0", "false", "no"),
        root,
    )


def _text(parent: Element, tag: str, default: str = "") -> str:
    text = (parent.findtext("{*}" + tag) or "").strip() or default
    text = text.replace("${user.home}", str(Path.home()))
    return re.sub(r"\$\{env\.(\w+)\}", lambda match: os.environ.get(match[1], match[0]), text)
