"""What Java's programs are given, where systems differ. `.ci/installs windows` has the rest."""

import os
import signal
import sys
from pathlib import PureWindowsPath

import pytest

from nd4jops._java import compiler, programs, runtime
from nd4jops._java.fetching.downloads import local_path
from tests.jvm.helpers import run


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("file://C:/repo", "C:/repo"),
        ("file:///C:/my%20repo", "C:/my repo"),
        ("file:/C:/repo", "C:/repo"),
        ("file:C:/repo", "C:/repo"),
        ("file://localhost/C:/repo", "C:/repo"),
        (r"file://C:\Users\me/repo", "C:/Users/me/repo"),  # From ${user.home}.
        ("file://server/share/repo", "//server/share/repo"),
        ("file:////server/share/repo", "//server/share/repo"),
    ],
)
def test_a_folders_address_on_windows(url, path):
    assert PureWindowsPath(local_path(url, "nt")) == PureWindowsPath(path)


def test_a_daemon_that_a_tool_leaves_is_not_waited_for():
    daemon = "[sys.executable, '-c', 'import threading; threading.Event().wait()']"
    tool = f"import subprocess, sys; print(subprocess.Popen({daemon}).pid)"
    status, output = programs.run([sys.executable, "-c", tool])
    os.kill(int(output), signal.SIGTERM)
    assert status == 0


def test_a_class_path_that_fits_no_command_line(tmp_path):
    source = "class Main { public static void main(String[] a) { System.out.print(7); } }"
    jar = compiler.compile_jar({tmp_path / "Main.java": source}, [])
    others = [str(tmp_path / f"some library {n:0100}.jar") for n in range(1500)]
    options = runtime.class_path_options([*others, str(jar)])
    status, output = programs.run([runtime.find_java().executable, *options, "Main"])
    assert (status, output[-1]) == (0, "7")


@pytest.mark.skipif(sys.platform != "linux", reason="only there does LC_ALL set the encoding")
def test_a_folder_outside_the_systems_encoding_is_named(tmp_path):
    folder = tmp_path / "日本"
    script = """
    import nd4jops
    try:
        nd4jops.jvm.connect(transport="py4j")
    except RuntimeError as error:
        print(error)
    """
    printed = run(script, LC_ALL="C", ND4JOPS_CACHE_DIR=folder)
    assert str(folder) in printed and "outside this system's encoding" in printed
