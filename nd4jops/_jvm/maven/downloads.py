"""Fetching one file from a repository, with Maven's logins and proxies, and trying again."""

import contextlib
import hashlib
import http.client
import itertools
import math
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from time import sleep
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

import requests
from requests.auth import HTTPBasicAuth
from urllib3.exceptions import HTTPError, InvalidHeader
from urllib3.util import Retry

from nd4jops._errors import JvmError
from nd4jops._jvm.maven.documents import PROPERTY
from nd4jops._jvm.secrecy import unlogged
from nd4jops._jvm.settings import Repository, Settings
from nd4jops._storage import atomic_write

_ATTEMPTS = 3
# A server that says it is busy is known to be there, so it is worth more patience.
_ATTEMPTS_WHEN_BUSY = 6
_BUSY_STATUSES = (408, 429, 500, 502, 503, 504)
_FIRST_WAIT_SECONDS = 1
_LONGEST_WAIT_SECONDS = 300
_TIMEOUT_SECONDS = (15, 60)
_MOST_REDIRECTS = 10
_BLOCK = 1 << 18


class DownloadError(Exception):
    """Why a repository did not give a file. The text never holds a password."""


class AbsentError(DownloadError):
    """The repository has no such file."""


class _DamagedError(DownloadError):
    """This reply was bad, and the next may be good."""


class _DownError(DownloadError):
    """The repository serves nothing at present."""


class _BusyError(_DownError):
    def __init__(self, reason: str, seconds_asked: float) -> None:
        super().__init__(reason)
        self.seconds_asked = seconds_asked


class Downloader:
    """One run of downloads. They share connections, and give up on a repository only once."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._session = requests.Session()
        self._down: dict[str, str] = {}

    def close(self) -> None:
        self._session.close()

    def fetch(
        self, source: Repository, path: str, target: Path, label: str, sha256: str | None = None
    ) -> None:
        """Write `target` whole or not at all. An OSError is about the disk, never the network."""
        if reason := self._down.get(source.url) or _unusable(source):
            raise DownloadError(reason)
        for attempt in itertools.count(1):
            try:
                return _store(self._blocks(source, path), target, label, sha256)
            except (_DamagedError, _DownError) as error:
                reason, seconds = str(error), _FIRST_WAIT_SECONDS * 2 ** (attempt - 1)
                is_last = attempt >= _ATTEMPTS
                if isinstance(error, _BusyError):
                    seconds = math.ceil(error.seconds_asked) or seconds
                    is_last = attempt >= _ATTEMPTS_WHEN_BUSY
                    if seconds > _LONGEST_WAIT_SECONDS:
                        reason, is_last = f"{reason}, and asks for a wait of {seconds} s", True
                if is_last:
                    if isinstance(error, _DownError):
                        self._down[source.url] = reason
                    raise DownloadError(reason) from None
            if sys.stderr:
                notice = f"{path.rpartition('/')[2]} from {source}: {reason}"
                print(f"nd4jops: {notice}. Waiting {seconds} s to try again.", file=sys.stderr)
            sleep(seconds)

    def _blocks(self, source: Repository, path: str) -> Iterator[tuple[bytes, int | None]]:
        # The libraries' own messages are left out, since they may quote a password or a token.
        try:
            if source.url.startswith("file:"):
                yield _read(Path(url2pathname(urlsplit(source.url).path), path)), None
                return
            with unlogged("urllib3.connectionpool", "urllib3.connection"):
                response = self._get(source, f"{source.url}/{quote(path, safe='/+')}")
            with response:
                _require_success(response, source)
                total = response.headers.get("Content-Length", "")
                for block in response.iter_content(_BLOCK):
                    yield block, int(total) if total.isdecimal() else None
        except requests.exceptions.ChunkedEncodingError:
            raise _DamagedError("the reply was cut off") from None
        except requests.exceptions.SSLError as error:
            if "CERTIFICATE_VERIFY_FAILED" not in str(error):
                raise _DownError("it cannot be reached (SSLError)") from None
            raise DownloadError(
                "its certificate is not trusted (REQUESTS_CA_BUNDLE names the trusted ones)"
            ) from None
        except JvmError as error:
            # One repository's password must not keep the next from being asked.
            raise DownloadError(str(error).removesuffix(".")) from None
        except ValueError as error:
            raise DownloadError(
                f"its <url>, <httpHeaders> or <proxy> is not valid ({type(error).__name__}); a "
                "login belongs in a <server>"
            ) from None
        except (OSError, HTTPError) as error:
            raise _DownError(f"it cannot be reached ({type(error).__name__})") from None

    def _get(self, source: Repository, url: str) -> requests.Response:
        # requests would take the headers and the choice of proxy along to another host.
        for _ in range(_MOST_REDIRECTS):
            is_own = not self._session.should_strip_auth(source.url, url)
            login = self._settings.login(source) if is_own else None
            proxy = self._settings.proxy_url(url)
            response = self._session.get(
                url,
                stream=True,
                timeout=_TIMEOUT_SECONDS,
                allow_redirects=False,
                auth=HTTPBasicAuth(*map(_encoded, login)) if login else None,
                headers=self._settings.headers(source) if is_own else None,
                proxies=None if proxy is None else {urlsplit(url).scheme: proxy},
            )
            if response.next is None:
                return response
            url = str(response.next.url)
        raise DownloadError("it redirects without end")


def _unusable(source: Repository) -> str | None:
    if source.is_blocked:
        return f"it is blocked ({source.id!r}), and needs an https address or a <mirror>"
    if unknown := PROPERTY.search(source.url.rpartition("@")[2]):
        return f"the <url> of {source.id!r} uses {unknown[0]}, which has no value here"
    if not source.url.lower().startswith(("https:", "http:", "file:")):
        return f"the <url> of {source.id!r} must begin with https:, http: or file:"
    return None


def _encoded(text: str) -> bytes:
    """Maven sends a login in Latin-1, which cannot hold every one."""
    try:
        return text.encode("latin-1")
    except UnicodeEncodeError:
        return text.encode()


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise AbsentError("it has no such file") from None
    except OSError as error:
        raise DownloadError(f"it cannot be read ({error.strerror})") from None


def _require_success(response: requests.Response, source: Repository) -> None:
    status = response.status_code
    # Not the server's own phrase, which may quote the address.
    reason = f"the reply is {status} {http.client.responses.get(status, '')}".rstrip()
    if status in (404, 410):
        raise AbsentError(reason)
    if status in (401, 403):
        raise DownloadError(f"{reason} (its login belongs in a <server> with the id {source.id!r})")
    if status in _BUSY_STATUSES:
        try:
            seconds = Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
        except (InvalidHeader, ValueError, OverflowError):
            seconds = 0
        raise _BusyError(reason, seconds)
    if status >= 300:
        raise DownloadError(reason)


def _store(
    blocks: Iterator[tuple[bytes, int | None]], target: Path, label: str, sha256: str | None
) -> None:
    with atomic_write(target, durable=False) as stream, _progress(label) as report:
        digest = hashlib.sha256()
        for block, total in blocks:
            stream.write(block)
            digest.update(block)
            report(stream.tell(), total)
        if sha256 not in (None, digest.hexdigest()):
            raise _DamagedError("the reply has the wrong SHA-256")


@contextlib.contextmanager
def _progress(label: str) -> Iterator[Callable[[int, int | None], None]]:
    """A bar on a terminal or in a notebook, and nothing in a log."""
    if not (sys.stderr and sys.stderr.isatty()) and "ipykernel" not in sys.modules:
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

    columns = TextColumn("Fetching {task.description}", markup=False), BarColumn(), DownloadColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
