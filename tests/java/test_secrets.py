"""No password or token reaches a message, a log, or a file that others can read."""

import logging
import os
import re
import stat
import traceback
from pathlib import Path

import pytest
from typer.testing import CliRunner

from nd4jops._cli import app
from nd4jops._errors import CompileError, JvmError
from nd4jops._java import compiler, repository, secrecy
from nd4jops._java.fetching.settings import read_settings
from nd4jops._jvm.bridge.child import Child
from nd4jops._storage import cache_directory
from tests.java.server import JAR, configure
from tests.jvm.helpers import start

OPTION = "-Dhttps.proxyPassword=sesame"


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://me:sesame@example.org:8443/maven", "https://example.org:8443"),
        ("https://me:ses@ame@[::1]", "https://[::1]"),
        ("https://me:ses/ame@example.org/maven", "https://example.org"),
        ("https://example.org?token=sesame", "https://example.org"),
        ("https://ses/ame@example.org/maven", "https://..."),
        ("https://me:12#34@example.org/maven", "https://..."),
        ("https://me:s@es/ame@example.org/maven", "https://..."),
        ("https://example.org/?token=ses@ame", "https://..."),
        ("me:sesame@example.org", "..."),
        ("file:sesame/maven", "file:..."),
    ],
)
def test_only_the_scheme_and_host_of_an_address_are_shown(url, shown):
    assert secrecy.origin(url) == shown


@pytest.mark.parametrize(
    ("url", "has_maven"),
    [
        ("http://me:ses/ame@{}/maven", False),
        ("http://{}/maven?token=sesame", False),
        ("http://{}/${{env.TOKEN}}/maven", False),
        ("http://me:sesame@{}/${{env.TOKEN}}/maven", True),
    ],
)
def test_a_mirrors_address(
    tools, server, home, url, has_maven, request, monkeypatch, caplog, capsys
):
    if has_maven:
        request.getfixturevalue("with_maven")
    monkeypatch.setenv("TOKEN", "sesame")
    caplog.set_level(logging.DEBUG)
    configure(url.format(server.origin.removeprefix("http://")))
    server.replies = [(403 if has_maven else 503, {})]
    with pytest.raises(JvmError, match=f"ours.*{server.origin}") as caught:
        repository.obtain([JAR])
    doctor = CliRunner().invoke(app, ["doctor"]).output
    assert f"fetching from 'ours' at {server.origin} with " in doctor
    assert caught.value.__context__ is None
    told = (
        traceback.format_exception(caught.value),
        read_settings(),
        read_settings().sources,
    )
    assert not re.search("ses/?ame", f"{told} {doctor} {caplog.text} {capsys.readouterr()}")
    files = [path for path in (home / ".m2/repository").rglob("*") if path.is_file()]
    assert not re.search(r"\bses\b", str(caught.value))
    assert not [path for path in files if b"ses" in path.read_bytes()]


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ('(https://me:ses/ame@a.org/m): for input "ses"', '(https://a.org): for input "..."'),
        ("status code: 403, reason phrase: No /word/x (403)", "status code: 403"),
        ("-Dproxy.password=open1 or open2 or open3", "-Dproxy.password=... or ... or ..."),
    ],
)
def test_what_a_build_tool_prints(tmp_path, monkeypatch, printed, shown):
    monkeypatch.setenv("MAVEN_OPTS", "-Dproxy.password=open1")
    monkeypatch.setenv("ORG_GRADLE_PROJECT_repoToken", "open2")
    (tmp_path / "settings.xml").write_text("<password>open3</password>")
    assert secrecy.without_secrets(printed, [tmp_path / "settings.xml"]) == shown


def test_maven_does_not_quote_broken_settings(with_maven, home):
    broken = "<settings><servers><server>\n<password>sesame</pasword></server></servers></settings>"
    (home / ".m2/settings.xml").write_text(broken)
    with pytest.raises(JvmError, match=r"settings\.xml") as caught:
        repository.obtain([JAR])
    assert "sesame" not in str(caught.value)


def test_options_are_in_no_error_of_a_compiler_or_child(monkeypatch):
    for name in ("JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS"):
        monkeypatch.setenv(name, f"{OPTION}\n-Dkey='open sesame'")
    with pytest.raises(CompileError, match=r"^Broken\.java:1") as compiling:
        compiler.compile_jar({Path("Broken.java"): "class Broken {"}, [])
    with pytest.raises(JvmError, match=r"nd4jops\.bridge\.Launcher") as starting:
        Child("none", [], []).connect()
    assert "sesame" not in f"{compiling.value} {starting.value}"


def test_a_jvm_in_this_process_gets_its_options_and_crashes_in_private(tmp_path):
    code = f"""
        import os, resource, jpype, nd4jops
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.chdir({str(tmp_path)!r})
        nd4jops.jvm.connect()
        value = jpype.JClass("java.lang.System").getProperty("key")
        print(value == "a #\\\\b", "key" in os.environ["JAVA_TOOL_OPTIONS"], flush=True)
        import ctypes; ctypes.string_at(8)
    """
    output, errors = start(code, JAVA_TOOL_OPTIONS=f"{OPTION} -Dkey='a #\\b'").communicate()
    assert output.startswith("True True\n") and "sesame" not in output + errors
    log = Path(re.search(r"# (.*hs_err_pid\d+\.log)", output)[1])
    log.unlink()
    assert (log.parent, mode(log.parent)) == (cache_directory() / "crashes", 0o700)
    assert os.listdir(tmp_path) == []


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_the_cache_is_private_even_if_it_was_not(home, monkeypatch):
    jar = compiler.compile_jar({Path("A.java"): 'class A { String key = "sesame"; }'}, [])
    assert [mode(path) for path in (jar, jar.parent, home / "cache")] == [0o600, 0o700, 0o700]
    for folder in (jar.parent, home / "cache"):
        folder.chmod(0o755)
    # A folder that the user chose may have other uses.
    assert (mode(cache_directory()), mode(jar.parent)) == (0o755, 0o700)
    monkeypatch.delenv("ND4JOPS_CACHE_DIR")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    cache_directory().mkdir(0o755, parents=True)
    assert mode(cache_directory()) == 0o700
