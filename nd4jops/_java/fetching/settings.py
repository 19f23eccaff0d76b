"""The little of Maven's settings that is needed before Maven runs.

That is where jars lie, whether to stay offline, and how to reach Maven itself. What the settings
mean for anything else is left to Maven.
"""

import fnmatch
import os
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, ParseError, fromstring

from nd4jops._java.secrecy import origin

_CENTRAL = "https://repo.maven.apache.org/maven2"


@dataclass(frozen=True)
class Source:
    id: str
    url: str = field(repr=False)
    login: tuple[str, str] | None = field(default=None, repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    #: None leaves it to the environment, and "" is none.
    proxy: str | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return f"{self.id!r} at {origin(self.url)}"


@dataclass(frozen=True)
class Settings:
    local_repository: Path
    offline: bool
    #: Whether they may change where a download comes from, which only Maven can then say.
    need_maven: bool
    #: Where Maven itself is asked for, or any pinned file if Maven is not needed.
    sources: list[Source]


def settings_file() -> Path:
    return Path.home() / ".m2" / "settings.xml"


def maven_home() -> Path | None:
    """Where the user's own Maven is installed, if it is."""
    homes = [Path(home) for name in ("MAVEN_HOME", "M2_HOME") if (home := os.environ.get(name))]
    if not homes and (program := shutil.which("mvn")):
        prefix = Path(program).resolve().parent.parent
        # Homebrew's mvn is a wrapper, with the installation beside it.
        homes = [prefix / "libexec", prefix]
    return next((home for home in homes if (home / "bin" / "m2.conf").is_file()), None)


def settings_files() -> list[Path]:
    """The user's, and then that of their Maven."""
    return [settings_file(), *(home / "conf" / "settings.xml" for home in [maven_home()] if home)]


def maven_options() -> str:
    return " ".join(os.environ.get(name, "") for name in ("MAVEN_OPTS", "MAVEN_ARGS"))


def read_settings() -> Settings:
    root, is_readable = Element("settings"), True
    for path in filter(os.path.exists, settings_files()):
        try:
            root.extend(fromstring(path.read_bytes().lstrip()))
        except (OSError, ValueError, LookupError, ParseError):
            is_readable = False  # Maven may take it, or else will say what is wrong.
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    options = re.findall(r"""-Dmaven\.repo\.local=(?:"([^"]*)"|(\S*))""", maven_options())
    chosen = os.environ.get("M2_REPO") or "".join(options[-1] if options else ())
    chosen = chosen or _text(root, "localRepository")
    if not chosen or "${" in chosen:
        chosen = "~/.m2/repository"
    offline = os.environ.get("ND4JOPS_OFFLINE") or _text(root, "offline") or "no"
    # Every Maven's own settings have a mirror that blocks plain HTTP.
    routes = [*root.iterfind("profiles/*//repository"), *root.iterfind("proxies/*")] + [
        one for one in root.iterfind("mirrors/*") if _text(one, "mirrorOf") != "external:http:*"
    ]
    has_options = re.search(r"(?i)(^|\s)(-g?s|--\S*settings)\b|proxy", maven_options())
    return Settings(
        Path(chosen).expanduser().absolute(),
        offline.lower() not in ("0", "false", "no"),
        bool(routes or has_options) or not is_readable,
        _sources(root) if is_readable else [],
    )


def _text(parent: Element, path: str) -> str:
    known = {f"env.{name}": value for name, value in os.environ.items()}
    known["user.home"] = str(Path.home())
    text = (parent.findtext(path) or "").strip()
    return re.sub(r"\$\{([^}]+)\}", lambda found: known.get(found[1], found[0]), text)


def _sources(root: Element) -> list[Source]:
    """Those that may have Central's files. A file is pinned, so a wrong guess does no harm."""
    for_central = [
        mirror
        for mirror in root.iterfind("mirrors/*")
        if (names := set(re.split(r"\s*,\s*", _text(mirror, "mirrorOf"))))
        and names & {"central", "*", "external:*"}
        and "!central" not in names
    ]
    named = {_text(name, ".") for name in root.iterfind("activeProfiles/*")}
    entries = for_central or [
        entry
        for profile in root.iterfind("profiles/*")
        if _text(profile, "id") in named or profile.find("activation/*") is not None
        for entry in profile.iterfind("repositories/*")
    ]
    urls = {_text(e, "id"): _text(e, "url") for e in entries if _text(e, "blocked") != "true"}
    if not for_central:
        urls.setdefault("central", _CENTRAL)
    return [_source(root, name, url.rstrip("/")) for name, url in urls.items()]


def _source(root: Element, name: str, url: str) -> Source:
    servers = (one for one in root.iterfind("servers/*") if _text(one, "id") == name)
    server = next(servers, Element("server"))
    login = _text(server, "username"), _text(server, "password")
    headers = {_text(h, "name"): _text(h, "value") for h in server.iterfind(".//property")}
    return Source(name, url, login if login[0] else None, headers, _proxy(root, url))


def _proxy(root: Element, url: str) -> str | None:
    host = re.sub(r"^\w+://|:\d+$", "", origin(url))
    for proxy in root.iterfind("proxies/*"):
        if _text(proxy, "active") != "false":
            exempt = re.split(r"\s*[|,]\s*", _text(proxy, "nonProxyHosts"))
            if any(fnmatch.fnmatch(host, pattern) for pattern in exempt):
                return ""
            user, password = (quote(_text(proxy, tag), "") for tag in ("username", "password"))
            login = f"{user}:{password}@" if user else ""
            return f"http://{login}{_text(proxy, 'host')}:{_text(proxy, 'port') or 8080}"
    return None
