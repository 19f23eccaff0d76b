"""What Maven's settings say about where jars are kept and fetched from."""

import fnmatch
import functools
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote, urlsplit
from xml.etree.ElementTree import Element

from nd4jops._errors import JvmError
from nd4jops._jvm.maven.documents import PROPERTY, flag, maven_home, parse, system_property, text
from nd4jops._jvm.maven.passwords import reveal
from nd4jops._jvm.maven.profiles import active_profiles
from nd4jops._jvm.secrecy import origin


@dataclass(frozen=True)
class Repository:
    id: str
    url: str = field(repr=False)
    #: Maven's <updatePolicy> for each kind of version, or "" if that kind is not served.
    releases: str = "daily"
    snapshots: str = ""
    is_blocked: bool = False

    def __str__(self) -> str:
        return f"{self.id!r} at {origin(self.url)}"

    @property
    def is_external(self) -> bool:
        return not re.match(r"file:|\w+://(localhost|127\.0\.0\.1)(:|$)", origin(self.url))

    @property
    def is_external_http(self) -> bool:
        return self.is_external and self.url.lower().startswith("http:")


_CENTRAL = Repository("central", "https://repo.maven.apache.org/maven2")


@dataclass(frozen=True)
class Settings:
    local_repository: Path
    offline: bool
    _root: Element = field(repr=False)

    @functools.cached_property
    def repositories(self) -> list[Repository]:
        """In the order of asking, and before mirrors: the last active profile's come first."""
        profiles = active_profiles(self._root)
        properties = {
            entry.tag: text(entry, ".")
            for profile in profiles
            for entry in profile.iterfind("properties/*")
        }
        found: dict[str, Repository] = {}
        for profile in reversed(profiles):
            for entry in profile.iterfind("repositories/repository"):
                name = text(entry, "id")
                url = PROPERTY.sub(lambda m: properties.get(m[1], m[0]), text(entry, "url"))
                policies = _policy(entry, "releases"), _policy(entry, "snapshots")
                found.setdefault(name, Repository(name, url.rstrip("/"), *policies))
        found.setdefault(_CENTRAL.id, _CENTRAL)
        return [*found.values()]

    @property
    def release_sources(self) -> list[Repository]:
        """Where a released jar is asked for."""
        mirrored = [self.mirrored(one) for one in self.repositories if one.releases]
        return [*{one.id: one for one in mirrored}.values()]

    @property
    def proxies(self) -> bool:
        """Whether the settings send any of `release_sources` through a proxy."""
        return any(self._proxy(one.url) is not None for one in self.release_sources)

    def mirrored(self, repository: Repository) -> Repository:
        """Its mirror, or else itself. A mirror of exactly its id comes before any pattern."""
        mirrors = [
            mirror
            for mirror in self._root.iterfind("mirrors/mirror")
            if _is_mirror_of(text(mirror, "mirrorOf"), repository)
        ]
        if not mirrors:
            return repository
        mirror = min(mirrors, key=lambda found: text(found, "mirrorOf") != repository.id)
        if flag(mirror, "blocked"):
            # Such a mirror's address is a dummy, so messages need the repository's own.
            return replace(repository, id=_id(mirror), is_blocked=True)
        url = text(mirror, "url").rstrip("/")
        return replace(repository, id=_id(mirror), url=url, is_blocked=False)

    def login(self, repository: Repository) -> tuple[str, str] | None:
        """The user name and password of its <server>."""
        server = self._server(repository)
        return _login(server) if text(server, "username") else None

    def headers(self, repository: Repository) -> dict[str, str]:
        """The HTTP headers of its <server>, in either of Maven's two spellings."""
        return {
            text(header, "name"): text(header, "value")
            for place in ("httpHeaders", "httpConfiguration/all/headers")
            for header in self._server(repository).iterfind(f"configuration/{place}/*")
        }

    def proxy_url(self, url: str) -> str | None:
        """Its proxy: "" if <nonProxyHosts> exempts it, None if the settings name none."""
        if (proxy := self._proxy(url)) is None:
            return "" if any(_exempts(proxy, url) for proxy in self._active_proxies()) else None
        user, password = (quote(part, safe="") for part in _login(proxy))
        login = f"{user}:{password}@" if user else ""
        return f"http://{login}{text(proxy, 'host')}:{text(proxy, 'port', '8080')}"

    def _proxy(self, url: str) -> Element | None:
        # Maven lets an http proxy serve https, if there is no other.
        for protocol in (url.partition(":")[0].lower(), "http"):
            for proxy in self._active_proxies():
                if text(proxy, "protocol", "http").lower() == protocol and not _exempts(proxy, url):
                    return proxy
        return None

    def _active_proxies(self) -> list[Element]:
        return [one for one in self._root.iterfind("proxies/proxy") if flag(one, "active", True)]

    def _server(self, repository: Repository) -> Element:
        servers = self._root.iterfind("servers/server")
        return next((one for one in servers if _id(one) == repository.id), Element("server"))


