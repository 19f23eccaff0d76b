"""What other systems and Pythons get. Each is played by changing what this one says it is."""

import email
import mmap
import os
import runpy
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from hatchling.metadata.core import ProjectMetadata
from hatchling.plugin.manager import PluginManager
from packaging.requirements import Requirement

import nd4jops
from nd4jops._engine.runtime import archive
from nd4jops._storage import atomic_write
from tests.hard_use.support import ROOT, finish, start


def dependencies(root=ROOT):
    return [*map(Requirement, ProjectMetadata(str(root), PluginManager()).core.dependencies)]


@pytest.mark.parametrize(
    ("says", "cpu", "platform"),
    [("15.3-arm64", "arm64", "15_0_arm64"), ("10.9-universal2", "x86_64", "15_0_x86_64")],
)
def test_a_macs_wheel_has_a_tag_that_installers_take(monkeypatch, says, cpu, platform):
    monkeypatch.setattr("sysconfig.get_platform", lambda: f"macosx-{says}")
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    monkeypatch.setattr("platform.mac_ver", lambda: ("15.3.1", (), cpu))
    tag = runpy.run_path(str(ROOT / "hatch_build.py"))["wheel_tag"]()
    assert tag.endswith(f"-macosx_{platform}")


def test_shipped_kernels_outlast_an_update_of_the_system(monkeypatch):
    def folder(triple):
        monkeypatch.setattr("llvmlite.binding.get_process_triple", lambda: triple)
        return archive.folder("generic")

    assert folder("arm64-apple-darwin24.3.0") == folder("arm64-apple-darwin25.0.0")
    assert folder("x86_64-unknown-freebsd14.1") == folder("x86_64-unknown-freebsd14.2")
    assert folder("arm64-apple-darwin24.3.0") != folder("x86_64-apple-darwin24.3.0")


@pytest.mark.parametrize(("cpu", "takes_newer"), [("x86_64", False), ("arm64", True)])
def test_an_intel_mac_gets_the_last_numba_with_a_wheel(cpu, takes_newer):
    mac = {"sys_platform": "darwin", "platform_machine": cpu}
    numba = [one for one in dependencies() if one.name == "numba"]
    limits = [one.specifier for one in numba if not one.marker or one.marker.evaluate(mac)]
    assert all("0.62.1" in limit for limit in limits)
    assert all("0.63.0" in limit for limit in limits) == takes_newer


def test_only_a_python_with_a_gil_gets_the_parser_even_from_an_sdist(tmp_path, monkeypatch):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    with tarfile.open(next(tmp_path.iterdir())) as sdist:
        for member in sdist.getmembers():
            if member.name.count("/") == 1 or member.name.endswith("/nd4jops/__init__.py"):
                path = tmp_path / member.name.partition("/")[2]
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(sdist.extractfile(member).read())
    assert email.message_from_bytes((tmp_path / "PKG-INFO").read_bytes())["Dynamic"]
    names = []
    for is_free_threaded in 0, 1:
        monkeypatch.setattr("sysconfig.get_config_var", {"Py_GIL_DISABLED": is_free_threaded}.get)
        names.append({one.name for one in dependencies(tmp_path)})
    assert names[0] ^ names[1] == {"tree-sitter", "tree-sitter-java"} and "numpy" in names[1]


def test_with_no_parser_only_porting_fails():
    code = """
    sys.modules["tree_sitter"] = sys.modules["tree_sitter_java"] = None
    from nd4jops import *
    from nd4jops._cli import main
    main(["port", "java/examples/LargestGap.java"])
    """
    status, _, errors = finish(start(code))
    assert status == 2 and "free-threaded" in errors and "Traceback" not in errors


def test_a_mapped_file_is_read_once_though_windows_rewinds_it(tmp_path, monkeypatch):
    def rewinding(file, *arguments, map=mmap.mmap, **options):
        os.lseek(file, 0, os.SEEK_SET)
        return map(file, *arguments, **options)

    nd4jops.save(tmp_path / "x.npy", [1, 2])
    monkeypatch.setattr(mmap, "mmap", rewinding)
    assert nd4jops.load(tmp_path / "x.npy", mmap=True).tolist() == [1, 2]


def test_windows_refusal_to_replace_a_file_is_explained(tmp_path, monkeypatch):
    def refuse(source, target):
        raise PermissionError(13, "Access is denied")

    (path := tmp_path / "x.npy").write_bytes(b"old")
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(PermissionError, match=r"open, mapped.*x\.npy"), atomic_write(path) as file:
        file.write(b"new")
    assert [*map(Path.read_bytes, tmp_path.iterdir())] == [b"old"]
