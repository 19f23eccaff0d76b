"""A Maven repository on loopback, and the settings that lead to it."""

import base64
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from nd4jops._java.fetching.pinned import Jar

CONTENT = bytes(range(256)) * 4096
JAR = Jar("org.example:thing:1.0:linux", hashlib.sha256(CONTENT).hexdigest())


def login(request, header="Authorization"):
    return base64.b64decode(request.headers.get(header, "").removeprefix("Basic ")).decode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        reply = self.server.replies.pop(0) if self.server.replies else "good"
        content = self.server.files.get(urlsplit(self.path).path.removeprefix("/maven/"))
        if self.server.login not in (None, login(self)):
            self.begin(401, {"WWW-Authenticate": 'Basic realm="maven"'})
        elif self.server.proxy_login not in (None, login(self, "Proxy-Authorization")):
            self.begin(407, {"Proxy-Authenticate": 'Basic realm="proxy"'})
        elif isinstance(reply, tuple):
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
        self.login = self.proxy_login = None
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
        f"<mirrors><mirror><id>no</id><mirrorOf>other</mirrorOf><url>{url}/wrong</url></mirror>"
        f"<mirror><id>ours</id><mirrorOf>*</mirrorOf><url>{url}/</url></mirror></mirrors>"
    )


def configure(url, more=""):
    write_settings(mirrors(url) + more)


def servers(password, id="ours"):
    token = "<property><name>Token</name><value>abc</value></property>"
    return (
        f"<servers><server><id>{id}</id><username>me</username><password>{password}</password>"
        f"<configuration><httpHeaders>{token}</httpHeaders></configuration></server></servers>"
    )


def proxies(server, more=""):
    address = f"<host>127.0.0.1</host><port>{server.server_port}</port>"
    return f"<proxies><proxy>{address}{more}</proxy></proxies>"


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


def place(coordinate):
    return Jar(coordinate, "").path


def identity(coordinate):
    tags = "groupId", "artifactId", "version", "classifier"
    return "".join(
        f"<{t}>{part}</{t}>" for t, part in zip(tags, coordinate.split(":"), strict=False) if part
    )


def needs(coordinate, more=""):
    return f"<dependency>{identity(coordinate)}{more}</dependency>"


def pom(coordinate, *dependencies, more=""):
    return (
        f"<project><modelVersion>4.0.0</modelVersion>{identity(coordinate)}{more}"
        f"<dependencies>{''.join(dependencies)}</dependencies></project>"
    )


def upload(server, path, content):
    server.files[path] = content = content.encode() if isinstance(content, str) else content
    server.files[f"{path}.sha1"] = hashlib.sha1(content).hexdigest().encode()


def publish(server, coordinate, *dependencies, more="", jar=b"PK\5\6" + bytes(18)):
    """By default its jar is an empty zip."""
    upload(server, place(coordinate), jar)
    if coordinate.count(":") == 2:
        upload(server, place(coordinate)[:-3] + "pom", pom(coordinate, *dependencies, more=more))
