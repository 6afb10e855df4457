"""Where things are in a checkout."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
# `scripts/plugins` installs these, on Linux for x86-64.
CPU_PLUGIN = TARGET / "pjrt/xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"
CUDA_PACKAGES = TARGET / "cuda"


def write_programs(folder: Path, *options: str) -> None:
    """Lowers the sample programs in another process, so that this one stays free of JAX's threads and can fork."""
    subprocess.run([sys.executable, "-m", "devtools.programs", folder, *options], cwd=ROOT, check=True)
