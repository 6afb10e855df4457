"""The process in which LLVM runs, beside what Python programs do: threads, forks, signals and exits.

Each test runs a program of its own. Assembly that includes a named pipe holds LLVM inside a job.
"""

import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

import smalti

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

PRELUDE = """
import multiprocessing, os, signal, sys, threading
from pathlib import Path
from smalti import amd

def build(_=None):
    return amd.compile("tt.func public @k() {\\n tt.return\\n}", "gfx942", emit=["hsaco"]).hsaco

def get_stuck():
    amd.assemble_amdgcn('.include "pipe"', "gfx942", "")

def workers():
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = path.read_text().split()
        except OSError:
            continue
        if fields[1] == "(smalti-llvm)" and fields[3] == str(os.getpid()):
            found.append(int(fields[0]))
    return found
"""

# Only a hang takes this long.
PATIENCE = 120


@pytest.fixture
def start(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    hosts = []

    def start(program, **variables):
        environment = {**os.environ, "PYTHONPATH": str(Path(smalti.__file__).parent.parent), **variables}
        command = [sys.executable, "-c", PRELUDE + textwrap.dedent(program)]
        hosts.append(
            subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True, process_group=0)
        )
        return hosts[-1]

    yield start
    for host in hosts:
        with host:
            host.kill()


def output(host):
    text, _ = host.communicate(timeout=PATIENCE)
    assert host.returncode == 0
    return text.strip()


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def test_compiles_go_on_beside_a_thread_in_blas(start):
    program = """
        import numpy as np
        matrix, done = np.ones((600, 600)), threading.Event()
        def multiply():
            while not done.is_set():
                matrix @ matrix
        thread = threading.Thread(target=multiply)
        thread.start()
        print(len([build() for _ in range(20)]))
        done.set()
        thread.join()
    """
    assert output(start(program, OPENBLAS_NUM_THREADS="2")) == "20"


def test_neither_llvm_nor_lld_runs_the_fork_handlers_of_the_host(start):
    program = """
        import ctypes
        forks = []
        handler = ctypes.CFUNCTYPE(None)(lambda: forks.append(1))
        ctypes.CDLL(None).__register_atfork(handler, None, None, None)
        build()
        by_lld = amd.link_hsaco(amd.assemble_amdgcn(".data\\n.long 1", "gfx942", ""))
        print(b"LLD" in by_lld, len(forks))
        if os.fork() == 0:
            os._exit(0)
        print(len(forks))
    """
    assert output(start(program)).split() == ["True", "0", "1"]


def test_each_fork_has_its_own_worker(start):
    program = """
        def build_in_fork(_):
            return build(), workers()
        expected, own = build(), workers()
        with multiprocessing.get_context("fork").Pool(3) as pool:
            results = pool.map(build_in_fork, range(12))
        assert all(hsaco == expected and len(theirs) == 1 and theirs != own for hsaco, theirs in results)
        print(build() == expected, workers() == own)
    """
    assert output(start(program)) == "True True"


def test_a_fork_compiles_and_exits_while_its_parent_is_inside_a_job(start):
    program = """
        thread = threading.Thread(target=get_stuck)
        thread.start()
        with open("pipe", "w"):
            expected, own = build(), workers()
            if os.fork() == 0:
                sys.exit(build() != expected)
            print(os.wait()[1], workers() == own)
        thread.join()
    """
    assert output(start(program)) == "0 True"


def test_ctrl_c_ends_a_job_and_spares_the_idle_worker(start, tmp_path):
    program = """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        build()
        idle = workers()
        try:
            get_stuck()
        except KeyboardInterrupt:
            while len(workers()) > 1:
                pass
            build()
            print(workers() == idle)
    """
    host = start(program)
    with open(tmp_path / "pipe", "w"):
        os.killpg(host.pid, signal.SIGINT)
        assert output(host) == "True"


def test_a_host_that_exits_has_reaped_its_worker(start):
    worker = output(start("build(); print(*workers())"))
    assert not Path(f"/proc/{int(worker)}").exists()


def test_a_busy_worker_ends_after_its_host_is_killed(start):
    program = """
        threading.Thread(target=get_stuck).start()
        with open("pipe", "w"):
            print(*workers(), flush=True)
            signal.pause()
    """
    host = start(program)
    worker = int(host.stdout.readline())
    # This keeps the job stuck when the host's end of the pipe closes.
    with open(f"/proc/{host.pid}/cwd/pipe", "w"):
        host.kill()
        deadline = time.monotonic() + PATIENCE
        while is_running(worker) and time.monotonic() < deadline:
            time.sleep(0.01)
        assert not is_running(worker)


@pytest.mark.parametrize(
    ("limit", "message"),
    [("0.2", "LLVM did not finish within 0.2 s"), ("soon", "SMALTI_LLVM_TIMEOUT is 'soon'"), ("0", "above 0")],
)
def test_the_environment_sets_the_time_limit(start, limit, message):
    program = """
        try:
            get_stuck()
        except RuntimeError as error:
            print(error)
        os.environ["SMALTI_LLVM_TIMEOUT"] = "inf"
        build()
    """
    assert message in output(start(program, SMALTI_LLVM_TIMEOUT=limit))


def test_lld_has_the_time_limit_too(start, tmp_path):
    linker = tmp_path / "ld.lld"
    linker.write_text("#!/bin/sh\nexec cat pipe\n")
    linker.chmod(0o755)
    program = """
        unusual = amd.assemble_amdgcn(".data\\n.long 1", "gfx942", "")
        os.environ["SMALTI_LLVM_TIMEOUT"] = "0.5"
        try:
            amd.link_hsaco(unusual)
        except RuntimeError as error:
            print(error)
    """
    assert "lld did not finish within 0.5 s" in output(start(program, SMALTI_LLD=str(linker)))


@pytest.mark.parametrize("habit", ["signal.signal(signal.SIGCHLD, signal.SIG_IGN)", "os.close(0); os.close(2)"])
def test_a_host_may_have_odd_habits(start, habit):
    assert output(start(f"{habit}; print(build() == build(), len(workers()))")) == "True 1"


def test_assembly_includes_from_the_current_folder(start):
    program = """
        for name in ["s_nop 0", "s_endpgm"]:
            os.mkdir(name)
            os.chdir(name)
            Path("part.s").write_text(name)
            print(amd.assemble_amdgcn('.include "part.s"', "gfx942", "") == amd.assemble_amdgcn(name, "gfx942", ""))
    """
    assert output(start(program)).split() == ["True", "True"]