def settings_file() -> Path:
    return Path.home() / ".m2" / "settings.xml"


def read_settings() -> Settings:
    """The user's settings, over those of the installed Maven."""
    root = parse(settings_file())
    if (home := maven_home()) and os.access(home / "conf" / "settings.xml", os.R_OK):
        _inherit(root, parse(home / "conf" / "settings.xml"))
    offline = os.environ.get("ND4JOPS_OFFLINE") or text(root, "offline", "false")
    return Settings(_local_repository(root), offline.lower() not in ("0", "false", "no"), root)


def _inherit(root: Element, installed: Element) -> None:
    """Add what the user's file does not define. Maven leaves out the installation's <offline>."""
    for section in installed:
        if section.tag == "localRepository" and not text(root, section.tag):
            root.insert(0, section)
        elif section.tag == "activeProfiles":
            root.append(section)
        elif section.tag in ("mirrors", "servers", "proxies", "profiles"):
            taken = {_id(entry) for entry in root.iterfind(f"{section.tag}/*")}
            section[:] = [entry for entry in section if _id(entry) not in taken]
            root.append(section)


def _local_repository(root: Element) -> Path:
    chosen = os.environ.get("M2_REPO") or system_property("maven.repo.local")
    if not chosen:
        chosen = text(root, "localRepository")
        # Maven's JVM may know this property, and would then use another folder.
        if unknown := re.search(r"\$\{(?!env\.)[^}]+\}", chosen):
            raise JvmError(
                f"<localRepository> in Maven's settings uses {unknown[0]}, which has no value "
                f"here. Write the folder out in {settings_file()}, or set M2_REPO to it."
            )
    return Path(chosen).expanduser().absolute() if chosen else Path.home() / ".m2" / "repository"


def _id(entry: Element) -> str:
    return text(entry, "id", "default")


def _policy(repository: Element, kind: str) -> str:
    is_enabled = flag(repository, f"{kind}/enabled", True)
    return text(repository, f"{kind}/updatePolicy", "daily") if is_enabled else ""


def _is_mirror_of(patterns: str, repository: Repository) -> bool:
    names = {name.strip() for name in patterns.split(",")}
    fitting = {
        repository.id: True,
        "*": True,
        "external:*": repository.is_external,
        "external:http:*": repository.is_external_http,
    }
    return any(map(fitting.get, names)) and f"!{repository.id}" not in names


def _exempts(proxy: Element, url: str) -> bool:
    patterns = re.split("[|,]", text(proxy, "nonProxyHosts").lower())
    return any(fnmatch.fnmatch(urlsplit(url).hostname or "", one.strip()) for one in patterns)


def _login(entry: Element) -> tuple[str, str]:
    owner = f"the <{entry.tag}> {_id(entry)!r} in Maven's settings"
    return text(entry, "username"), reveal(text(entry, "password"), owner)
