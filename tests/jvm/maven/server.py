"""A Maven repository on loopback, and the settings that lead to it."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from nd4jops._jvm.repository import Jar

CONTENT = bytes(range(256)) * 4096
JAR = Jar("org.example:thing:1.0:linux", hashlib.sha256(CONTENT).hexdigest())


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        reply = self.server.replies.pop(0) if self.server.replies else "good"
        content = self.server.files.get(urlsplit(self.path).path.removeprefix("/maven/"))
        if isinstance(reply, tuple):
            self.begin(*reply)
        elif content is None:
            self.begin(404, {})
        else:
            self.begin(200, {}, len(content))
            half = len(content) // 2
            self.wfile.write(content[:half])
            if reply == "stall":
                self.server.resume.wait(200)
            if reply != "cut":
                self.wfile.write(bytes(half) if reply == "corrupt" else content[half:])

    def begin(self, status, headers, length=0):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": length}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    """`replies` holds the next ones: a word for a kind of damage, or a status with headers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.replies, self.resume = [], [], threading.Event()
        self.files = {JAR.path: CONTENT}
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/maven"
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def server_close(self):
        self.resume.set()
        self.shutdown()
        super().server_close()

    def handle_error(self, request, address):
        """A client that was killed breaks the pipe."""


def write_settings(body, path=None):
    (path or Path.home() / ".m2/settings.xml").write_text(
        f'<settings xmlns="http://maven.apache.org/SETTINGS/1.2.0">{body}</settings>', "utf-8"
    )


def mirrors(url):
    return (
        f"<mirrors><mirror><id>no</id><mirrorOf>*,!central</mirrorOf><url>{url}/wrong</url></mirror>"
        f"<mirror><id>ours</id><mirrorOf>central</mirrorOf><url>{url}/</url></mirror></mirrors>"
    )


def configure(url, more=""):
    write_settings(mirrors(url) + more)


def profile(
    name, repositories, more="<activation><activeByDefault>true</activeByDefault></activation>"
):
    listed = "".join(
        f"<repository><id>{id}</id><url>{url}</url></repository>"
        for id, url in repositories.items()
    )
    return f"<profile><id>{name}</id>{more}<repositories>{listed}</repositories></profile>"


def stored(home):
    files = (home / ".m2/repository").rglob("*")
    return sorted(path.name for path in files if path.is_file() and path.suffix != ".lock")
