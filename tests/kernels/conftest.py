"""Kernels go from Triton's frontend through the debug build of smalti, which compiles and simulates them."""

import itertools
import subprocess

import numpy as np
import pytest

from devtools import triton_reference
from devtools.paths import TARGET


class Compiled:
    """One kernel with its launch, in a folder."""

    def __init__(self, folder, kernel, case, raw):
        self.folder, self.case, self.path = folder, case, folder / "kernel.ttir"
        folder.mkdir()
        self.path.write_text(triton_reference.triton_ir(kernel, case, raw))
        case.write_arrays(folder)
        case.write_launch(kernel.__name__, folder)

    def command(self, name, arch, *flags, path=None):
        libraries = f"--device-libs={triton_reference.DEVICE_LIBS}"
        command = [TARGET / "debug" / "smalti", name, path or self.path, f"--arch={arch}", libraries, *flags]
        return subprocess.run(command, capture_output=True, text=True, timeout=300)

    def opt(self, passes):
        command = [TARGET / "debug" / "smalti", "opt", f"--pass-pipeline=builtin.module({passes})", self.path]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout

    def try_run(self, arch="gfx942", *flags, path=None):
        launch = [f"--launch={self.folder / 'launch.json'}", f"--out={self.folder / 'out'}"]
        return self.command("run", arch, *launch, *flags, path=path)

    def run(self, arch="gfx942", *flags, path=None):
        """Checks all that the launch expects."""
        done = self.try_run(arch, *flags, path=path)
        assert done.returncode == 0, f"{arch} {' '.join(flags)}: {done.stderr}"
        return done

    def output(self, name):
        return np.load(self.folder / "out" / f"{name}.npy")

    def launch_flags(self, flags):
        """`flags`, and those that the launch implies."""
        has_stages = any(flag.startswith("--num-stages") for flag in flags)
        stages = [] if has_stages else [f"--num-stages={self.case.num_stages}"]
        return [f"--num-warps={self.case.num_warps}", *stages, *flags]

    def emit(self, stage, arch="gfx942", *flags):
        done = self.command("compile", arch, *self.launch_flags(flags), f"--emit={stage}", "-o-")
        assert done.returncode == 0, done.stderr
        return done.stdout


@pytest.fixture
def build(tmp_path):
    folders = (tmp_path / str(index) for index in itertools.count())
    return lambda kernel, case, raw=False: Compiled(next(folders), kernel, case, raw)
