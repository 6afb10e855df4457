"""Collects the Mosaic GPU kernels of JAX's own tests, with no GPU: `python -m devtools.mosaic_corpus CHECKOUT FOLDER`.

The tests are made to believe that there is a GPU, and each is ended once its first kernel is lowered. For each distinct
kernel, the folder gets what layout inference took (`NAME.dialect.mlir`), and what it gave (`NAME.layouts.mlir`) or its
error (`NAME.error`). A kernel that was lowered also has its payload (`NAME.serde.mlirbc`). This module is also the
plugin for pytest that does so. The tests need `hypothesis`.
"""

import collections
import hashlib
import importlib
import io
import os
import random
import re
import subprocess
import sys
from pathlib import Path
from typing import Any
from unittest import mock

import pytest

from devtools.paths import ROOT

FOLDER_VARIABLE = "SMALTI_CORPUS"
FILES = ["mosaic/gpu_layout_inference_test.py", "mosaic/gpu_test.py", "pallas/mosaic_gpu_test.py"]
# Some tests have hundreds of sets of parameters. Those of inference alone are quick, and all kept.
MOST_CASES = 6


def with_valid_placeholders(text: str) -> str:
    """Unit tests take their arrays from `llvm.mlir.undef`, which no verifier allows. Only invalid IR is quoted."""
    return text.replace('"llvm.mlir.undef"', '"builtin.unrealized_conversion_cast"')


class Collector:
    def __init__(self, folder: Path) -> None:
        self.folder, self.name, self.arch = folder, "", (9, 0)
        self.seen: set[bytes] = set()

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        random.Random(0).shuffle(items)
        counts: collections.Counter[str] = collections.Counter()
        kept = []
        for item in items:
            test = re.sub(r"\d+$", "", item.nodeid)
            counts[test] += 1
            if counts[test] <= MOST_CASES or "inference" in item.nodeid:
                kept.append(item)
        items[:] = sorted(kept, key=lambda item: item.nodeid)

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self.name = re.sub(r"\W+", "_", item.nodeid.partition("::")[2])[:180]
        self.arch = (10, 0) if "tcgen05" in self.name.lower() or "tmem" in self.name.lower() else (9, 0)

    def write(self, suffix: str, content: str | bytes) -> None:
        (self.folder / f"{self.name}.{suffix}").write_bytes(content.encode() if isinstance(content, str) else content)

    def is_new(self, text: str) -> bool:
        digest = hashlib.sha256(re.sub(r'dump_basename = "[^"]*"', "", text).encode()).digest()
        is_new = digest not in self.seen
        self.seen.add(digest)
        return is_new

    def pretend_to_have_a_gpu(self) -> None:
        from jax._src import pjit, test_util
        from jax.experimental.mosaic.gpu import utils

        def parts(capability: str) -> tuple[int, ...]:
            return tuple(map(int, capability.split(".")))

        def skip_unless_blackwell(case: Any) -> None:
            if self.arch < (10, 0):
                case.skipTest("needs tcgen05")

        def lower_for_cuda(*arguments: Any, **keywords: Any) -> Any:
            if re.search("pallas_call|mpmd_map|mosaic_gpu_p", str(keywords["jaxpr"])):
                keywords["lowering_platforms"] = ("cuda",)
            return lower(*arguments, **keywords)

        lower = pjit._resolve_and_lower
        replacements = [
            (pjit, "_resolve_and_lower", lower_for_cuda),
            (utils, "_infer_arch", lambda: self.arch),
            (test_util, "test_device_matches", lambda kinds: bool({"cuda", "gpu"} & set(kinds))),
            (test_util, "is_cuda_compute_capability_at_least", lambda capability: self.arch >= parts(capability)),
            (test_util, "is_cuda_compute_capability_equal", lambda capability: self.arch == parts(capability)),
            (test_util.CudaArchSpecificTest, "skip_unless_tcgen05", skip_unless_blackwell),
        ]
        for owner, name, replacement in replacements:
            mock.patch.object(owner, name, replacement).start()

    def record_kernels(self) -> None:
        from jax.experimental.mosaic import gpu
        from jax.experimental.mosaic.gpu import core, layout_inference
        from jaxlib.mlir import ir

        infer, lower = layout_inference.infer_layout, core.lower_mgpu_module

        def record_inference(module: Any, **options: Any) -> None:
            for part, number in zip(("major", "minor"), options.get("arch", (9, 0)), strict=True):
                module.operation.attributes[f"mosaic_gpu.arch_{part}"] = ir.Attribute.parse(f"{number} : i32")
            gpu.dialect.get_or_set_dump_options(module)
            if "fuel" in options or not self.is_new(str(module)):
                return infer(module, **options)
            for suffix in ("layouts.mlir", "error"):
                (self.folder / f"{self.name}.{suffix}").unlink(missing_ok=True)
            self.write("dialect.mlir", with_valid_placeholders(module.operation.get_asm(enable_debug_info=True)))
            try:
                infer(module, **options)
            except Exception as error:
                self.write("error", f"{type(error).__name__}: {error}")
                raise
            self.write("layouts.mlir", with_valid_placeholders(str(module)))

        def record_lowering(module: Any, *arguments: Any, **options: Any) -> None:
            lower(module, *arguments, **options)
            if self.is_new(str(module)):
                payload = io.BytesIO()
                core._run_serde_pass(module, serialize=True).operation.write_bytecode(payload, desired_version=0)
                self.write("serde.mlirbc", payload.getvalue())
            pytest.skip("the kernel is lowered")

        for owner in (gpu, layout_inference):
            mock.patch.object(owner, "infer_layout", record_inference).start()
        mock.patch.object(core, "lower_mgpu_module", record_lowering).start()


def pytest_configure(config: pytest.Config) -> None:
    # The wheel of JAX leaves out some helpers of its tests.
    for package in ("jax._src", "jax.experimental.mosaic.gpu"):
        importlib.import_module(package).__path__.append(str(config.rootpath.parent / package.replace(".", "/")))
    collector = Collector(Path(os.environ[FOLDER_VARIABLE]))
    collector.pretend_to_have_a_gpu()
    collector.record_kernels()
    config.pluginmanager.register(collector)


def main() -> None:
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    checkout, folder = (Path(argument).resolve() for argument in sys.argv[1:])
    folder.mkdir(parents=True, exist_ok=True)
    paths = os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")])
    environment = {**os.environ, FOLDER_VARIABLE: str(folder), "PYTHONPATH": paths, "JAX_PLATFORMS": "cpu"}
    options = ["-q", "--tb=no", "--noconftest", "--rootdir=.", "-p", "devtools.mosaic_corpus", "-p", "no:cacheprovider"]
    subprocess.run([sys.executable, "-m", "pytest", *options, *FILES], cwd=checkout / "tests", env=environment)


if __name__ == "__main__":
    main()
