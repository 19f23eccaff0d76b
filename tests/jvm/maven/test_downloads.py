"""Fetching pinned jars from a repository on loopback."""

import email.utils
import signal
import threading
from pathlib import Path

import pytest

from nd4jops._errors import JvmError
from nd4jops._jvm import repository
from tests.jvm.helpers import eventually, finish, start
from tests.jvm.maven.server import CONTENT, JAR, configure, profile, stored, write_settings

FETCH = f"from nd4jops._jvm.repository import *; print(obtain([{JAR!r}])[0])"


def test_a_jar_comes_once_from_the_mirror_into_the_local_repository(server, home, capfd):
    place = "org/example/thing/1.0/thing-1.0-linux.jar"
    for _ in range(2):
        assert repository.obtain([JAR]) == [home / ".m2/repository" / place]
    assert [request.path for request in server.requests] == [f"/maven/{place}"]
    assert capfd.readouterr() == ("", "")


def test_a_terminal_gets_a_progress_bar(server, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    repository.obtain([JAR])
    assert "Fetching [1/1] thing-1.0-linux.jar" in capsys.readouterr().err


def test_a_folder_as_the_mirror(home):
    (home / "mirror" / JAR.path).parent.mkdir(parents=True)
    (home / "mirror" / JAR.path).write_bytes(CONTENT)
    configure((home / "mirror").as_uri())
    assert repository.obtain([JAR])[0].read_bytes() == CONTENT


@pytest.mark.parametrize(("reply", "words"), [("cut", "cut off"), ("corrupt", "wrong SHA-256")])
def test_a_bad_reply_is_tried_again_and_never_kept(server, home, reply, words):
    server.replies = [reply] * 4
    with pytest.raises(JvmError, match=f"thing-1.0-linux.jar .* {server.origin}: .*{words}"):
        repository.obtain([JAR])
    assert stored(home) == []
    assert repository.obtain([JAR])[0].read_bytes() == CONTENT


def test_no_network(server):
    configure(server.url.replace("//", "//me:sesame@"))
    server.server_close()
    with pytest.raises(JvmError, match=r"cannot be reached.*nd4jops jvm fetch") as caught:
        repository.obtain([JAR])
    assert "sesame" not in str(caught.value)


@pytest.mark.parametrize("source", ["settings", "environment"])
@pytest.mark.hard_use
def test_offline_and_a_damaged_jar(server, source, monkeypatch):
    (path,) = repository.obtain([JAR])
    repository.obtain([JAR])
    with monkeypatch.context() as offline:
        if source == "settings":
            configure(server.url, "<offline>true</offline>")
        else:
            offline.setenv("ND4JOPS_OFFLINE", "1")
        assert repository.obtain([JAR]) == [path]
        path.write_bytes(CONTENT[::-1])
        with pytest.raises(JvmError, match=r"is damaged.*downloads are off"):
            repository.obtain([JAR])
    assert len(server.requests) == 1
    configure(server.url)
    assert repository.obtain([JAR])[0].read_bytes() == CONTENT


@pytest.mark.hard_use
def test_a_repository_that_cannot_be_written(server, home):
    (home / ".m2/repository").write_text("a file, which stops even root")
    assert repository.obtain([JAR]) == [home / "cache/maven" / JAR.path]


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
    process = start(limit + FETCH)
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
    assert repository.obtain([JAR])[0].read_bytes() == CONTENT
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
    ("retry_after", "seconds"),
    [
        ("7", 7),
        (email.utils.formatdate(2_000_000_030, usegmt=True), 30),
        (email.utils.formatdate(1_000_000_000, usegmt=True), 1),
        ("soon", 1),
        ("-5", 1),
        ("Wed, 18 May 99999 03:33:50 GMT", 1),
    ],
)
def test_retry_after(server, waits, monkeypatch, retry_after, seconds):
    monkeypatch.setattr("time.time", lambda: 2_000_000_000)
    server.replies = [(429, {"Retry-After": retry_after})]
    assert repository.obtain([JAR])[0].read_bytes() == CONTENT
    assert waits == [seconds]


@pytest.mark.parametrize(
    ("reply", "seconds", "words"),
    [
        ((502, {}), [1, 2, 4, 8, 16], "502 Bad Gateway"),
        ("cut", [1, 2], "cut off"),
        ((429, {"Retry-After": "3600"}), [], "asks for a wait of 3600 s"),
        ((404, {}), [], "404 Not Found"),
        ((401, {}), [], "401 .* <server> with the id 'ours'"),
    ],
)
def test_waits_grow_and_end(server, home, waits, reply, seconds, words):
    server.replies = [reply] * 9
    with pytest.raises(JvmError, match=words):
        repository.obtain([JAR])
    assert (waits, len(server.requests), stored(home)) == (seconds, len(seconds) + 1, [])


def test_a_repository_that_is_down_delays_only_the_first_jar(server, other_server, waits):
    other_server.server_close()
    both = profile("work", {"work": other_server.url, "central": server.url})
    write_settings(f"<profiles>{both}</profiles>")
    second = repository.Jar("org.example:second:1.0", JAR.sha256)
    server.files[second.path] = CONTENT
    assert [path.read_bytes() for path in repository.obtain([JAR, second])] == [CONTENT] * 2
    assert waits == [1, 2]
