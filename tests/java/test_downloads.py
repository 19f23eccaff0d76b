"""Our own downloads, of Maven itself or where it has no settings."""

import os
import signal
import threading
from pathlib import Path

import pytest

from nd4jops._errors import JvmError
from nd4jops._java import repository
from nd4jops._java.fetching import pinned, settings
from tests.java.server import (
    CONTENT,
    JAR,
    configure,
    login,
    profile,
    proxies,
    servers,
    stored,
    write_settings,
)
from tests.jvm.helpers import eventually, finish, start

FETCH = f"from nd4jops._java.fetching.pinned import *; print(provide([{JAR!r}])[0])"


def test_a_jar_comes_once_from_the_mirror_into_the_local_repository(server, home, capfd):
    place = "org/example/thing/1.0/thing-1.0-linux.jar"
    for _ in range(2):
        assert pinned.provide([JAR]) == [home / ".m2/repository" / place]
    assert [request.path for request in server.requests] == [f"/maven/{place}"]
    assert capfd.readouterr() == ("", "")


def test_a_terminal_gets_a_progress_bar(server, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    pinned.provide([JAR])
    assert "Fetching [1/1] thing-1.0-linux.jar" in capsys.readouterr().err


def test_a_folder_as_the_mirror(home):
    (home / "mirror" / JAR.path).parent.mkdir(parents=True)
    (home / "mirror" / JAR.path).write_bytes(CONTENT)
    configure((home / "mirror").as_uri())
    assert pinned.provide([JAR])[0].read_bytes() == CONTENT


@pytest.mark.parametrize(("reply", "words"), [("cut", "cut off"), ("corrupt", "wrong SHA-256")])
def test_a_bad_reply_is_tried_again_and_never_kept(server, home, reply, words):
    server.replies = [reply] * 4
    with pytest.raises(JvmError, match=f"thing-1.0-linux.jar .* {server.origin}: .*{words}"):
        pinned.provide([JAR])
    assert stored(home) == []
    assert pinned.provide([JAR])[0].read_bytes() == CONTENT


def test_no_network(server):
    configure(server.url.replace("//", "//me:sesame@"))
    server.server_close()
    with pytest.raises(JvmError, match=r"cannot be reached.*nd4jops jvm fetch") as caught:
        pinned.provide([JAR])
    assert "sesame" not in str(caught.value)


@pytest.mark.parametrize("source", ["settings", "environment"])
@pytest.mark.hard_use
def test_offline_and_a_damaged_jar(server, source, monkeypatch):
    (path,) = pinned.provide([JAR])
    os.utime(path, (1, 1))  # Or the damage could fall in the same tick of the file system's clock.
    pinned.provide([JAR])
    with monkeypatch.context() as offline:
        if source == "settings":
            configure(server.url, "<offline>true</offline>")
        else:
            offline.setenv("ND4JOPS_OFFLINE", "1")
        assert pinned.provide([JAR]) == [path]
        path.write_bytes(CONTENT[::-1])
        with pytest.raises(JvmError, match=r"is damaged.*downloads are off"):
            pinned.provide([JAR])
    assert len(server.requests) == 1
    configure(server.url)
    assert pinned.provide([JAR])[0].read_bytes() == CONTENT


@pytest.mark.hard_use
def test_a_repository_that_cannot_be_written(server, home):
    (home / ".m2/repository").write_text("a file, which stops even root")
    assert pinned.provide([JAR]) == [home / "cache/maven" / JAR.path]


@pytest.mark.hard_use
def test_two_processes_at_once_download_once(server, home):
    server.replies = ["stall"]
    first = start(FETCH)
    assert eventually(lambda: server.requests)
    second = start("print(flush=True); " + FETCH)
    second.stdout.readline()
    threading.Timer(1, server.resume.set).start()
    assert Path(finish(first).strip()).read_bytes() == CONTENT
    finish(second)
    assert (len(server.requests), stored(home)) == (1, [JAR.name])


@pytest.mark.hard_use
def test_a_full_disk(server, home):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)); "
    process = start(limit + FETCH, PYTHONDONTWRITEBYTECODE=1)  # An import would leave half a .pyc.
    assert "JvmError: cannot store thing-1.0-linux.jar" in process.communicate()[1]
    assert stored(home) == []


