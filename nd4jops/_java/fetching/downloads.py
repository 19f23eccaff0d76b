"""Downloading one pinned file, and trying again."""

import hashlib
import http.client
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from time import sleep
from typing import Any
from urllib.parse import unquote, urlsplit

import requests
from urllib3.exceptions import HTTPError

from nd4jops._java.fetching.settings import Source
from nd4jops._java.progress import progress
from nd4jops._java.secrecy import unlogged
from nd4jops._storage import atomic_write

_WAIT_SECONDS = (1, 2, 4, 8)
_LONGEST_WAIT_SECONDS = 60
_BUSY_STATUSES = (408, 429, 500, 502, 503, 504)
_TIMEOUT_SECONDS = (15, 60)
_BLOCK = 1 << 18


class DownloadError(Exception):
    """Why a repository did not give a file. The text never holds a password."""

    def __init__(self, reason: str, tries: int = 1, seconds_asked: int = 0) -> None:
        super().__init__(reason)
        self.tries, self.seconds_asked = tries, seconds_asked


class Downloader(requests.Session):
    """Downloads from one source, which share its connections."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.source = source

    def rebuild_auth(self, prepared_request: Any, response: Any) -> None:
        """A redirect to another host loses the source's headers, as it loses the login."""
        if self.should_strip_auth(response.request.url, prepared_request.url):
            for name in self.source.headers:
                prepared_request.headers.pop(name, None)
        super().rebuild_auth(prepared_request, response)

    def fetch(self, path: str, target: Path, label: str, sha256: str) -> None:
        """Write `target` whole or not at all. An OSError is about the disk, never the network."""
        for attempt, usual in enumerate([*_WAIT_SECONDS, 0], 1):
            try:
                return _store(self._blocks(path), target, label, sha256)
            except DownloadError as error:
                if attempt >= error.tries or error.seconds_asked > _LONGEST_WAIT_SECONDS:
                    raise
                seconds = error.seconds_asked or usual
                notice = f"{target.name} from {self.source}: {error}"
            if sys.stderr:
                print(f"nd4jops: {notice}. Waiting {seconds} s to try again.", file=sys.stderr)
            sleep(seconds)

    def _blocks(self, path: str) -> Iterator[bytes]:
        source = self.source
        # The libraries' own messages are left out, since they may quote a password or a token.
        try:
            if source.url.startswith("file:"):
                yield Path(local_path(source.url, os.name), path).read_bytes()
                return
            proxies = dict.fromkeys(["http", "https", "all"], source.proxy or "")
            with unlogged("urllib3.connectionpool", "urllib3.connection"):
                response = self.get(
                    f"{source.url}/{path}",
                    stream=True,
                    timeout=_TIMEOUT_SECONDS,
                    auth=source.login,
                    headers=source.headers,
                    proxies=None if source.proxy is None else proxies,
                )
            with response:
                _require_success(response)
                yield from response.iter_content(_BLOCK)
        except FileNotFoundError:
            raise DownloadError("it has no such file") from None
        except requests.exceptions.ChunkedEncodingError:
            raise DownloadError("the reply was cut off", tries=3) from None
        except ValueError as error:
            raise DownloadError(f"its settings are not valid ({type(error).__name__})") from None
        except (OSError, HTTPError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise DownloadError(
                    "its certificate is not trusted (REQUESTS_CA_BUNDLE names the trusted ones)"
                ) from None
            raise DownloadError(f"it cannot be reached ({type(error).__name__})", tries=3) from None


def local_path(url: str, system: str) -> str:
    """Of a file: address. On Windows, what stands in the host's place is a drive or a server."""
    address = urlsplit(url)
    if system != "nt":
        return unquote(address.path)
    host = "" if address.netloc in ("", "localhost") else f"//{address.netloc}"
    return re.sub(r"^/+(?=[A-Za-z]:)", "", unquote(host + address.path))


def _require_success(response: requests.Response) -> None:
    if (status := response.status_code) >= 300:
        # Not the server's own phrase, which may quote the address.
        reason = f"the reply is {status} {http.client.responses.get(status, '')}".rstrip()
        asked = response.headers.get("Retry-After", "")
        tries = len(_WAIT_SECONDS) + 1 if status in _BUSY_STATUSES else 1
        raise DownloadError(reason, tries, int(asked) if asked.isdecimal() else 0)


def _store(blocks: Iterator[bytes], target: Path, label: str, sha256: str) -> None:
    with atomic_write(target, durable=False) as stream, progress(f"Fetching {label}") as show:
        digest = hashlib.sha256()
        for block in blocks:
            stream.write(block)
            digest.update(block)
            show(f"{stream.tell() / 1e6:.0f} MB")
        if digest.hexdigest() != sha256:
            raise DownloadError("the reply has the wrong SHA-256", tries=3)
