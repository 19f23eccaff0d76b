"""Living beside a JVM. Each case needs a process of its own, which must exit and print no more."""

import os
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway
from py4j.protocol import Py4JError

import nd4jops
from nd4jops import jvm
from nd4jops._java import runtime
from tests.jvm.helpers import eventually, finish, run, start

OPS = Path(__file__).parents[1] / "Ops.java"
TRANSPORTS = pytest.mark.parametrize("transport", ["jpype", "py4j"])


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_linalg_works_after_the_jvm_starts():
    run("""
        import faulthandler, numpy as np, scipy.linalg, nd4jops
        faulthandler.enable()
        nd4jops.argmax([1.0], backend="jvm")
        x = np.random.default_rng(0).random((500, 500))
        for inverse in (np.linalg.inv(x), scipy.linalg.inv(x)):
            assert np.allclose(inverse @ x, np.eye(500))
    """)


@TRANSPORTS
def test_nothing_is_printed_and_exit_does_not_hang(transport):
    output = run(f"""
        import threading, numpy as np, nd4jops
        def work():
            global nd4j, kept
            nd4j = nd4jops.jvm.connect(transport="{transport}")
            kept = nd4j.exec_op("add", [1.0], [2.0]), nd4j.to_java([1.0])
        thread = threading.Thread(target=work)
        thread.start(), thread.join()
        assert nd4jops.cumsum(np.ones(3), backend=nd4j)[-1] == 3
        # Collections are under way as the process ends.
        for _ in range(20):
            nd4j.to_java(np.ones(2**21))
        # This pool's thread is no daemon, and is never shut down.
        executors = nd4j.java_class("java.util.concurrent.Executors")
        executors.newFixedThreadPool(1).prestartCoreThread()
    """)
    assert output == ""


@TRANSPORTS
def test_ctrl_c_raises_keyboard_interrupt(transport):
    process = start(f"""
        import time, nd4jops
        nd4j = nd4jops.jvm.connect(transport="{transport}")
        held = nd4j.to_java([1.0, 2.0])
        sleep = nd4j.java_class("java.lang.Thread").sleep
        for wait in (lambda: time.sleep(0.2), lambda: sleep(200)):
            try:
                print(flush=True)
                while True:
                    wait()
            except KeyboardInterrupt:
                print(nd4j.to_numpy(held).sum(), flush=True)
    """)
    for _ in range(2):
        process.stdout.readline()
        # To the whole group, as a terminal sends it.
        os.killpg(process.pid, signal.SIGINT)
        assert process.stdout.readline() == "3.0\n"
    finish(process)


def test_ctrl_c_stops_a_java_op_that_never_returns():
    run(f"""
        import os, signal, threading, time, psutil, nd4jops
        from nd4jops._backends.jvm import load_op
        op = load_op({str(OPS)!r}, class_name="Faulty")
        nd4jops.index_reduce(op, [0.0, 0.0])
        (java,) = psutil.Process().children()
        def ctrl_c_once_it_spins(due):
            while java.cpu_times().user < due:
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)
        try:
            threading.Thread(target=ctrl_c_once_it_spins, args=[java.cpu_times().user + 1]).start()
            nd4jops.index_reduce(op, [4.0])
        except KeyboardInterrupt:
            assert psutil.Process().children() == []
        assert nd4jops.index_reduce(op, [0.0, 0.0]).index == 1
    """)


@TRANSPORTS
def test_a_forked_child_gets_an_error_and_leaves_its_parent_working(transport):
    output = run(f"""
        import gc, os, sys, warnings, nd4jops
        warnings.simplefilter("ignore", DeprecationWarning)
        nd4j = nd4jops.jvm.connect(transport="{transport}")
        held, (result,) = nd4j.to_java([1.0, 2.0]), nd4j.exec_op("add", [1.0], [2.0])
        if os.fork() == 0:
            for call in (lambda: nd4jops.argmax([1.0], backend=nd4j), lambda: nd4j.to_numpy(held)):
                try:
                    call()
                except nd4jops.Nd4jOpsError as error:
                    print("forked" in str(error), flush=True)
            del nd4j, held, result, call
            growing = []  # Growth is what makes JPype ask Java to collect too.
            for _ in range(6):
                growing.append([b"x" * 1000 + bytes(n % 2) for n in range(50_000)])
                gc.collect()
            sys.exit()
        assert os.wait()[1] == 0
        print(nd4j.to_numpy(held).sum() + result[0])
    """)
    assert output == "True\nTrue\n6.0\n"


@pytest.mark.hard_use
def test_no_process_or_file_outlives_sigkill_even_with_a_fork_alive(tmp_path):
    shared_before = set(os.listdir("/dev/shm"))
    process = start(
        """
        import os, sys, time, warnings, numpy as np, nd4jops
        warnings.simplefilter("ignore", DeprecationWarning)
        nd4j = nd4jops.jvm.connect(transport="py4j")
        held = nd4j.to_java(np.ones(10**6))
        nd4jops.argmax(np.ones(10**6), backend=nd4j)
        if os.fork():
            print(flush=True)
        time.sleep(200)
        """,
        TMPDIR=tmp_path,
    )
    try:
        process.stdout.readline()
        (java,) = [c for c in psutil.Process(process.pid).children() if c.name() == "java"]
        process.kill()
        assert eventually(lambda: has_ended(java))
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
    assert list(tmp_path.iterdir()) == []
    assert not [name for name in set(os.listdir("/dev/shm")) - shared_before if "nd4j" in name]