@pytest.mark.hard_use
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_process_killed_midway_leaves_a_good_cache(server, home, ending):
    server.replies = ["stall"]
    process = start(FETCH)
    assert eventually(lambda: server.requests and stored(home))
    process.send_signal(ending)
    process.communicate()
    assert JAR.name not in stored(home)
    assert pinned.provide([JAR])[0].read_bytes() == CONTENT
    assert stored(home) == [JAR.name]


def test_a_busy_server_is_waited_for_aloud(server):
    server.replies = [(503, {"Retry-After": "1"})]
    output, errors = start(FETCH).communicate()
    assert Path(output.strip()).read_bytes() == CONTENT
    assert errors == (
        f"nd4jops: {JAR.name} from 'ours' at {server.origin}: the reply is 503 Service "
        "Unavailable. Waiting 1 s to try again.\n"
    )


@pytest.mark.parametrize(
    ("reply", "seconds", "words"),
    [
        ((502, {}), [1, 2, 4, 8], "502 Bad Gateway"),
        ("cut", [1, 2], "cut off"),
        ((429, {"Retry-After": "3600"}), [], "429"),
        ((429, {"Retry-After": "7"}), [7] * 4, "429"),
        ((404, {}), [], "404 Not Found"),
        ((401, {}), [], "401 .*install Maven"),
    ],
)
def test_waits_grow_and_end(server, home, waits, reply, seconds, words):
    server.replies = [reply] * 9
    with pytest.raises(JvmError, match=words):
        pinned.provide([JAR])
    assert (waits, len(server.requests), stored(home)) == (seconds, len(seconds) + 1, [])


def test_with_no_settings_no_other_program_runs(server, home, monkeypatch):
    (home / ".m2/settings.xml").unlink()
    monkeypatch.setattr(settings, "_CENTRAL", server.url)
    monkeypatch.delattr("subprocess.Popen")
    assert repository.obtain([JAR])[0].read_bytes() == CONTENT


def test_a_login_and_headers_go_to_their_own_server_only(server, other_server, home, monkeypatch):
    monkeypatch.setenv("SECRET", "sesame")
    write_settings(
        f"<profiles>{profile('work', {'central': server.url})}</profiles>"
        f"<localRepository>${{user.home}}/jars</localRepository>"
        + servers("${env.SECRET}", "central")
    )
    server.replies = [(302, {"Location": f"{other_server.url}/{JAR.path}"})]
    assert pinned.provide([JAR]) == [home / "jars" / JAR.path]
    assert [(one.headers["Token"], login(one)) for one in server.requests] == [("abc", "me:sesame")]
    assert not {"Token", "Authorization"} & {*other_server.requests[0].headers}


@pytest.mark.parametrize("source", ["settings", "environment", "exempt"])
def test_proxies(server, other_server, source, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", other_server.origin * (source != "settings"))
    if source != "environment":
        exempt = "<nonProxyHosts>localhost|127.*</nonProxyHosts>" * (source == "exempt")
        configure(server.url, proxies(other_server, exempt))
    pinned.provide([JAR])
    # A request through a proxy names the whole address.
    assert other_server.paths == [f"{server.url}/{JAR.path}"] * (source != "exempt")


def test_settings_that_only_maven_can_read_lead_nowhere_else(home):
    (home / ".m2/settings.xml").write_text("<settings>&nbsp;</settings>")
    with pytest.raises(JvmError, match=r"any repository that .*settings.xml shows.*install Maven"):
        repository.obtain([JAR])
