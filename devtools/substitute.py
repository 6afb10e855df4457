"""Runs a Python module or file on chosen MLIR bindings: `python -m devtools.substitute smalti MODULE ARGS`.

JAX then traces and lowers as always, and smalti builds the IR; the dialects that it lacks are empty stand-ins.
With `jaxlib` for `smalti` nothing is replaced, and the call stack is the same, so that locations can be compared.
"""

import importlib
import runpy
import sys
from types import ModuleType
from unittest import mock

DIALECTS = "arith builtin cf chlo func gpu llvm math memref nvgpu nvvm scf sdy stablehlo vector _gpu_ops_gen"
REPLACEMENTS = {
    "jaxlib.mlir.ir": "smalti.ir",
    "jaxlib.mlir.passmanager": "smalti.passmanager",
    "jaxlib.mlir._mlir_libs._jax_mlir_ext": "smalti.jax_ext",
    "jaxlib.mosaic.python.mosaic_gpu": "smalti.dialects.mosaic_gpu",
    "jaxlib.triton.dialect": "smalti.dialects.tt",
    **{f"jaxlib.mlir.dialects.{name}": f"smalti.dialects.{name}" for name in DIALECTS.split()},
}
LACKING = [
    *(f"jaxlib.mlir.dialects.{name}" for name in ("mhlo", "mpmd", "sparse_tensor")),
    "jaxlib.mosaic.python.tpu",
    "jaxlib.thunky.python.thunky",
]


def install(name: str, module: ModuleType) -> None:
    parent, _, own = name.rpartition(".")
    sys.modules[name] = module
    setattr(importlib.import_module(parent), own, module)


def replace_bindings() -> None:
    for name, ours in REPLACEMENTS.items():
        install(name, importlib.import_module(ours))
    for name in LACKING:
        install(name, mock.MagicMock(__all__=[], __spec__=None))


def main() -> None:
    if len(sys.argv) < 3 or sys.argv[1] not in ("smalti", "jaxlib"):
        raise SystemExit(__doc__)
    if sys.argv[1] == "smalti":
        replace_bindings()
    del sys.argv[:2]
    if sys.argv[0].endswith(".py"):
        runpy.run_path(sys.argv[0], run_name="__main__")
    else:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