def test_a_child_listens_on_loopback_and_wants_its_token(in_child):
    session = in_child._link.session()
    java = psutil.Process(session.child.process.pid)
    (listening,) = [c for c in java.net_connections() if c.status == psutil.CONN_LISTEN]
    assert listening.laddr.ip.endswith("127.0.0.1")
    assert session._client.gateway_parameters.auth_token not in " ".join(java.cmdline())
    tokenless = JavaGateway(gateway_parameters=GatewayParameters(port=listening.laddr.port))
    with pytest.raises(Py4JError):
        tokenless.entry_point.loader()


def test_a_crash_that_is_no_signal_is_named_too(monkeypatch):
    options = "-XX:+UnlockDiagnosticVMOptions -XX:AbortVMOnException=java.util.EmptyStackException"
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", f"{options} -Dpassword=hunter2")
    cause = r"died \(Internal Error \(.+\)\) in java\.util\.Stack\.peek, "
    with jvm.connect(transport="py4j") as nd4j, pytest.raises(RuntimeError, match=cause) as raised:
        nd4j.java_class("java.util.Stack")().peek()
    assert "hunter2" not in str(raised.value)


def test_a_child_ends_with_its_last_user():
    run("""
        import gc, psutil, nd4jops
        array = nd4jops.jvm.connect("0.7.2").to_java([1.0, 2.0])
        gc.collect()
        assert array.length() == 2
        del array
        gc.collect(), gc.collect()
        assert psutil.Process().children() == []
    """)


@pytest.mark.parametrize("version", ["0.9.1", "0.7.2"])
def test_an_old_version_runs_in_process_too(version):
    output = run(f"""
        import numpy as np, nd4jops
        nd4j = nd4jops.jvm.connect("{version}", "jpype")
        x = np.arange(12.0).reshape(3, 4)
        nd4j.to_java(x[:, 1::2]).muli(-1.0)
        assert np.shares_memory(nd4j.to_numpy(nd4j.to_java(x[1:])), x)
        print(nd4jops.argmax(x, 1, backend=nd4j), nd4jops.cumsum(x, backend=nd4j)[-1])
        try:
            nd4jops.argmax(np.float32([1]), backend=nd4j)
        except ValueError as error:
            print("JVM set to float64" in str(error))
    """)
    assert output == "[2 2 2] -6.0\nTrue\n"


@pytest.mark.parametrize("has_nd4j", [False, True])
def test_it_joins_a_jvm_that_the_user_started(has_nd4j):
    output = run(f"""
        import warnings, jpype, nd4jops
        from nd4jops._java import runtime
        from nd4jops._jvm import jars
        from nd4jops._nd4j.versions import MODERN
        files = jars.fetch(MODERN, jars.native_bundle(MODERN)) if {has_nd4j} else []
        options = [*runtime.common_options(), *["-Xss8m"] * {has_nd4j}]
        jpype.startJVM(str(runtime.find_java().library), *options, classpath=files)
        with warnings.catch_warnings(record=True) as caught:
            nd4j = nd4jops.jvm.connect()
        print(*("-Xss8m" in str(warning.message) for warning in caught))
        Nd4j = jpype.JClass("org.nd4j.linalg.factory.Nd4j") if {has_nd4j} else nd4j.Nd4j
        print(nd4j.exec_op("add", Nd4j.eye(2), [1.0, 2.0])[0].sum())
    """)
    assert output == ("\n8.0\n" if has_nd4j else "True\n8.0\n")


def test_a_users_gateway():
    port, token, process = launch_gateway(
        java_path=runtime.find_java().executable,
        redirect_stderr=subprocess.DEVNULL,
        die_on_exit=True,
        enable_auth=True,
        return_proc=True,
    )
    gateway = JavaGateway(
        gateway_parameters=GatewayParameters(port=port, auth_token=token.decode())
    )
    try:
        for _ in range(2):
            with jvm.connect(gateway=gateway) as nd4j:
                assert nd4jops.argmax([1.0, 5.0], backend=nd4j) == 1
                assert nd4j.to_numpy(nd4j.Nd4j.eye(2).add(nd4j.to_java(1.0))).sum() == 6
        assert gateway.jvm.java.lang.Math.abs(-3) == 3
        with pytest.raises(RuntimeError, match="cannot hold two versions"):
            jvm.connect("0.9.1", gateway=gateway)
        nd4j = jvm.connect(gateway=gateway)
    finally:
        process.kill()
        process.wait()
    with pytest.raises(RuntimeError, match="the gateway does not answer"):
        nd4j.exec_op("add", [1.0], [1.0])
