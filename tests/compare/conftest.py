"""Comparisons with the pinned jaxlib. They use the debug build, which `cargo test` leaves behind."""

import fcntl
import hashlib
import subprocess

import pytest

from devtools.paths import ROOT, TARGET, write_programs


class Smalti:
    def run(self, source, *arguments):
        command = [TARGET / "debug" / "smalti", *arguments, "-"]
        return subprocess.run(command, input=source, capture_output=True, timeout=300)

    def opt(self, source, *flags):
        done = self.run(source, "opt", *flags)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout


@pytest.fixture(scope="session")
def smalti():
    return Smalti()


@pytest.fixture(scope="session")
def programs():
    """The folder of sample JAX programs, lowered once for each state of their sources."""
    sources = [*sorted((ROOT / "devtools").glob("programs/*.py")), ROOT / "devtools" / "requirements.txt"]
    folder = TARGET / "programs" / hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            write_programs(folder)
            (folder / "complete").touch()
    return folder
