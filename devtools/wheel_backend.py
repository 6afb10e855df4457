"""The build backend: maturin's, and then the stubs of the dialects, which only the built package can write."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import maturin
from maturin import build_editable as build_editable
from maturin import build_sdist as build_sdist
from maturin import get_requires_for_build_editable as get_requires_for_build_editable
from maturin import get_requires_for_build_sdist as get_requires_for_build_sdist
from maturin import get_requires_for_build_wheel as get_requires_for_build_wheel

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None) -> str:
    name: str = maturin.build_wheel(wheel_directory, config_settings, metadata_directory)
    with tempfile.TemporaryDirectory() as folder:
        run("-m", "wheel", "unpack", "--dest", folder, Path(wheel_directory, name))
        (unpacked,) = Path(folder).iterdir()
        search_path = os.pathsep.join(filter(None, [str(unpacked), os.environ.get("PYTHONPATH")]))
        run("-B", "-P", Path(__file__).with_name("stubs.py"), "--document", PYTHONPATH=search_path)
        run("-m", "wheel", "pack", "--dest-dir", wheel_directory, unpacked)
    return name


def run(*arguments: str | Path, **variables: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True, env={**os.environ, **variables})
